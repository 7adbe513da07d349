"""Collects the nodes and constants of an ONNX graph, and writes the file."""

from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

ML = "ai.onnx.ml"
# Old versions, so that old runtimes can load the file.
_OPSETS, _IR_VERSION = {"": 13, ML: 2}, 7


class Graph:
    """`inputs` has each one's NumPy type, `object` for text. Methods take and give tensors' names,
    and make up names that no input has."""

    def __init__(self, inputs: dict[str, type]) -> None:
        self._inputs, self._count = inputs, 0
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._outputs: list[ValueInfoProto] = []
        self._first_axis = self.constant([0], np.int64)

    def constant(self, value: ArrayLike, dtype: type = np.float64) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(value, dtype), self._fresh()))
        return self._constants[-1].name

    def apply(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = self._fresh()
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def stack(self, vectors: list[str]) -> str:
        rows = [self.apply("Unsqueeze", vector, self._first_axis) for vector in vectors]
        return self.apply("Concat", *rows, axis=0)

    def sum_stack(self, stack: str) -> str:
        return self.apply("ReduceSum", stack, self._first_axis, keepdims=0)

    def only_column(self, matrix: str) -> str:
        return self.apply("Squeeze", matrix, self.constant([1], np.int64))

    def gather(self, tables: list[NDArray[Any]], positions: str) -> str:
        """Each table's entries at its own row of `positions`, which is (tables, rows)."""
        starts = np.cumsum([0, *map(len, tables[:-1])])
        positions = self.apply("Add", positions, self.constant(starts[:, None], np.int64))
        joined = np.concatenate(tables)
        return self.apply("Gather", self.constant(joined, joined.dtype.type), positions)

    def output(self, name: str, tensor: str, dtype: type, *more_dimensions: int) -> None:
        self._nodes.append(helper.make_node("Identity", [tensor], [name]))
        self._outputs.append(_declared(name, dtype, *more_dimensions))

    def serialize(self, title: str, metadata: dict[str, str]) -> bytes:
        inputs = [_declared(name, dtype) for name, dtype in self._inputs.items()]
        proto = helper.make_model(
            helper.make_graph(self._nodes, title, inputs, self._outputs, self._constants),
            opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
            ir_version=_IR_VERSION,
            producer_name="stumpboost",
            producer_version=version("stumpboost"),
        )
        helper.set_model_props(proto, metadata)
        data: bytes = proto.SerializeToString()
        return data

    def _fresh(self) -> str:
        self._count += 1
        name = f"_{self._count}"
        return self._fresh() if name in self._inputs else name


def _declared(name: str, dtype: type, *more_dimensions: int) -> ValueInfoProto:
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, kind, ["N", *more_dimensions])
