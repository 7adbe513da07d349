"""A model as an ONNX graph.

The tree operators that most runtimes have give float32, so the graph searches and sums the lookup
tables with plain operators on doubles. Features go through them in stacks, which keeps the graph
of a wide model small and quick to load.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

from core.errors import InvalidInputError
from core.model.document import Model
from core.model.scorer import Scorer
from service.exports.lookups import Lookup, condense

_ML = "ai.onnx.ml"
# Old versions, so that old runtimes can load the file.
_OPSETS, _IR_VERSION = {"": 13, _ML: 2}, 7
# Features times outputs in one stack, which bounds the memory that a row needs.
_STACK_CELLS = 64
# Protocol Buffers end at 2 GiB; half is left for edges and categories.
_MAX_TABLE_BYTES = 1 << 30


class _Graph:
    """Collects nodes and constants under names that no input has."""

    def __init__(self, taken: set[str]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._taken, self._count = taken, 0
        self.first_axis = self.constant([0], np.int64)

    def constant(self, value: ArrayLike, dtype: type = np.float64) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), self._fresh()))
        return self.constants[-1].name

    def apply(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or self._fresh()
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def stack(self, vectors: list[str]) -> str:
        rows = [self.apply("Unsqueeze", vector, self.first_axis) for vector in vectors]
        return self.apply("Concat", *rows, axis=0)

    def _fresh(self) -> str:
        self._count += 1
        name = f"_{self._count}"
        return self._fresh() if name in self._taken else name


def write_onnx(scorer: Scorer) -> bytes:
    model = scorer.model
    intercept, lookups = condense(scorer)
    if sum(lookup.values.nbytes for lookup in lookups) > _MAX_TABLE_BYTES:
        raise InvalidInputError("This model's tables are too large for one ONNX file.")
    output = "probabilities" if model.classes else "value"
    names = _input_names(model, output)
    graph = _Graph(set(names.values()))

    rows = graph.apply("Shape", names[model.features[0]])
    shape = graph.apply("Concat", rows, graph.constant([model.n_outputs], np.int64), axis=0)
    scores = graph.apply("Expand", graph.constant([intercept]), shape)
    for stack in _stacks(lookups, max(1, _STACK_CELLS // model.n_outputs)):
        inputs = [names[lookup.feature.name] for lookup in stack]
        scores = graph.apply("Add", scores, _contributions(graph, stack, inputs))
    if model.classes:
        # The logistic function is the softmax of 0 and the logit.
        scales = [model.scale] * model.n_outputs if model.n_outputs > 1 else [0, model.scale]
        logits = graph.apply("Mul", scores, graph.constant(scales))
        graph.apply("Softmax", logits, axis=1, output=output)
    else:
        graph.apply("Squeeze", scores, graph.constant([1], np.int64), output=output)
    return _serialize(model, graph, names, output)


def _input_names(model: Model, output: str) -> dict[str, str]:
    """Each feature's own name, unless it is the output's, is empty, or would end at a NUL."""
    names, taken = {}, {"", output, *model.features}
    for feature in model.features:
        name = feature.replace("\0", "_")
        if name != feature or name in ("", output):
            while name in taken:
                name += "_input"
            taken.add(name)
        names[feature] = name
    return names


def _stacks(lookups: list[Lookup], size: int) -> Iterator[list[Lookup]]:
    """Groups of categorical features, or of others whose searches take equally many steps."""
    alike = defaultdict(list)
    for lookup in lookups:
        alike[lookup.feature.type == "category", len(lookup.edges).bit_length()].append(lookup)
    for group in alike.values():
        yield from (group[start : start + size] for start in range(0, len(group), size))


def _contributions(graph: _Graph, stack: list[Lookup], inputs: list[str]) -> str:
    """What these features add together, with the shape (rows, outputs)."""
    if stack[0].feature.type == "category":
        slots = graph.stack([_encode(graph, *pair) for pair in zip(stack, inputs, strict=True)])
    else:
        slots = _search(graph, stack, graph.stack(inputs))
    starts = np.cumsum([0, *(len(lookup.values) for lookup in stack[:-1])])
    slots = graph.apply("Add", slots, graph.constant(starts[:, None], np.int64))
    table = graph.constant(np.vstack([lookup.values for lookup in stack]))
    found = graph.apply("Gather", table, slots)
    return graph.apply("ReduceSum", found, graph.first_axis, keepdims=0)


def _encode(graph: _Graph, lookup: Lookup, texts: str) -> str:
    slots = {"": 0} | lookup.slots
    return graph.apply(
        "LabelEncoder",
        texts,
        domain=_ML,
        keys_strings=list(slots),
        values_int64s=list(slots.values()),
        default_int64=0,
    )


def _search(graph: _Graph, stack: list[Lookup], values: str) -> str:
    """The slots of `values` (features, rows): each step of a binary search gives one more bit."""
    depth = max(1, len(stack[0].edges).bit_length())
    edges = np.full((len(stack), 2**depth - 1), np.inf)
    for row, lookup in zip(edges, stack, strict=True):
        row[: len(lookup.edges)] = lookup.edges
    slots = ""
    for stride in (1 << bit for bit in reversed(range(depth))):
        probes = graph.constant(edges[:, stride - 1 :: 2 * stride])
        if slots:
            probes = graph.apply("GatherElements", probes, slots, axis=1)
        above = graph.apply("Cast", graph.apply("Greater", values, probes), to=TensorProto.INT64)
        slots = graph.apply("Add", graph.apply("Add", slots, slots), above) if slots else above
    missing = graph.constant([[lookup.missing] for lookup in stack], np.int64)
    # Only NaN differs from itself.
    return graph.apply("Where", graph.apply("Equal", values, values), slots, missing)


def _serialize(model: Model, graph: _Graph, names: dict[str, str], output: str) -> bytes:
    inputs = [
        helper.make_tensor_value_info(
            names[name], TensorProto.STRING if kind == "category" else TensorProto.DOUBLE, ["N"]
        )
        for name, kind in ((column.name, column.type) for column in model.columns)
    ]
    shape: list[str | int] = ["N", len(model.classes)] if model.classes else ["N"]
    outputs = [helper.make_tensor_value_info(output, TensorProto.DOUBLE, shape)]
    opsets = [helper.make_opsetid(domain, number) for domain, number in _OPSETS.items()]
    proto = helper.make_model(
        helper.make_graph(graph.nodes, model.name or model.id, inputs, outputs, graph.constants),
        opset_imports=opsets,
        ir_version=_IR_VERSION,
        producer_name="stumpboost",
        producer_version=version("stumpboost"),
    )
    about = {"inputs": names, "feature_types": model.feature_types, "classes": model.classes}
    as_json = {key: json.dumps(value, ensure_ascii=False) for key, value in about.items()}
    helper.set_model_props(proto, {"model_id": model.id, **as_json})
    data: bytes = proto.SerializeToString()
    return data
