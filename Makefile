BIN := .venv/bin
# Many images set this. Each of the hundreds of processes that the tests start would then compile
# recado anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help venv setup dev test lint chaos bench
.NOTPARALLEL:

help:
	@echo "make setup   install the Python packages, Postgres, Java and Kafka"
	@echo "make dev     run all of recado on this machine, with a simulated gateway"
	@echo "make test    run the tests"
	@echo "make lint    check style, types and import layers"
	@echo "make chaos   send messages while processes are killed and frozen"
	@echo "make bench   measure throughput and latency"
	@echo "Options go in ARGS, as in: make test ARGS='-k cancel'"

venv:
	@scripts/setup-venv

setup: venv
	@scripts/setup-servers

dev: setup
	@exec $(BIN)/python -m recado.cli dev $(ARGS)

test: setup
	@scripts/setup-browser
	@scripts/setup-tools
	PATH="$(CURDIR)/.venv/tools/bin:$$PATH" $(BIN)/python -m pytest -n 3 --dist loadscope --no-loadscope-reorder $(ARGS)

lint: venv
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

chaos: setup
	$(BIN)/python -m tests.chaos $(ARGS)

bench: setup
	$(BIN)/python -m bench $(ARGS)
