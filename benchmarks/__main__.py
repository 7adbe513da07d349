import argparse
import importlib
import tempfile
from pathlib import Path

USUAL = ["uploads", "serving"]
SUITES = [
    *USUAL,
    "routes",
    "growth",
    "crowd",
    "scale",
    "soak",
    "training",
    "accuracy",
    "other_tables",
]

parser = argparse.ArgumentParser(prog="make bench ARGS=", description="Prints Markdown tables.")
parser.add_argument("suites", nargs="*", default=USUAL, help=f"of {', '.join(SUITES)}")
parser.add_argument("--data", type=Path, help="the folder of real tables, for accuracy")
arguments = parser.parse_args()
for suite in arguments.suites:
    if suite not in SUITES or (suite == "accuracy" and not arguments.data):
        parser.error(f"choose from {', '.join(SUITES)}; accuracy needs --data")
    print(f"\n## {suite}\n", flush=True)
    with tempfile.TemporaryDirectory(prefix="stumpboost-bench-") as scratch:
        extra = [arguments.data] if suite == "accuracy" else []
        importlib.import_module(f"benchmarks.{suite}").run(Path(scratch), *extra)
