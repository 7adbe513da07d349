"""The examples in the README and the docs work: `sh` and `python` blocks, in order."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

from service.limits import Limits
from service.options.scoring import PredictOptions
from service.options.training import TrainOptions
from service.settings import Settings
from tests.e2e import doc_claims
from tests.servers import Server

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.M | re.S)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
STRICT = 'set -eo pipefail; curl() { command curl --fail-with-body --noproxy "*" "$@"; }\n'


def answers_in(output):
    answers, at = [], 0
    while (at := output.find('{"', at)) >= 0:
        answer, at = json.JSONDecoder().raw_decode(output, at)
        answers.append(answer)
    return answers


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_examples_give_the_answers_that_the_page_tells_of(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    output = ""
    with Server(tmp_path) as server:
        for language, code in BLOCK.findall(page.read_text()):
            code = code.replace("localhost:8000", server.url.removeprefix("http://"))
            command = (
                ["bash", "-c", STRICT + code] if language == "sh" else [sys.executable, "-c", code]
            )
            run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
            assert run.returncode == 0, code + run.stdout + run.stderr
            output += run.stdout
    getattr(doc_claims, page.stem.lower())(answers_in(output), tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_setting_and_option_is_documented():
    text = "".join(page.read_text() for page in PAGES)
    names = [name.upper() for name in Settings.model_fields if name != "limits"]
    names += [f"MAX_{field.name.upper()}" for field in fields(Limits)]
    names += [*TrainOptions.model_fields, *PredictOptions.model_fields]
    assert [name for name in names if f"`{name}`" not in text] == []
