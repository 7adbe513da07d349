"""A model as one SELECT.

Nested subqueries read the columns, find their slots, add up the scores and name the results. Only
the innermost and the outermost see users' names, so those cannot clash with the ones in between.
"""

from collections.abc import Callable
from itertools import count

from core.arrays import Floats
from core.errors import InvalidInputError, quoted
from core.model.document import Model
from core.model.labels import Label, label_text, label_type
from core.model.scorer import Scorer
from service.exports.dialect import Dialect
from service.exports.duckdb import DuckDB
from service.exports.lookups import Lookup, condense
from service.exports.options import ExportOptions
from service.exports.postgresql import PostgreSQL
from service.exports.sqlite import SQLite

_DIALECTS: dict[str, type[Dialect]] = {"sqlite": SQLite, "postgresql": PostgreSQL, "duckdb": DuckDB}
# Well within the engines' limits on a function's arguments and an expression's depth.
_MAX_OPERANDS = 32
# PostgreSQL raises an error where exp() would overflow or underflow.
_MAX_LOGIT = 700.0

# Each column's name and expression.
Columns = list[tuple[str, str]]


def write_sql(scorer: Scorer, options: ExportOptions) -> str:
    if options.table is None:
        raise InvalidInputError("The option 'table' is required with format=sql.")
    model, dialect = scorer.model, _DIALECTS[options.dialect or "sqlite"]()
    keep = list(dict.fromkeys(options.keep))
    intercept, lookups = condense(scorer)
    _refuse_twins(dialect, model, lookups)

    # Qualified, because SQLite takes an unknown name in double quotes for a string.
    inputs = [(f"k{i}", f"t.{dialect.name(name)}") for i, name in enumerate(keep)]
    kept = [(alias, alias) for alias, _ in inputs]
    for j, lookup in enumerate(lookups):
        column = f"t.{dialect.name(lookup.feature.name)}"
        inputs.append((f"x{j}", dialect.read(column, lookup.feature)))
    layers = _scores(dialect, intercept, lookups)
    more, results = _results(dialect, model, options.probabilities is not False)
    named = _named(dialect, [(name, f"k{i}") for i, name in enumerate(keep)], results)

    path = [name for name in (options.table_schema, options.table) if name is not None]
    source = ".".join(map(dialect.name, path))
    for layer in (inputs or [("x", "1")], *(kept + layer for layer in layers + more)):
        source = f"(\nSELECT{_select_list(dialect, layer)}\nFROM {source} AS t{dialect.fence}\n)"
    about = f"/* stumpboost model {model.id}, for {dialect.title} */"
    return f"SELECT {about}{_select_list(dialect, named)}\nFROM {source} AS t\n"


def _scores(dialect: Dialect, intercept: Floats, lookups: list[Lookup]) -> list[Columns]:
    """The layers from the values x0, x1, ... to the scores s0, s1, ..."""
    layers, terms = [], [[dialect.number(number)] for number in intercept.tolist()]
    if len(terms) == 1:
        terms[0] += [dialect.contribution(f"x{j}", lookup) for j, lookup in enumerate(lookups)]
    elif lookups:
        # Each feature is searched once, however many classes there are.
        layers.append([(f"i{j}", dialect.slot(f"x{j}", each)) for j, each in enumerate(lookups)])
        for j, lookup in enumerate(lookups):
            for own, values in zip(terms, lookup.values.T, strict=True):
                if values.any():
                    own.append(dialect.pick(f"i{j}", values))
    return [*layers, [(f"s{k}", _sum(own)) for k, own in enumerate(terms)]]


def _results(dialect: Dialect, model: Model, probabilities: bool) -> tuple[list[Columns], Columns]:
    """Any further layers that the results need, and the results."""
    if not model.classes:
        return [], [("value", "s0")]
    labels, names = _labels(dialect, model.classes), list(map(label_text, model.classes))
    scale, floor = dialect.number(model.scale), dialect.number(-_MAX_LOGIT)

    def exp(score: str) -> str:
        return f"exp({dialect.greatest}({score} * {scale}, {floor}))"

    if model.n_outputs == 1:
        # The softmax of 0 and the score, so that the two cases share all that follows.
        layers, scores, carried = [], ["0", "s0"], [("s0", "s0")]
        best = f"{dialect.greatest}(s0, 0)"
        label = f"CASE WHEN s0 >= 0 THEN {labels[1]} ELSE {labels[0]} END"
        results = [("label", label), ("score", "s0")]
    else:
        scores = [f"s{k}" for k in range(model.n_outputs)]
        carried = [(score, score) for score in scores]
        top = _nest(scores, lambda part: f"{dialect.greatest}({', '.join(part)})")
        layers, best = [[*carried, ("best", top)]], "best"
        carried.append((best, best))
        arms = " ".join(f"WHEN {s} THEN {label}" for s, label in zip(scores, labels, strict=True))
        results = [("label", f"CASE best {arms} END"), ("score", best)]
        results += [(f"score_{name}", score) for name, score in zip(names, scores, strict=True)]
    if probabilities:
        odds = [exp(f"({score} - {best})") for score in scores]
        layers.append([*carried, ("total", _sum(odds))])
        results += [(f"probability_{n}", f"{o} / total") for n, o in zip(names, odds, strict=True)]
    return layers, results


def _labels(dialect: Dialect, classes: list[Label]) -> list[str]:
    kind = label_type(classes)
    if kind in (bool, int):
        return [str(label).upper() for label in classes]
    if kind is float:
        return [dialect.number(float(label)) for label in classes]
    return [dialect.text(label_text(label)) for label in classes]


def _refuse_twins(dialect: Dialect, model: Model, lookups: list[Lookup]) -> None:
    """The query would read one column for two features without a word."""
    used = {dialect.name_key(lookup.feature.name): lookup.feature.name for lookup in lookups}
    for name in model.features:
        if (twin := used.get(dialect.name_key(name), name)) != name:
            raise InvalidInputError(
                f"{dialect.title} takes the features {quoted(name)} and {quoted(twin)} for one "
                "column; rename one and train again."
            )


def _named(dialect: Dialect, kept: Columns, results: Columns) -> Columns:
    """The final columns. A class whose name is too long, or like another's, gets a number."""
    named: dict[bytes, tuple[str, str]] = {}
    for wanted, expression in results:
        plain = wanted.replace("\0", "_").encode()
        for attempt in count(1):
            suffix = f"_{attempt}" if attempt > 1 else ""
            room = dialect.max_name_bytes and dialect.max_name_bytes - len(suffix)
            name = plain[:room].decode(errors="ignore") + suffix
            if dialect.name_key(name) not in named:
                break
        named[dialect.name_key(name)] = name, expression
    taken = set(named)
    for name, _ in kept:
        if dialect.name_key(name) in taken:
            raise InvalidInputError(
                f"The result would have two columns named {quoted(name)}; rename yours in a view."
            )
        taken.add(dialect.name_key(name))
    return [(dialect.name(name), expression) for name, expression in (*kept, *named.values())]


def _select_list(dialect: Dialect, columns: Columns) -> str:
    if len(columns) > dialect.max_columns:
        raise InvalidInputError(
            f"The query needs {len(columns):,} columns, and {dialect.title} allows "
            f"{dialect.max_columns:,}; use dialect=duckdb or format=onnx."
        )
    return ",".join(
        f"\n  {name}" if name == expression else f"\n  {expression} AS {name}"
        for name, expression in columns
    )


def _sum(terms: list[str]) -> str:
    return _nest(terms, lambda part: "(" + "\n    + ".join(part) + ")")


def _nest(operands: list[str], combine: Callable[[list[str]], str]) -> str:
    """Combine any number of operands, a few at a time. A lone one stays as it is."""
    while len(operands) > 1:
        starts = range(0, len(operands), _MAX_OPERANDS)
        parts = [operands[start : start + _MAX_OPERANDS] for start in starts]
        operands = [combine(part) if len(part) > 1 else part[0] for part in parts]
    return operands[0]
