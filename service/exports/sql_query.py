"""A model as one SELECT.

Nested subqueries, the layers, read the columns, find their cases, add up the scores and name the
results. Only the innermost and the outermost see users' names, so those cannot clash with ours.
"""

from itertools import count

from core.errors import InvalidInputError, quoted
from core.model.document import Model
from core.model.labels import Label, label_text, label_type
from core.model.links import MAX_LOG_AMOUNT, Log
from core.model.scorer import Scorer
from service.exports.dialect import Dialect
from service.exports.duckdb import DuckDB
from service.exports.lookups import Condensed, condense, least_positive_score
from service.exports.options import ExportOptions
from service.exports.postgresql import PostgreSQL
from service.exports.spark import Spark
from service.exports.sql_scores import Columns, carried, nest, read_layers, score_layers, total
from service.exports.sqlite import SQLite

_DIALECTS: dict[str, type[Dialect]] = {
    "sqlite": SQLite,
    "postgresql": PostgreSQL,
    "duckdb": DuckDB,
    "spark": Spark,
}
# PostgreSQL raises an error where exp() would overflow or underflow.
_MAX_LOGIT = 700.0


def write_sql(scorer: Scorer, options: ExportOptions) -> str:
    if options.table is None:
        raise InvalidInputError("The option 'table' is required with format=sql.")
    model, dialect = scorer.model, _DIALECTS[options.dialect or "sqlite"]()
    condensed = condense(scorer)
    _refuse_too_large(dialect, condensed)
    _refuse_twins(dialect, model, condensed)

    keep = [(name, f"k{i}") for i, name in enumerate(dict.fromkeys(options.keep))]
    # The columns that the first layer reads and all others pass on.
    passed = [(alias, dialect.column(name)) for name, alias in keep]
    if model.exposure is not None:
        passed.append(("exposure", dialect.read_number(dialect.column(model.exposure))))
    if model.classes:
        more, results = _classes(dialect, scorer, condensed, options.probabilities is not False)
    else:
        more, results = [], [("value", _amount(dialect, scorer))]

    path = [name for name in (options.table_schema, options.table) if name is not None]
    source = ".".join(map(dialect.name, path))
    for layer in (*read_layers(dialect, condensed), *score_layers(dialect, condensed), *more):
        columns = _select_list(dialect, passed + layer or [("x", "1")])
        source = f"(\nSELECT{columns}\nFROM {source} AS t{dialect.fence}\n)"
        passed = carried(passed)
    about = f"/* stumpboost model {model.id}, for {dialect.title} */"
    columns = _select_list(dialect, _named(dialect, keep, results))
    return f"SELECT {about}{columns}\nFROM {source} AS t\n"


def _amount(dialect: Dialect, scorer: Scorer) -> str:
    amount = "s0"
    if isinstance(scorer.loss.link, Log):
        low, high = dialect.number(-MAX_LOG_AMOUNT), dialect.number(MAX_LOG_AMOUNT)
        amount = f"exp({dialect.least}({dialect.greatest}(s0, {low}), {high}))"
    elif scorer.model.non_negative:
        amount = f"{dialect.greatest}(s0, {dialect.number(0.0)})"
    return amount if scorer.model.exposure is None else f"{amount} * exposure"


def _classes(
    dialect: Dialect, scorer: Scorer, condensed: Condensed, probabilities: bool
) -> tuple[list[Columns], Columns]:
    """Any further layers that a classifier's results need, and the results."""
    classes = scorer.model.classes or []
    labels, names = _labels(dialect, classes), list(map(label_text, classes))
    scale, floor = dialect.number(scorer.model.scale), dialect.number(-_MAX_LOGIT)

    def exp(score: str) -> str:
        return f"exp({dialect.greatest}({score} * {scale}, {floor}))"

    if scorer.n_outputs == 1:
        # The softmax of 0 and the score, so that the two cases share all that follows.
        layers, scores, known = [], ["0", "s0"], [("s0", "s0")]
        best = f"{dialect.greatest}(s0, 0)"
        least = dialect.number(least_positive_score(scorer, condensed.unit))
        label = f"CASE WHEN s0 >= {least} THEN {labels[1]} ELSE {labels[0]} END"
        results = [("label", label), ("score", "s0")]
    else:
        scores = [f"s{k}" for k in range(scorer.n_outputs)]
        top = nest(scores, lambda part: f"{dialect.greatest}({', '.join(part)})")
        layers, best = [[*((score, score) for score in scores), ("best", top)]], "best"
        known = carried(layers[0])
        arms = " ".join(f"WHEN {s} THEN {label}" for s, label in zip(scores, labels, strict=True))
        results = [("label", f"CASE best {arms} END"), ("score", best)]
        results += [(f"score_{name}", score) for name, score in zip(names, scores, strict=True)]
    if probabilities:
        odds = [exp(f"({score} - {best})") for score in scores]
        layers.append([*known, ("total", total(odds))])
        results += [(f"probability_{n}", f"{o} / total") for n, o in zip(names, odds, strict=True)]
    return layers, results


def _labels(dialect: Dialect, classes: list[Label]) -> list[str]:
    kind = label_type(classes)
    if kind in (bool, int):
        return [str(label).upper() for label in classes]
    if kind is float:
        return [dialect.number(float(label)) for label in classes]
    return [dialect.text(label_text(label)) for label in classes]


def _refuse_too_large(dialect: Dialect, condensed: Condensed) -> None:
    if (entries := sum(pair.table.size for pair in condensed.pairs)) > dialect.max_pair_entries:
        raise InvalidInputError(
            f"This model's pairs have {entries:,} entries, and a query for {dialect.title} holds "
            f"{dialect.max_pair_entries:,}; use format=onnx, or train again with fewer pairs."
        )


def _refuse_twins(dialect: Dialect, model: Model, condensed: Condensed) -> None:
    """The query would read one column for two inputs without a word."""
    read = [lookup.axis.feature.name for lookup in condensed.lookups]
    used = {dialect.name_key(name): name for name in (*read, *model.inputs[len(model.features) :])}
    for name in model.inputs:
        if (twin := used.get(dialect.name_key(name), name)) != name:
            raise InvalidInputError(
                f"{dialect.title} takes the features {quoted(name)} and {quoted(twin)} for one "
                "column; rename one and train again."
            )


def _named(dialect: Dialect, kept: Columns, results: Columns) -> Columns:
    """The final columns. A class whose name is too long, or like another's, gets a number."""
    named: dict[bytes, tuple[str, str]] = {}
    for wanted, expression in results:
        plain = dialect.writable(wanted).encode()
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
