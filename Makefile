# Needs only Python 3.11+ and make. All else is installed into .tools/ and .venv/.

PYTHON ?= python3
UV_VERSION := 0.14.0
UV_HOME := .tools/uv-$(UV_VERSION)
UV := $(UV_HOME)/bin/uv
BIN := .venv/bin

export UV_PYTHON_DOWNLOADS := never
export UV_PROJECT_ENVIRONMENT := .venv

# --inexact, so that one target never removes what another installed.
SYNC := $(UV) sync --inexact --compile-bytecode

.PHONY: serve test bench

# With exec, no shell stands between make and the server to swallow a signal.
serve: $(UV)
	$(SYNC) --frozen --no-dev
	exec $(BIN)/stumpboost serve $(ARGS)

# --locked also fails when uv.lock has fallen behind pyproject.toml.
# EXTRA_GROUPS=spark adds PySpark, without which the Spark export is not tested.
test: $(UV)
	$(SYNC) --locked $(addprefix --group ,$(EXTRA_GROUPS))
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

bench: $(UV)
	$(SYNC) --frozen --group peers
	exec $(BIN)/python -m benchmarks $(ARGS)

$(UV):
	$(PYTHON) scripts/install_uv.py $(UV_VERSION) $(UV_HOME)
