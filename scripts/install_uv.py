"""Installs uv with nothing but Python: `python3 scripts/install_uv.py VERSION FOLDER`."""

import hashlib
import importlib.util
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import urlopen

WHEEL = "pip-26.0.1-py3-none-any.whl"
SHA256 = "bdb1b08f4274833d62c1aa29e20907365a2ceb950410df15fc9521bad440122b"


def download_pip(folder: Path) -> Path:
    """Debian's Python comes with neither pip nor ensurepip, but pip can run from its own wheel."""
    lock = tomllib.loads((Path(__file__).parents[1] / "uv.lock").read_text())
    index = next(filter(None, (package["source"].get("registry") for package in lock["package"])))
    page = urlopen(f"{index}/pip/", timeout=60)
    link = re.findall(f'href="([^"]*{WHEEL})', page.read().decode())[0]
    wheel = urlopen(urljoin(page.url, link), timeout=60).read()
    if hashlib.sha256(wheel).hexdigest() != SHA256:
        sys.exit(f"{WHEEL} does not match its checksum.")
    (folder / WHEEL).write_bytes(wheel)
    return folder / WHEEL / "pip"


def install(version: str, target: str) -> int:
    options = ["--quiet", "--disable-pip-version-check", "--only-binary", ":all:", "--upgrade"]
    quiet = {"PIP_REQUIRE_VIRTUALENV": "0", "PIP_USER": "0", "PIP_ROOT_USER_ACTION": "ignore"}
    with tempfile.TemporaryDirectory() as folder:
        pip = ["-m", "pip"] if importlib.util.find_spec("pip") else [download_pip(Path(folder))]
        command = [sys.executable, *pip, "install", *options, "--target", target, f"uv=={version}"]
        return subprocess.call(command, env=os.environ | quiet)


if __name__ == "__main__":
    sys.exit(install(*sys.argv[1:]))
