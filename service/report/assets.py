"""What the API process needs of the pages, without Jinja: their files, policy and error page."""

import base64
import hashlib
from functools import cache
from html import escape
from importlib.resources import files

EXAMPLE = "penguins.csv"
# matplotlib styles every element inline, and embeds regions and heat maps as data: images.
PICTURE_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


@cache
def asset(name: str) -> str:
    return files("service.report").joinpath("static", name).read_text("utf-8")


@cache
def page_policy() -> str:
    """Only our one script may run, and it may call only this server."""
    digest = base64.b64encode(hashlib.sha256(asset("pages.js").encode()).digest()).decode()
    return f"{PICTURE_POLICY}; script-src 'sha256-{digest}'; connect-src 'self'"


def error_page(title: str, detail: str, root: str) -> str:
    title, detail, root = map(escape, (title, detail, root))
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title} · stumpboost</title>
<style>{asset("style.css")}</style>
<main>
<nav><a href="{root}/">stumpboost</a><a href="{root}/docs">API docs</a></nav>
<h1>{title}</h1>
<p class="lead">{detail}</p>
<p><a href="{root}/">See the stored models</a></p>
</main>
"""
