# Needs only Python 3.11 to 3.13 and make. Where uv is missing, it is installed into .uv.
PYTHON ?= python3
UV := $(or $(shell command -v uv 2>/dev/null),.uv/bin/uv)
BIN := .venv/bin

export MLFLOW_DISABLE_TELEMETRY := true

.PHONY: install demo test lint wheel bench calibration

install: $(UV)
	$(UV) sync --frozen --all-extras --python $(PYTHON)
	$(BIN)/python -m compileall -q harness

demo: install
	$(BIN)/harness

# Some tests use uv to install other versions of a library.
test: install
	UV=$(abspath $(UV)) $(BIN)/pytest -n auto --dist loadgroup

lint: install
	$(UV) lock --check
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: install
	UV=$(abspath $(UV)) bash .ci/check-install

bench: install
	$(BIN)/python -m benchmarks

calibration: install
	$(BIN)/python -m calibration

.uv/bin/uv:
	$(PYTHON) -m venv .uv
	.uv/bin/python -m pip install --quiet uv
