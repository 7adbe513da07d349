"""Fills the HTML templates. Everything put into them is escaped."""

from datetime import datetime
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from core.inspect.drift import FEW_ROWS
from core.model.document import Summary
from service.options.reading import ReadOptions
from service.report import text
from service.report.assets import EXAMPLE, asset
from service.report.call import Caller
from service.report.life import HOURS


def fill(template: str, caller: Caller, **values: object) -> str:
    return _environment().get_template(template).render(values, visit=caller)


def compile_templates() -> None:
    for name in _environment().list_templates():
        _environment().get_template(name)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("service.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    writers = (text.legible, text.printable, text.few, text.amount, text.percent, text.counted)
    environment.filters |= {function.__name__: function for function in (*writers, method, moment)}
    environment.globals |= {
        "asset": asset,
        "EXAMPLE": EXAMPLE,
        "FEW_ROWS": FEW_ROWS,
        "HOURS": HOURS,
        "READ_OPTIONS": list(ReadOptions.model_fields),
    }
    return environment


def method(model: Summary) -> str:
    if model.classes:
        return "AdaBoost" if model.algorithm == "adaboost" else "LogitBoost"
    return f"{'Least-squares' if model.loss == 'squared' else model.loss.title()} boosting"


def moment(time: datetime) -> str:
    """A time with no zone is taken to be UTC."""
    offset = time.strftime("%z").removeprefix("+0000")
    return f"{time:%Y-%m-%d %H:%M} {offset or 'UTC'}"
