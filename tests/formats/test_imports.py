"""Reading loads only the libraries that a file needs, as they take time and memory."""

import subprocess
import sys

import pytest

from tests.tables import WRITERS

READ = """
import sys
from service.columns.dataset import prepare, wanted_for_training
from service.formats.reader import open_file
from service.limits import Limits
from service.options.training import TrainOptions

options, limits = TrainOptions(target="y"), Limits()
table = open_file(sys.stdin.buffer.read(), limits).table(wanted_for_training(options, limits))
assert len(prepare(table, options, limits, []).columns) == 4
print(*sorted({"pandas", "pyarrow"} & set(sys.modules)))
"""
COLUMNS = {
    "size": [1, None, 3],
    "iso": ["2020-01-02", None, "2020-01-03"],
    "day": ["13/01/2020", "14/01/2020", None],
    "town": ["Nice", None, "Oslo"],
    "y": [0, 1, 1],
}


@pytest.mark.parametrize(
    ("kind", "loaded"), [("csv", ""), ("long csv", "pyarrow"), ("parquet", "pyarrow")]
)
def test_what_reading_imports(kind, loaded):
    body = WRITERS[kind](COLUMNS)
    done = subprocess.run([sys.executable, "-c", READ], input=body, capture_output=True, check=True)
    assert done.stdout.decode().strip() == loaded
