"""Runs a page's curl call as its reader would."""

import html
import json
import os
import re
import subprocess


def call_in(page):
    return html.unescape(re.search(r"<pre[^>]*>(.*?)</pre>", page, re.S)[1])


def run_call(call, folder, **environment):
    """The JSON that it prints."""
    environment["PATH"] = os.environ["PATH"]
    done = subprocess.run(
        ["sh"], input=call.encode(), cwd=folder, env=environment, capture_output=True, check=True
    )
    return json.loads(done.stdout)
