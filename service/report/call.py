"""Shell commands for a page's reader to paste."""

import json
import math
import re
import shlex
from dataclasses import dataclass

import numpy as np

from core.model.axes import Axis
from core.model.notation import value_text
from core.model.scorer import Scorer
from service.report.assets import EXAMPLE

_HOST = re.compile(r"(?:[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}|\[[0-9A-Fa-f:.]{2,45}\])(?::[0-9]{1,5})?")
# Linux refuses to start a program with any one argument of 128 KiB.
_LONGEST_ARGUMENT = 100_000
_LINE = 88
_DAY = 86_400


@dataclass(frozen=True)
class Caller:
    """How a page was reached. `scheme` and `host` are whatever the request claimed, and `root` is
    the server's path prefix."""

    scheme: str
    host: str
    root: str
    has_key: bool

    def url(self, path: str) -> str:
        scheme = "https" if self.scheme == "https" else "http"
        host = self.host if _HOST.fullmatch(self.host) else "localhost:8000"
        return f"{scheme}://{host}{self.root}{path}"

    def curl(self, path: str, *arguments: str) -> str:
        key = ['-H "Authorization: Bearer $STUMPBOOST_KEY"'] if self.has_key else []
        return " \\\n  ".join([f"curl {shlex.quote(self.url(path))}", *key, *arguments])


def example_call(caller: Caller) -> str:
    """Trains on the server's own example, so it works in any folder."""
    train = caller.curl("/train", "-F file=@- -F target=species -F name=penguins")
    return f"{caller.curl(f'/examples/{EXAMPLE}')} |\n{train}"


def predict_call(scorer: Scorer, caller: Caller) -> str:
    """Scores one typical row with this very model, at an exposure of 1."""
    model, lines = scorer.model, [""]
    typical = {axis.name: _typical(axis) for axis in scorer.axes if not axis.part}
    for name in model.inputs:
        cell = f"{_json(name)}: {_json(typical.get(name, 1))},"
        if len(lines[-1]) + len(cell) > _LINE:
            lines.append("")
        lines[-1] += f" {cell}"
    row = "\n".join(f"   {line}" for line in lines if line).removesuffix(",")
    body = f'{{"model": "{model.id}", "rows": [{{\n{row}\n  }}]}}'
    header = "-H 'Content-Type: application/json'"
    if len(body.encode()) < _LONGEST_ARGUMENT:
        return caller.curl("/predict", header, f"-d {shlex.quote(body)}")
    return caller.curl("/predict", header, f"--data-binary @- <<'JSON'\n{body}\nJSON")


def _json(value: object) -> str:
    """What cannot be seen is escaped, so that neither a page nor a terminal can alter it."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


def _typical(axis: Axis) -> str | float | None:
    """The commonest category, or a round value near the median."""
    feature, shares = axis.feature, axis.shares[: axis.n_ordinary]
    if feature.categories:
        return feature.categories[int(np.argmax(shares))]
    running = np.cumsum(shares)
    median = int(np.searchsorted(running, running[-1] / 2))
    inner = feature.edges or [0.0]
    first, last = feature.range or (inner[0], inner[-1])
    low, high = [first, *feature.edges, last][median : median + 2]
    middle = low / 2 + high / 2
    if feature.type == "date":
        day = value_text(feature, math.floor(middle / _DAY) * float(_DAY))
        return day if re.fullmatch(r"\d{4}-\d\d-\d\d", day) else None
    rounded = (float(f"{middle:.{digits}e}") for digits in range(17))
    value = next(
        (value for value in (float(round(middle)), *rounded) if low <= value <= high), middle
    )
    return int(value) if value.is_integer() and abs(value) < 1e15 else value
