"""A model as an ONNX graph.

The tree operators that most runtimes have give float32, so the graph searches and sums the lookup
tables with plain operators on doubles. Features go through them in stacks, which keeps the graph
of a wide model small and quick to load.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np
from onnx import TensorProto

from core.arrays import Ints
from core.errors import InvalidInputError
from core.model.document import Model
from core.model.labels import label_text, label_type
from core.model.links import MAX_LOG_AMOUNT, Log
from core.model.scorer import Scorer
from service.exports.cycles import PHASE_STEPS
from service.exports.lookups import Condensed, Lookup, condense, least_positive_score
from service.exports.onnx_builder import ML, Graph

# Terms times outputs in one stack, which bounds the memory that a row needs.
_STACK_CELLS = 64
# Protocol Buffers end at 2 GiB; half is left for edges and categories.
_MAX_TABLE_BYTES = 1 << 30
_LABEL_TYPES = {bool: np.bool_, int: np.int64, float: np.float64, str: object}

Item = TypeVar("Item")


def write_onnx(scorer: Scorer) -> bytes:
    model, condensed = scorer.model, condense(scorer)
    tables = [each.table for each in condensed.lookups] + [each.table for each in condensed.pairs]
    if sum(table.nbytes for table in tables) > _MAX_TABLE_BYTES:
        raise InvalidInputError("This model's tables are too large for one ONNX file.")
    # At one half, the label is the most probable class, and needs no output of its own.
    labelled = model.threshold not in (None, 0.5)
    outputs = ["probabilities" if model.classes else "value", *["label"] * labelled]
    names = _input_names(model, outputs)
    types = {name: model.feature_types.get(name, "number") for name in model.inputs}
    graph = Graph(
        {names[name]: object if kind == "category" else np.float64 for name, kind in types.items()}
    )

    scores = _scores(graph, condensed, names)
    if model.classes:
        # The logistic function is the softmax of 0 and the logit.
        scales = [model.scale] * model.n_outputs if model.n_outputs > 1 else [0, model.scale]
        logits = graph.apply("Mul", scores, graph.constant(scales))
        probabilities = graph.apply("Softmax", logits, axis=1)
        graph.output("probabilities", probabilities, np.float64, len(model.classes))
    else:
        graph.output("value", _amounts(graph, scorer, scores, names), np.float64)
    if labelled:
        _add_label(graph, scorer, scores, condensed.unit)

    about: dict[str, object] = {"inputs": names, "feature_types": types, "classes": model.classes}
    about |= model.model_dump(include={"threshold", "exposure"})
    as_json = {key: json.dumps(value, ensure_ascii=False) for key, value in about.items()}
    return graph.serialize(model.name or model.id, {"model_id": model.id, **as_json})


def _input_names(model: Model, outputs: list[str]) -> dict[str, str]:
    """Each column's own name, unless it is an output's, is empty, or would end at a NUL."""
    names, taken = {}, {"", *outputs, *model.inputs}
    for column in model.inputs:
        name = column.replace("\0", "_")
        if name != column or name in ("", *outputs):
            while name in taken:
                name += "_input"
            taken.add(name)
        names[column] = name
    return names


def _scores(graph: Graph, condensed: Condensed, names: dict[str, str]) -> str:
    """With the shape (rows, outputs)."""
    lookups, unit, n_outputs = condensed.lookups, condensed.unit, len(condensed.baseline)
    size = max(1, _STACK_CELLS // n_outputs)
    rows = graph.apply("Shape", next(iter(names.values())))
    shape = graph.apply("Concat", rows, graph.constant([n_outputs], np.int64), axis=0)
    scores = graph.apply("Expand", graph.constant([condensed.baseline * unit]), shape)

    def add(scores: str, tables: list[Ints], positions: str) -> str:
        found = graph.gather([table * unit for table in tables], positions)
        return graph.apply("Add", scores, graph.sum_stack(found))

    # Categorical lookups stack together, as do others whose searches take equally many steps.
    alike = defaultdict(list)
    for j, lookup in enumerate(lookups):
        alike[bool(lookup.axis.categories), len(lookup.strides)].append(j)
    cases: list[str] = []
    order: list[int] = []
    for stack in (stack for group in alike.values() for stack in _stacks(group, size)):
        cases.append(_cases(graph, [lookups[j] for j in stack], names))
        scores = add(scores, [lookups[j].table for j in stack], cases[-1])
        order += stack

    row_of = np.argsort(order)
    all_cases = graph.apply("Concat", *cases, axis=0) if condensed.pairs else ""
    for pairs in _stacks(condensed.pairs, size):
        offsets = []
        for side in (0, 1):
            own = graph.constant([row_of[pair.lookups[side]] for pair in pairs], np.int64)
            found = graph.apply("Gather", all_cases, own)
            offsets.append(graph.gather([pair.offsets[side] for pair in pairs], found))
        scores = add(scores, [pair.table for pair in pairs], graph.apply("Add", *offsets))
    return scores


def _stacks(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _cases(graph: Graph, stack: list[Lookup], names: dict[str, str]) -> str:
    """With the shape (lookups, rows)."""
    inputs = [(lookup, names[lookup.axis.feature.name]) for lookup in stack]
    if stack[0].axis.categories:
        return graph.stack([_encode(graph, *pair) for pair in inputs])
    return _search(graph, stack, graph.stack([_phase(graph, *pair) for pair in inputs]))


def _encode(graph: Graph, lookup: Lookup, texts: str) -> str:
    cases = {"": 0} | lookup.cases
    return graph.apply(
        "LabelEncoder",
        texts,
        domain=ML,
        keys_strings=list(cases),
        values_int64s=list(cases.values()),
        default_int64=0,
    )


def _phase(graph: Graph, lookup: Lookup, values: str) -> str:
    """In doubles, which keep NaN, and hold these whole numbers exactly."""
    for operator, number in PHASE_STEPS[lookup.axis.part] if lookup.axis.part else ():
        operand = graph.constant(number)
        if operator == "%":
            values = graph.apply("Mod", values, operand, fmod=1)
        elif operator == "/":
            # Older runtimes have no Floor for doubles.
            rest = graph.apply("Mod", values, operand, fmod=1)
            values = graph.apply("Div", graph.apply("Sub", values, rest), operand)
        else:
            values = graph.apply("Add" if operator == "+" else "Mul", values, operand)
    return values


def _search(graph: Graph, stack: list[Lookup], values: str) -> str:
    """The cases of `values` (lookups, rows): each step of a binary search gives one more bit."""
    edges = np.full((len(stack), sum(stack[0].strides)), np.inf)
    for row, lookup in zip(edges, stack, strict=True):
        row[: len(lookup.edges)] = lookup.edges
    cases = ""
    for stride in stack[0].strides:
        probes = graph.constant(edges[:, stride - 1 :: 2 * stride])
        if cases:
            probes = graph.apply("GatherElements", probes, cases, axis=1)
        above = graph.apply("Cast", graph.apply("Greater", values, probes), to=TensorProto.INT64)
        cases = graph.apply("Add", graph.apply("Add", cases, cases), above) if cases else above
    missing = graph.constant([[lookup.missing] for lookup in stack], np.int64)
    # Only NaN differs from itself.
    return graph.apply("Where", graph.apply("Equal", values, values), cases, missing)


def _amounts(graph: Graph, scorer: Scorer, scores: str, names: dict[str, str]) -> str:
    amounts = graph.only_column(scores)
    if isinstance(scorer.loss.link, Log):
        bounds = map(graph.constant, (-MAX_LOG_AMOUNT, MAX_LOG_AMOUNT))
        amounts = graph.apply("Exp", graph.apply("Clip", amounts, *bounds))
    elif scorer.model.non_negative:
        amounts = graph.apply("Max", amounts, graph.constant(0))
    exposure = scorer.model.exposure
    return amounts if exposure is None else graph.apply("Mul", amounts, names[exposure])


def _add_label(graph: Graph, scorer: Scorer, scores: str, unit: float) -> None:
    classes = scorer.model.classes or []
    kind = label_type(classes)
    least = graph.constant(least_positive_score(scorer, unit))
    negative = graph.apply("Less", graph.only_column(scores), least)
    labels = [label_text(label) if kind is str else label for label in reversed(classes)]
    position = graph.apply("Cast", negative, to=TensorProto.INT64)
    label = graph.apply("Gather", graph.constant(labels, _LABEL_TYPES[kind]), position)
    graph.output("label", label, _LABEL_TYPES[kind])
