# One image for every service. From the repository's root:
#   docker build -f deploy/Dockerfile -t recado .
FROM python:3.13-slim-trixie AS base

FROM base AS build
WORKDIR /src
COPY . .
RUN python -m venv --without-pip /opt/recado \
    && pip --python /opt/recado/bin/python install --no-cache-dir --constraint constraints.txt .

FROM base
RUN useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin recado
COPY --from=build /opt/recado /opt/recado
ENV PATH=/opt/recado/bin:$PATH PYTHONUNBUFFERED=1
# The user is given as a number, so that Kubernetes can tell that it is not root.
USER 10001:10001
EXPOSE 8080
ENTRYPOINT ["recado"]
CMD ["--help"]
