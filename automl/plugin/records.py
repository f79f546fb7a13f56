"""The records that plugins register. docs/plugins.md describes every field."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Final, Literal, Protocol

import numpy as np

from automl.data.cube import Cube
from automl.data.layout import Layout
from automl.data.table import ReadOptions, Table
from automl.space.nodes import Candidate, Parameter, Problem
from automl.space.walk import Proposal

State = dict[str, Any]
"""What fitting learned: nested dicts and lists of arrays, numbers and text. Keys that start with _ are not saved."""

WAIT: Final = "wait"


@dataclass(frozen=True)
class Sweep:
    """Held-out outputs for every setting that one trial tried."""

    settings: list[dict[str, Any]]
    outputs: np.ndarray
    """Shape (settings, held-out rows of all folds in order, outputs)."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Explanation:
    """What a model can show of its inside. Give the fields that it has; each adds to the report."""

    linear: np.ndarray | None = None
    """Shape (rows, outputs). With `nonlinear`, it sums to the outputs, before any class head."""
    nonlinear: np.ndarray | None = None
    linear_slot: State | None = None
    """The fitted slot that gives `linear`."""
    cluster: np.ndarray | None = None
    """Each row's cluster, counted from 0."""
    locals: Sequence[State | None] = ()
    """Each cluster's fitted slot."""
    scores: np.ndarray | None = None
    """Shape (rows, components)."""
    loadings: np.ndarray | None = None
    """Shape (channels, components)."""
    explained: np.ndarray | None = None
    """The targets' sum of squares that each component explains."""
    coefficients: np.ndarray | None = None
    """Shape (channels, outputs)."""
    vip: np.ndarray | None = None
    """Shape (channels,), for the first target or for all classes."""
    importance: np.ndarray | None = None
    """Shape (channels,), by the `method` that is named."""
    method: str = ""


@dataclass(frozen=True)
class PluginRecord:
    kind: ClassVar[str]
    name: str
    summary: str
    _: KW_ONLY
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    version: int = 1
    """The version of the saved state. A model saved by a later version is refused."""
    applies: Callable[[Problem], bool] | None = None
    """Whether it can be used on data of this size and kind."""

    def suits(self, problem: Problem, form: str) -> bool:
        return self.applies is None or self.applies(problem)

    def gives(self, form: str) -> str:
        return form


@dataclass(frozen=True, kw_only=True)
class Reader(PluginRecord):
    kind = "reader"
    suffixes: Sequence[str]
    """Regular expressions for the end of a file's name, in lower case and without the dot."""
    read: Callable[[Path, ReadOptions], list[Table]]
    recognises: Callable[[bytes], bool] | None = None
    """For an ending that other formats use too: whether a file that starts with these 8 kB is of this one."""
    open_image: Callable[[Path], Cube | None] | None = None
    """For a format of images: open one without reading its pixels. It is asked of any file; others give None."""


@dataclass(frozen=True, kw_only=True)
class Transform(PluginRecord):
    kind = "transform"
    apply: Callable[[State, np.ndarray], np.ndarray]
    """Transforms each row by itself."""
    fit: Callable[..., State] | None = None
    """`fit(x, layout, **parameters)`. Without it, the state is the parameters."""
    learns: bool = True
    """False if `fit` reads only the layout, so that all folds can share the result."""
    needs_order: bool = False
    needs_targets: bool = False
    """True if `fit` also takes `y`: the rows' targets, or a 0/1 column per class."""
    layout: Callable[[State, Layout], Layout] | None = None
    """The layout after the transform, if it changes."""
    settle: Callable[..., dict[str, Any]] | None = None
    """`settle(problem, **parameters)`: values that depend on the data's size, written out."""
    seconds_per_value: float | Callable[..., float] = 1e-8
    """A guess at the time of `apply`, or `seconds_per_value(channels, **parameters)`."""
    transpose: Callable[[State, np.ndarray, int], np.ndarray] | None = None
    """If `apply` is x @ A + b: `transpose(state, matrix, channels)` gives A @ matrix, to fold the step into a model."""
    formula: Callable[[State], tuple[str, dict[str, np.ndarray]]] | None = None
    """For exported coefficients: the step in words, and the vectors, of a value per channel, that the words name."""
    rows_at_once: int = 0
    """How many rows `apply` needs at a time to be quick, if that is many."""

    def suits(self, problem: Problem, form: str) -> bool:
        return super().suits(problem, form) and (form == "sequence" or not self.needs_order)


@dataclass(frozen=True, kw_only=True)
class Model(PluginRecord):
    predict: Callable[[State, np.ndarray], np.ndarray]
    """Shape (rows, outputs). For classes, scores that are higher for likelier classes."""
    fit: Callable[..., State] | None = None
    """`fit(training, **parameters)`."""
    fit_many: Callable[..., list[State]] | None = None
    """`fit_many(trainings, **parameters)`, in place of `fit`, to fit several at once."""
    sweep: Callable[..., Sweep] | None = None
    """`sweep(folds, **parameters)` tries all values of the `Swept` parameters that are "auto"."""
    cost: Callable[..., float] | None = None
    """`cost(problem, **parameters)`: rough seconds per fold on one core."""
    settle: Callable[..., dict[str, Any]] | None = None
    explain: Callable[[State, np.ndarray], Explanation | dict[str, Any]] | None = None
    """For the report and for `predict --explain`. A dict stands for the record with those fields."""
    predict_cost: Callable[..., float] | None = None
    """`predict_cost(problem, **parameters)`: rough seconds per spectrum. A slow member must earn its place."""
    projections: Callable[[State], Sequence[State]] | None = None
    """If `predict` reads `x` through `project` alone: the parts of the state that it passes to that."""
    linear: bool = False
    per_target: bool = False
    """True if a target's model is the same whichever other targets are fitted with it."""
    network: bool = False
    """True if it can use a GPU and an `offset`, and fits itself into the time allowed."""

    def __post_init__(self) -> None:
        if not (self.fit or self.fit_many):
            raise TypeError(f"The model '{self.name}' needs fit or fit_many.")


@dataclass(frozen=True, kw_only=True)
class Base(Model):
    kind = "base"


@dataclass(frozen=True, kw_only=True)
class Strategy(Model):
    kind = "strategy"


@dataclass(frozen=True, kw_only=True)
class Block(PluginRecord):
    kind = "block"
    build: Callable[..., Any]
    """`build(shape, **parameters)` gives a torch module. `shape` is one row's: (F,), (C, L) or (C, H, W)."""
    keeps: Sequence[str] = ("flat",)
    """The forms that it works on: flat, sequence, image. Any other is flattened first, if flat is listed."""
    grows: str | None = None
    """The `Int` parameter that the Q-learning agent may raise."""

    def suits(self, problem: Problem, form: str) -> bool:
        return super().suits(problem, form) and (form in self.keeps or "flat" in self.keeps)

    def gives(self, form: str) -> str:
        return form if form in self.keeps else "flat"


@dataclass(frozen=True)
class Outcome:
    """What a driver is told about a proposal."""

    proposal: Proposal
    loss: float | None
    """Error relative to the baseline's, or log loss for classes. From the last stage reached; None on failure."""
    cost: float = 0.0
    deviation: float | None = None
    """Mean absolute error in the targets' units, or the share of wrong classes. From the first stage."""

    @property
    def candidate(self) -> Candidate:
        return self.proposal.candidate


class Proposer(Protocol):
    def ask(self) -> Proposal | Literal["wait"] | None:
        """A proposal, WAIT until something is told, or None when there is nothing left to try."""

    def tell(self, outcome: Outcome) -> Mapping[str, Any] | None:
        """Any numbers returned go to MLflow as metrics. On resuming, outcomes come without an `ask`."""


@dataclass(frozen=True, kw_only=True)
class Driver(PluginRecord):
    kind = "driver"
    start: Callable[..., Proposer]
    """`start(space, seed, **parameters)`."""
