# Each target works as the first command on a new machine. Set PYTHON to choose the interpreter.
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements-dev.lock
# One more than the cores, since many tests wait for a gateway.
WORKERS ?= $(shell expr $$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN) + 1)
# By file, so that the tests of a module share one gateway.
PYTEST := $(BIN)/python -m pytest --numprocesses $(WORKERS) --maxprocesses 8 --dist loadfile -ra
# Many images set it, and every test process would then compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test quick lint test-fork docs golden dashboards bench lock

run: .venv/runtime.stamp
	@$(BIN)/hermes-bridge run --demo-if-no-home $(ARGS)

test: lint
	$(BIN)/python -m scripts.install_test_tools
	$(PYTEST) $(ARGS)

quick: lint
	$(PYTEST) -m "not slow" $(ARGS)

lint: .venv/dev.stamp
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

test-fork: .venv/dev.stamp
	$(BIN)/python -m scripts.install_test_tools 0.22.2
	$(PYTEST) -m fork $(ARGS)

docs: .venv/dev.stamp
	$(BIN)/python -m scripts.generate_docs

golden: .venv/dev.stamp
	UPDATE_GOLDEN=1 $(BIN)/python -m pytest tests/test_golden.py

dashboards: .venv/dev.stamp
	$(BIN)/python -m grafana

bench: .venv/dev.stamp
	$(BIN)/python -m benchmarks $(ARGS)

# Moves every development version to its newest release.
lock:
	python="$$(sh scripts/find-python)" && "$$python" -m venv --clear build/lock
	build/lock/bin/python -m pip install --quiet --editable '.[dev]'
	build/lock/bin/python -m pip freeze --exclude-editable > requirements-dev.lock

$(BIN)/pip:
	python="$$(sh scripts/find-python)" && "$$python" -m venv --clear .venv

.venv/runtime.stamp: pyproject.toml requirements-dev.lock | $(BIN)/pip
	$(INSTALL) --editable '.[charts]'
	@touch $@

.venv/dev.stamp: pyproject.toml requirements-dev.lock | $(BIN)/pip
	$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/runtime.stamp
