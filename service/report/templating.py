"""Fills the HTML templates. Everything put into them is escaped."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from core.model.document import Summary
from service.report import text


def fill(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("service.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for function in (text.legible, text.amount, text.percent, text.counted, method):
        environment.filters[function.__name__] = function
    return environment


def method(model: Summary) -> str:
    if not model.classes:
        return "Least-squares boosting"
    return "AdaBoost" if model.algorithm == "adaboost" else "LogitBoost"
