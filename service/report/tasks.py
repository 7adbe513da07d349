"""What helper processes run for the routes. Only they load matplotlib and Jinja."""

from dataclasses import dataclass

from service.actions.context import Context
from service.formats.request import Payload, open_request
from service.report.call import Caller
from service.report.options import Format, Kind, PlotOptions, PointsOptions


@dataclass(frozen=True)
class Picture:
    body: bytes
    format: Format


def plot(context: Context, ref: str, kind: Kind, options: PlotOptions, accepted: Format) -> Picture:
    from service.report.plots import canvas, choose

    compiled, form = context.registry.get(ref), options.format or accepted
    return Picture(canvas.render(lambda: choose.draw(compiled, kind, options), form), form)


def plot_with_points(context: Context, payload: Payload, ref: str, accepted: Format) -> Picture:
    from service.report.plots import canvas, choose

    compiled = context.registry.get(ref)
    upload, options = open_request(payload, PointsOptions, context.settings.limits)
    form = options.format or accepted
    body = canvas.render(
        lambda: choose.draw_with_points(compiled, upload, options, context.settings.limits), form
    )
    return Picture(body, form)


def report(context: Context, ref: str, caller: Caller) -> str:
    from service.report.page import report_page

    return report_page(context, context.registry.get(ref), caller)


def index(
    context: Context, name: str | None, limit: int, before: int | None, caller: Caller
) -> str:
    from service.report.index import index_page

    return index_page(context, name, limit, before, caller)
