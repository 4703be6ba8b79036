# Needs only Python 3.11 to 3.13 and make. Where uv is missing, it is installed into .uv.
PYTHON ?= python3
UV := $(or $(shell command -v uv 2>/dev/null),.uv/bin/uv)
BIN := .venv/bin
LOWEST := .venv-lowest

export MLFLOW_DISABLE_TELEMETRY := true

.PHONY: install demo test test-lowest test-spawned lint wheel bench calibration

install: $(UV)
	$(UV) sync --frozen --all-extras --python $(PYTHON)
	$(BIN)/python -m compileall -q harness

demo: install
	$(BIN)/harness

# Some tests use uv to install other versions of a library.
test: install
	UV=$(abspath $(UV)) $(BIN)/pytest -n auto --dist loadgroup

# The short end-to-end set and the readers' tests, with every library at its declared lower bound.
test-lowest: install
	$(UV) venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(UV) pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable '.[boosters,dask]'
	$(UV) pip install --quiet --python $(LOWEST) hypothesis openpyxl pytest pytest-xdist
	OTHER_PYTHON=$(abspath $(BIN))/python $(LOWEST)/bin/pytest -n auto --dist loadgroup \
		tests/environments tests/test_compat.py tests/data tests/cli/test_hydra_internals.py

# The short end-to-end set, with processes that start as they do on macOS and Windows.
test-spawned: install
	TEST_PLATFORM=darwin $(BIN)/pytest tests/environments/test_end_to_end.py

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

# With FILES="a.csv b.arff", it measures the error rates on the rows of those files instead.
calibration: install
	$(BIN)/python -m calibration $(FILES)

.uv/bin/uv:
	$(PYTHON) -m venv .uv
	.uv/bin/python -m pip install --quiet uv
