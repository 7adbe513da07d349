"""Any text is read without a crash, and what is written by the rules reads back."""

import math
from datetime import UTC, datetime
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from core.model.notation import value_text
from service.cells.categories import category
from service.cells.dates import read_dates
from service.cells.durations import needs_stopwatch, read_durations
from service.cells.numbers import read_numbers, usual_unit

PIECES = [*"0129.,-+/: %$(e²٣T'Z", "00", "13", "2024", "9999", "Mar", "pm", "kW", "h", "Q", "W"]
JUMBLES = st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text(max_size=12)


@given(st.lists(JUMBLES, min_size=1, max_size=20), st.sampled_from([None, True, False]))
def test_a_cell_has_a_value_or_is_a_gap_or_a_stray(cells, day_first):
    for read in (
        read_numbers(cells, None, unit=usual_unit(cells)),
        read_dates(cells, day_first),
        read_durations(cells, needs_stopwatch(cells)),
    ):
        assert len(read.values) == len(cells)
        assert all(math.isnan(read.values[i]) for i in read.strays)
    assert all(category(category(cell)) == category(cell) for cell in cells if cell.isascii())


@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'."]))
def test_a_number_reads_back(cents, marks):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert (
        read_numbers([text, f"{text} €", f"{text} kW"], None, unit="kW").values.tolist()
        == [cents / 100] * 3
    )


@given(
    st.datetimes(datetime(1000, 1, 1)),
    st.sampled_from(["%Y-%m-%d %X", "%d/%m/%Y %X", "%d %B %Y %I:%M:%S %p", "%b %d, %Y, %X.%f"]),
)
def test_a_date_reads_back(moment, form):
    seconds = moment.replace(microsecond=0, tzinfo=UTC).timestamp()
    assert read_dates([moment.strftime(form)], True).values[0] == seconds


@given(st.integers(-500_000, 500_000), st.sampled_from(["clock", "stopwatch"]))
def test_a_duration_reads_back(seconds, notation):
    text = value_text(SimpleNamespace(type="number", notation=notation), seconds)
    assert read_durations([text], notation == "stopwatch").values[0] == seconds
