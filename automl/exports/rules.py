"""How NumPy's functions are written in ONNX. Importing this fills `RULES`."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from automl.exports.traced import RULES, Traced, as_type, example_of, gather, node

_OPERATORS = {
    np.add: "Add", np.subtract: "Sub", np.multiply: "Mul", np.divide: "Div", np.power: "Pow", np.matmul: "MatMul",
    np.maximum: "Max", np.minimum: "Min", np.negative: "Neg", np.absolute: "Abs", np.sign: "Sign", np.sqrt: "Sqrt",
    np.exp: "Exp", np.log: "Log", np.tanh: "Tanh", np.equal: "Equal", np.greater: "Greater", np.less: "Less",
    np.greater_equal: "GreaterOrEqual", np.less_equal: "LessOrEqual",
    np.bitwise_and: "And", np.bitwise_or: "Or", np.invert: "Not",
}  # fmt: skip
_REDUCTIONS = {np.sum: "ReduceSum", np.mean: "ReduceMean", np.max: "ReduceMax", np.min: "ReduceMin"}


def _rule[Rule: Callable[..., Any]](*functions: Any) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(functions, rule))
        return rule

    return register


def _common_type(*values: Any) -> np.dtype:
    return np.result_type(*map(example_of, values))


def _elementwise(ufunc: Any, *inputs: Any) -> Traced:
    """ONNX converts no type by itself."""
    example = ufunc(*map(example_of, inputs))
    dtype = _common_type(*inputs) if example.dtype == bool else example.dtype
    operator = "Sum" if ufunc is np.add and any(map(_is_tiny, inputs)) else _OPERATORS[ufunc]
    return node(operator, example, *(as_type(own, dtype) for own in inputs))


def _is_tiny(value: Any) -> bool:
    """ONNX Runtime drops an Add of a number that is 0 in single precision. Such numbers guard against 0 / 0."""
    return not isinstance(value, Traced) and np.size(value) == 1 and 0 < abs(value) < np.finfo(np.float32).tiny


def _reduced(function: Any, x: Traced, axis: Any = None, keepdims: bool = False) -> Traced:
    example = function(x.example, axis=axis, keepdims=keepdims)
    axes = normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)
    return node(_REDUCTIONS[function], example, x.astype(example.dtype), axes, keepdims=int(keepdims))


def _place_of(function: Any, operator: str, x: Traced, axis: int, keepdims: bool = False) -> Traced:
    return node(operator, function(x.example, axis=axis, keepdims=keepdims), x, axis=axis, keepdims=int(keepdims))


RULES.update({ufunc: partial(_elementwise, ufunc) for ufunc in _OPERATORS})
RULES.update({function: partial(_reduced, function) for function in _REDUCTIONS})
RULES.update(
    {
        np.argmax: partial(_place_of, np.argmax, "ArgMax"),
        np.argmin: partial(_place_of, np.argmin, "ArgMin"),
        np.power: lambda x, power: x * x if np.isscalar(power) and power == 2 else _elementwise(np.power, x, power),
        np.not_equal: lambda a, b: ~np.equal(a, b),
        np.square: lambda x: x * x,
        np.log10: lambda x: np.log(x) / np.log(10),
        np.log1p: lambda x: np.log(1 + x),
        np.hypot: lambda a, b: np.sqrt(a * a + b * b),
        np.vecdot: lambda a, b: (a * b).sum(axis=-1),
        np.dot: np.matmul,
        np.clip: lambda x, low, high: np.minimum(np.maximum(x, low), high),
        np.copy: lambda x, **_: x.astype(x.dtype),
        np.ptp: lambda x, **along: x.max(**along) - x.min(**along),
        np.std: lambda x, **along: np.sqrt(x.var(**along)),
        np.var: lambda x, axis, **rest: ((x - x.mean(axis=axis, keepdims=True)) ** 2).mean(axis=axis, **rest),
        np.linalg.norm: lambda x, **along: np.sqrt((x * x).sum(**along)),
        np.hstack: lambda parts: np.concatenate(parts, axis=min(1, parts[0].ndim - 1)),
        np.column_stack: lambda parts: np.hstack([part[:, None] if part.ndim == 1 else part for part in parts]),
        np.hsplit: lambda x, cuts: np.split(x, cuts, axis=1),
        np.partition: lambda x, _, axis=-1: np.sort(x, axis=axis),
        np.argpartition: lambda x, _, axis=-1: np.argsort(x, axis=axis),
        np.sort: lambda x, axis=-1: np.take_along_axis(x, np.argsort(x, axis=axis), axis=axis),
    }
)


@_rule(np.where)
def _where(condition: Any, a: Any, b: Any) -> Traced:
    example = np.where(*map(example_of, (condition, a, b)))
    return node("Where", example, as_type(condition, bool), as_type(a, example.dtype), as_type(b, example.dtype))


@_rule(np.transpose)
def _transpose(x: Traced, axes: Sequence[int] | None = None) -> Traced:
    axes = list(axes or reversed(range(x.ndim)))
    return node("Transpose", x.example.transpose(axes), x, perm=axes)


@_rule(np.concatenate)
def _concatenate(parts: Sequence[Any], axis: int = 0) -> Traced:
    example = np.concatenate([example_of(part) for part in parts], axis=axis)
    return node("Concat", example, *(as_type(part, example.dtype) for part in parts if part.shape[axis]), axis=axis)


@_rule(np.split)
def _split(x: Traced, cuts: Any, axis: int) -> list[Traced]:
    ends = np.cumsum([0, *(part.shape[axis] for part in np.split(x.example, cuts, axis=axis))]).tolist()
    return [x[(*[slice(None)] * axis, slice(start, end))] for start, end in pairwise(ends)]


@_rule(np.diff)
def _diff(x: Traced, axis: int = -1) -> Traced:
    before = [slice(None)] * (axis % x.ndim)
    return x[(*before, slice(1, None))] - x[(*before, slice(-1))]


@_rule(np.cumsum)
def _cumsum(x: Traced, axis: int) -> Traced:
    return node("CumSum", np.cumsum(x.example, axis=axis), x, axis)


@_rule(np.add.reduceat)
def _sums_of_stretches(x: Traced, starts: np.ndarray, axis: int) -> Traced:
    if (x.ndim, axis) != (2, 1):
        raise NotImplementedError("reduceat is written for the channels of a matrix alone")
    sums: Any = np.cumsum(np.hstack([0 * x[:, :1], x]), axis=1)
    return sums[:, np.append(starts[1:], x.shape[1])] - sums[:, starts]


@_rule(np.argsort)
def _argsort(x: Traced, axis: int = -1, kind: str | None = None) -> Traced:
    count = x.graph.constant(np.array([x.shape[axis]]))
    _, places = x.graph.add("TopK", [x.name, count], outputs=2, axis=axis, largest=0)
    return Traced(x.graph, places, np.argsort(x.example, axis=axis))


@_rule(np.median)
def _median(x: Any, axis: int, keepdims: bool = False) -> Traced:
    middle = [(x.shape[axis] - 1) // 2, x.shape[axis] // 2]
    return gather(np.sort(x, axis=axis), middle, axis).mean(axis=axis, keepdims=keepdims)


@_rule(np.take_along_axis)
def _take_along_axis(x: Any, places: Any, axis: int) -> Traced:
    example = np.take_along_axis(example_of(x), example_of(places), axis=axis)
    return node("GatherElements", example, x, as_type(places, np.int64), axis=axis)


@_rule(np.interp)
def _interp(x: Traced, knots: np.ndarray, values: np.ndarray) -> Traced:
    """A sum of ramps. Between two equal knots, the ramp is a step."""
    widths, past = np.diff(knots), x[..., None] - knots[:-1]
    ramps = np.where(widths > 0, np.clip(past / np.where(widths > 0, widths, 1), 0, 1), past >= 0)
    return values[0] + ramps @ np.diff(values)


class _Complex(NamedTuple):
    real: Traced
    imag: Traced


@_rule(np.fft.rfft)
def _rfft(x: Traced) -> _Complex:
    waves = np.fft.rfft(x.example)
    pairs = node("DFT", np.stack([waves.real, waves.imag], axis=-1), x[..., None], axis=x.ndim - 1, onesided=1)
    return _Complex(pairs[..., 0], pairs[..., 1])
