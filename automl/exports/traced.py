"""A stand-in for an array, which writes down as ONNX whatever NumPy is asked to do with it.

So a plugin's prediction is written once, in NumPy. Each stand-in carries a small real example through the same
operations, which settles shapes and types. Only the number of rows is left open.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partialmethod
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from onnx import ModelProto, helper, numpy_helper

from automl.exports.graph import OPSET, Graph, element_type, value_info
from automl.fitting.arrays import Step, scan

RULES: dict[Any, Callable[..., Any]] = {}
"""How each NumPy function is written. `automl.exports.rules` fills this."""

_FAR = 2**62


class Untraceable(TypeError):
    """The code does something that no fixed graph can."""


def example_of(value: Any) -> Any:
    return value.example if isinstance(value, Traced) else value


def node(operator: str, example: Any, *inputs: Any, **attributes: Any) -> "Traced":
    """Add an operation on stand-ins and constants, whose result is like `example`."""
    graph = next(own.graph for own in inputs if isinstance(own, Traced))
    names = [own.name if isinstance(own, Traced) else graph.constant(np.asarray(own)) for own in inputs]
    return Traced(graph, graph.add(operator, names, **attributes)[0], np.asarray(example))


def as_type(value: Any, dtype: Any) -> Any:
    return value.astype(dtype) if isinstance(value, Traced) else np.asarray(value, dtype=dtype)


def gather(source: Any, places: Any, axis: int) -> "Traced":
    example = np.take(np.asarray(example_of(source)), example_of(places), axis)
    return node("Gather", example, source, as_type(places, np.int64), axis=axis)


def _by_rule(function: Any, *arguments: Any, **options: Any) -> Any:
    if function not in RULES:
        raise Untraceable(f"numpy's {function.__name__} has no rule for ONNX")
    return RULES[function](*arguments, **options)


class Constant(np.ndarray):
    """A fitted array, which a stand-in may index."""

    def __getitem__(self, key: Any) -> Any:
        return gather(self, key, axis=0) if isinstance(key, Traced) else super().__getitem__(key)


class Traced(NDArrayOperatorsMixin):
    """An operation in place changes this stand-in alone, and none that was sliced from it."""

    def __init__(self, graph: Graph, name: str, example: np.ndarray) -> None:
        self.graph, self.name, self.example = graph, name, example

    @property
    def shape(self) -> tuple[int, ...]:
        return self.example.shape

    @property
    def ndim(self) -> int:
        return self.example.ndim

    @property
    def dtype(self) -> np.dtype:
        return self.example.dtype

    @property
    def T(self) -> "Traced":
        return np.transpose(self)

    @property
    def mT(self) -> "Traced":
        return np.transpose(self, [*range(self.ndim - 2), self.ndim - 1, self.ndim - 2])

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise Untraceable("it needs the number of rows, or the values themselves")

    __len__ = __bool__ = __iter__ = __array__ = __index__ = __float__ = _refuse

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None, **options: Any) -> Any:
        result = _by_rule(ufunc if method == "__call__" else getattr(ufunc, method), *inputs, **options)
        if out is None:
            return result
        if not isinstance(out[0], Traced):
            raise Untraceable("it writes into an array of a fixed size")
        return out[0]._become(result)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        return _by_rule(function, *arguments, **options)

    def _method(self, function: Any, *arguments: Any, **options: Any) -> Any:
        return _by_rule(function, self, *arguments, **options)

    sum, mean = partialmethod(_method, np.sum), partialmethod(_method, np.mean)
    max, min = partialmethod(_method, np.max), partialmethod(_method, np.min)
    std, var = partialmethod(_method, np.std), partialmethod(_method, np.var)
    argmax, argmin = partialmethod(_method, np.argmax), partialmethod(_method, np.argmin)
    clip, copy = partialmethod(_method, np.clip), partialmethod(_method, np.copy)

    def astype(self, dtype: Any, copy: bool = True) -> "Traced":
        if np.dtype(dtype) == self.dtype:
            return Traced(self.graph, self.name, self.example)
        return node("Cast", self.example.astype(dtype), self, to=element_type(dtype))

    def _become(self, other: "Traced") -> "Traced":
        other = other.astype(self.dtype)
        self.name, self.example = other.name, other.example
        return self

    def _by_axis(self, key: Any) -> Iterator[tuple[int, Any]]:
        """Yield each part of an index that is not `:`, with the axis that it is for."""
        parts = list(key) if isinstance(key, tuple) else [key]
        skipped, axis = self.ndim - len([part for part in parts if part is not None and part is not Ellipsis]), 0
        for part in parts:
            if part is not Ellipsis and not (isinstance(part, slice) and part == slice(None)):
                yield axis, part
            axis += skipped if part is Ellipsis else part is not None

    def __getitem__(self, key: Any) -> "Traced":
        result = self.copy()
        # From the last axis to the first, so that the earlier ones keep their numbers.
        for axis, part in reversed(list(self._by_axis(key))):
            if part is None:
                result = node("Unsqueeze", np.expand_dims(result.example, axis), result, [axis])
            elif isinstance(part, slice):
                step = part.step or 1
                start, stop = (0, _FAR) if step > 0 else (-1, -_FAR)
                ends = [start if part.start is None else part.start], [stop if part.stop is None else part.stop]
                example = result.example[(*[slice(None)] * axis, part)]
                result = node("Slice", example, result, *ends, [axis], [step])
            elif isinstance(part, Traced) and part.dtype == bool:
                raise Untraceable("it picks rows by their values")
            else:
                result = gather(result, part if isinstance(part, Traced) else np.arange(self.shape[axis])[part], axis)
        return result

    def __setitem__(self, key: Any, value: Any) -> None:
        """The new values are put after the old along the one axis that is indexed, and picked from there."""
        old, parts = self[key], list(self._by_axis(key))
        if len(parts) > 1:
            raise Untraceable("it assigns along several axes at once")
        new = node(
            "Expand",
            np.broadcast_to(example_of(value), old.shape).astype(self.dtype),
            as_type(value, self.dtype),
            old._shape(),
        )
        if parts:
            ((axis, part),) = parts
            picks = np.arange(self.shape[axis])
            new = new if np.ndim(picks[part]) else new[(*[slice(None)] * axis, None)]
            picks[part] = len(picks) + np.arange(new.shape[axis]).reshape(np.shape(picks[part]))
            new = gather(np.concatenate([self, new], axis=axis), picks, axis)
        self._become(new)

    def _shape(self) -> "Traced":
        return node("Shape", self.shape, self)

    def zeros(self, shape: Sequence[int]) -> "Traced":
        whole = np.concatenate([self._shape()[:1], np.array(shape, dtype=np.int64)])
        return node(
            "ConstantOfShape", np.zeros((self.shape[0], *shape)), whole, value=numpy_helper.from_array(np.zeros(1))
        )

    def scan(self, step: Step, carried: Sequence["Traced"], sequences: Sequence[Any]) -> list["Traced"]:
        graph, nodes = self.graph, list[Any]()
        examples = [*(own.example for own in carried), *(np.asarray(example_of(own)[0]) for own in sequences)]
        inputs = [Traced(graph, graph.new_name(), example) for example in examples]
        declared = [value_info(own.name, own.dtype) for own in inputs]
        with graph.writing_to(nodes):
            kept, given = step(inputs[: len(carried)], *inputs[len(carried) :])
            outputs = [node("Identity", own.example, own) for own in (*kept, *given)]
        body = helper.make_graph(
            nodes, graph.new_name(), declared, [value_info(own.name, own.dtype) for own in outputs]
        )
        names = [own.name if isinstance(own, Traced) else graph.constant(own) for own in (*carried, *sequences)]
        results = graph.add("Scan", names, len(outputs), body=body, num_scan_inputs=len(sequences))[len(carried) :]
        stacked = scan(step, examples[: len(carried)], *map(example_of, sequences))
        return [Traced(graph, name, example) for name, example in zip(results, stacked, strict=True)]

    def through(self, exported: Callable[[np.ndarray, int], tuple[ModelProto, np.ndarray]]) -> "Traced":
        """Pass through a graph that another library writes. `exported` takes an example and the operator set."""
        model, example = exported(self.example, OPSET)
        return Traced(self.graph, self.graph.inline(model, self.name), example)
