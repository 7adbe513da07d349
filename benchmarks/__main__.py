import argparse
import importlib
import tempfile
from pathlib import Path

USUAL = ["uploads", "serving"]
ON_REAL_TABLES = ["accuracy", "ebm", "scorecards"]
OTHERS = ["routes", "growth", "crowd", "scale", "soak", "training", "other_tables"]
SUITES = USUAL + OTHERS + ON_REAL_TABLES

parser = argparse.ArgumentParser(prog="make bench ARGS=", description="Prints Markdown tables.")
parser.add_argument("suites", nargs="*", default=USUAL, help=f"of {', '.join(SUITES)}")
parser.add_argument("--data", type=Path, help="the folder of real tables")
arguments = parser.parse_args()
for suite in arguments.suites:
    if suite not in SUITES or (suite in ON_REAL_TABLES and not arguments.data):
        parser.error(f"choose from {', '.join(SUITES)}; {' and '.join(ON_REAL_TABLES)} need --data")
    print(f"\n## {suite}\n", flush=True)
    with tempfile.TemporaryDirectory(prefix="stumpboost-bench-") as scratch:
        extra = [arguments.data] if suite in ON_REAL_TABLES else []
        importlib.import_module(f"benchmarks.{suite}").run(Path(scratch), *extra)
