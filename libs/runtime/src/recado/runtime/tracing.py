"""OpenTelemetry spans, imported and paid for only where a collector is configured."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from recado.runtime.version import VERSION

if TYPE_CHECKING:
    from opentelemetry.trace import Tracer

EXPORT_TIMEOUT_SECONDS = 3

_NO_SPAN = nullcontext()
_tracer: "Tracer | None" = None


@contextmanager
def tracing(service: str, endpoint: str | None) -> Iterator[None]:
    """Export this process's spans until the block ends, if there is anywhere to send them."""
    global _tracer
    standard = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
    if not endpoint and not any(map(os.environ.get, standard)):
        yield
        return

    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    if endpoint:
        endpoint = endpoint.rstrip("/").removesuffix("/v1/traces") + "/v1/traces"
    resource = Resource.create({"service.name": service, "service.version": VERSION})
    provider = TracerProvider(resource=resource)
    exporter = OTLPSpanExporter(endpoint=endpoint, timeout=EXPORT_TIMEOUT_SECONDS)
    provider.add_span_processor(BatchSpanProcessor(exporter))
    _tracer = provider.get_tracer("recado")
    try:
        yield
    finally:
        _tracer = None
        provider.shutdown()


def span(
    name: str, parent: str | None = None, **attributes: Any
) -> AbstractContextManager[str | None]:
    """Yields the new span's W3C traceparent, or None while tracing is off.

    Without a valid `parent`, the span is a child of the one it is opened in, if any.
    """
    if _tracer is None:
        return _NO_SPAN
    return _recorded_span(_tracer, name, parent, attributes)


@contextmanager
def _recorded_span(
    tracer: "Tracer", name: str, parent: str | None, attributes: dict[str, Any]
) -> Iterator[str | None]:
    from opentelemetry import context
    from opentelemetry.trace import StatusCode
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    w3c = TraceContextTextMapPropagator()
    with tracer.start_as_current_span(
        name,
        context=w3c.extract({"traceparent": parent or ""}, context.get_current()),
        attributes={key: value for key, value in attributes.items() if value is not None},
        # An exception's text may quote a message.
        record_exception=False,
        set_status_on_exception=False,
    ) as current:
        carrier: dict[str, str] = {}
        w3c.inject(carrier)
        try:
            yield carrier.get("traceparent")
        except Exception as error:
            current.set_status(StatusCode.ERROR)
            current.set_attribute("error.type", type(error).__qualname__)
            raise
