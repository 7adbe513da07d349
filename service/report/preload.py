"""Importing this pays for what any first page or plot needs: libraries, fonts and templates.

That is about half of a report's cost, so the template of the helpers does it once for all of them.
"""

from service.report import index, page
from service.report.plots import canvas
from service.report.templating import compile_templates

__all__ = ["index", "page"]

compile_templates()
canvas.render(lambda: canvas.say(canvas.new_axes("Bold"), "plain"), "svg")
