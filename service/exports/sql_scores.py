"""The layers of a query that lead from a table's columns to the scores s0, s1, ...

For lookup j, x{j} is the value that it searches and i{j} the position of its case. For pair p,
c{p} is the position of its cell.
"""

from collections.abc import Callable

from core.model.features import Feature
from service.exports.cycles import PHASE_STEPS, Step
from service.exports.dialect import Dialect
from service.exports.lookups import Condensed

# Well within the engines' limits on a function's arguments and an expression's depth.
_MAX_OPERANDS = 32

# Each column's name and expression.
Columns = list[tuple[str, str]]


def read_layers(dialect: Dialect, condensed: Condensed) -> list[Columns]:
    """Each feature is read once. If dates have calendar parts, a second layer finds the phases."""
    read: dict[str, tuple[str, str]] = {}
    values = []
    for j, axis in enumerate(lookup.axis for lookup in condensed.lookups):
        alias, _ = read.setdefault(axis.feature.name, (f"x{j}", _read(dialect, axis.feature)))
        value = _phase(dialect, alias, PHASE_STEPS[axis.part]) if axis.part else alias
        values.append((f"x{j}", value))
    first = list(read.values())
    return [first] if values == carried(first) else [first, values]


def score_layers(dialect: Dialect, condensed: Condensed) -> list[Columns]:
    """Each axis is searched once, however many pairs and classes need it."""
    addends = [[str(number)] for number in condensed.baseline.tolist()]
    paired = {j for pair in condensed.pairs for j in pair.lookups}
    cases, tables = [], []
    for j, lookup in enumerate(condensed.lookups):
        if len(addends) == 1 and j not in paired:
            cases.append((f"x{j}", f"x{j}"))
            addends[0].append(dialect.look_up(f"x{j}", lookup, lookup.table[:, 0]))
        else:
            cases.append((f"i{j}", dialect.case(f"x{j}", lookup)))
            tables.append((f"i{j}", lookup.table))
    cells = []
    for p, pair in enumerate(condensed.pairs):
        row, column = map(dialect.pick, (f"i{j}" for j in pair.lookups), pair.offsets)
        cells.append((f"c{p}", f"{row} + {column} + 1"))
        tables.append((f"c{p}", pair.table))
    for position, table in tables:
        for own, numbers in zip(addends, table.T, strict=True):
            if numbers.any():
                own.append(dialect.pick(position, numbers))

    layers = [cases] if tables else []
    if cells:
        layers.append(carried(cases) + cells)
    unit = dialect.number(condensed.unit)
    return [*layers, [(f"s{k}", f"{total(own)} * {unit}") for k, own in enumerate(addends)]]


def carried(columns: Columns) -> Columns:
    """For the next layer to pass on as they are."""
    return [(name, name) for name, _ in columns]


def total(addends: list[str]) -> str:
    return nest(addends, lambda part: "(" + "\n    + ".join(part) + ")")


def nest(operands: list[str], combine: Callable[[list[str]], str]) -> str:
    """Combine any number of operands, a few at a time. A lone one stays as it is."""
    while len(operands) > 1:
        starts = range(0, len(operands), _MAX_OPERANDS)
        parts = [operands[start : start + _MAX_OPERANDS] for start in starts]
        operands = [combine(part) if len(part) > 1 else part[0] for part in parts]
    return operands[0]


def _read(dialect: Dialect, feature: Feature) -> str:
    column = dialect.column(feature.name)
    if feature.type == "category":
        return dialect.read_category(column, feature.categories)
    return dialect.read_date(column) if feature.type == "date" else dialect.read_number(column)


def _phase(dialect: Dialect, seconds: str, steps: list[Step]) -> str:
    phase = f"CAST({seconds} AS BIGINT)"
    for operator, number in steps:
        phase = f"{phase} {dialect.divide if operator == '/' else operator} {number}"
        # The other operators have one precedence, so they apply from left to right.
        if operator == "+":
            phase = f"({phase})"
    return phase
