# Needs only Python 3.11+ and make. All else is installed into .tools/ and .venv/.

PYTHON ?= python3
UV_VERSION := 0.14.0
UV_HOME := .tools/uv-$(UV_VERSION)
UV := $(UV_HOME)/bin/uv
BIN := .venv/bin
MLSERVER := .tools/mlserver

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
test: $(UV)
	$(SYNC) --locked
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

bench: $(UV) $(MLSERVER)/bin/mlserver
	$(SYNC) --frozen --group peers
	exec $(BIN)/python -m benchmarks $(ARGS)

# MLServer pins an old FastAPI and an old Python, so it cannot share .venv.
# Its inference workers crash at start under a newer uvloop.
$(MLSERVER)/bin/mlserver: | $(UV)
	$(UV) venv --clear --no-project --python '>=3.11,<3.13' $(MLSERVER)
	$(UV) pip install --python $(MLSERVER) --compile-bytecode \
		mlserver==1.7.1 mlserver-lightgbm==1.7.1 'uvloop<0.22'

# Debian's Python comes with neither pip nor ensurepip, but pip can run from its own wheel.
define INSTALL_UV
import hashlib, importlib.util, os, re, subprocess, sys, tempfile
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import urlopen

WHEEL = "pip-26.0.1-py3-none-any.whl"
SHA256 = "bdb1b08f4274833d62c1aa29e20907365a2ceb950410df15fc9521bad440122b"

with tempfile.TemporaryDirectory() as folder:
    pip = ["-m", "pip"]
    if not importlib.util.find_spec("pip"):
        index = re.search('registry = "(.+?)"', Path("uv.lock").read_text())[1]
        page = urlopen(index + "/pip/", timeout=60)
        link = re.search('href="([^"]*' + WHEEL + ")", page.read().decode())[1]
        wheel = urlopen(urljoin(page.url, link), timeout=60).read()
        if hashlib.sha256(wheel).hexdigest() != SHA256:
            sys.exit(WHEEL + " does not match its checksum.")
        Path(folder, WHEEL).write_bytes(wheel)
        pip = [str(Path(folder, WHEEL, "pip"))]
    options = "--quiet --disable-pip-version-check --only-binary :all: --upgrade --target"
    command = [sys.executable, *pip, "install", *options.split(), "$(UV_HOME)", "uv==$(UV_VERSION)"]
    quiet = {"PIP_REQUIRE_VIRTUALENV": "0", "PIP_USER": "0", "PIP_ROOT_USER_ACTION": "ignore"}
    sys.exit(subprocess.call(command, env={**os.environ, **quiet}))
endef

$(UV): export SCRIPT = $(INSTALL_UV)
$(UV):
	@echo "Installing uv $(UV_VERSION) into $(UV_HOME)"
	@$(PYTHON) -c "$$SCRIPT"
