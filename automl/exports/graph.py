"""An ONNX graph as it is being written."""

import contextlib
import hashlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from automl.fitting.state import shortest

OPSET, IR_VERSION = 18, 8


def element_type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def value_info(name: str, dtype: Any, shape: Sequence[int | str] | None = None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, element_type(dtype), shape)


class Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[onnx.TensorProto] = []
        self._current, self._numbers = self.nodes, itertools.count()
        self._constants: dict[bytes, str] = {}

    def new_name(self) -> str:
        return f"v{next(self._numbers)}"

    def add(self, operator: str, inputs: Sequence[str], outputs: int = 1, **attributes: Any) -> list[str]:
        names = [self.new_name() for _ in range(outputs)]
        self._current.append(helper.make_node(operator, inputs, names, **attributes))
        return names

    def constant(self, array: np.ndarray) -> str:
        """Equal arrays are stored once, and a large one in the shortest type that loses nothing."""
        content = repr(array.tolist()).encode() if array.dtype.hasobject else array.tobytes()
        key = hashlib.sha256(repr((array.dtype, array.shape)).encode() + content).digest()
        if key not in self._constants:
            if short := shortest(array):
                with self.writing_to(self.nodes):
                    wide = self.add("Cast", [self.constant(short[0])], to=element_type(float))
                    self._constants[key] = self.add("Mul", [*wide, self.constant(np.array(short[1]))])[0]
            else:
                self._constants[key] = self.new_name()
                self.initializers.append(numpy_helper.from_array(array, self._constants[key]))
        return self._constants[key]

    @contextlib.contextmanager
    def writing_to(self, nodes: list[onnx.NodeProto]) -> Iterator[None]:
        """Put new nodes into the body of a loop, or back into the main graph."""
        outer, self._current = self._current, nodes
        try:
            yield
        finally:
            self._current = outer

    def inline(self, model: onnx.ModelProto, source: str) -> str:
        """Add a model of one input and one output, and return the name of that."""
        own = onnx.compose.add_prefix_graph(model.graph, f"{self.new_name()}_")
        self.initializers += own.initializer
        self._current += [helper.make_node("Identity", [source], [own.input[0].name]), *own.node]
        return own.output[0].name

    def as_model(
        self, inputs: Sequence[onnx.ValueInfoProto], outputs: Sequence[tuple[str, onnx.ValueInfoProto]]
    ) -> onnx.ModelProto:
        """`outputs` has each value's name here, with what the model is to call it."""
        renamed = [helper.make_node("Identity", [name], [info.name]) for name, info in outputs]
        graph = helper.make_graph(
            [*self.nodes, *renamed], "calibration", inputs, [info for _, info in outputs], self.initializers
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
