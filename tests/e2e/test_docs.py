"""The examples in the README and the docs work: `sh` and `python` blocks, in order."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from service.options.scoring import PredictOptions
from service.options.training import TrainOptions
from service.settings import Settings
from tests.servers import Server

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.M | re.S)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
STRICT = 'set -eo pipefail; curl() { command curl --fail-with-body --noproxy "*" "$@"; }\n'


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    with Server(tmp_path, "--no-worker") as server:
        for language, code in BLOCK.findall(page.read_text()):
            code = code.replace("localhost:8000", server.url.removeprefix("http://"))
            command = (
                ["bash", "-c", STRICT + code] if language == "sh" else [sys.executable, "-c", code]
            )
            run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
            assert run.returncode == 0, code + run.stdout + run.stderr
    if page.name == "README.md":
        assert '"label":"Gentoo"' in run.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_setting_and_option_is_documented():
    text = "".join(page.read_text() for page in PAGES)
    names = [name.upper() for name in Settings.model_fields]
    names += [*TrainOptions.model_fields, *PredictOptions.model_fields]
    assert [name for name in names if f"`{name}`" not in text] == []
