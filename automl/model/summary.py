"""What summary.json holds. Users index it as a dict, so these records are typed dicts."""

from typing import Any, NotRequired, TypedDict

from automl.model.audit import Audit
from automl.model.importance import Region
from automl.space.nodes import Candidate


class Estimate(TypedDict, total=False):
    """One target's figures with their 95% limits: the first four for values, the rest for classes."""

    rmse: float
    rmse_low: float
    rmse_high: float
    r2: float
    accuracy: float
    accuracy_low: float
    accuracy_high: float
    log_loss: float


class BlendEntry(TypedDict):
    weight: float
    name: str
    candidate: Candidate


class SetAsideEntry(TypedDict):
    """A lab value that was given no weight."""

    id: str
    target: str
    value: float
    predicted: float
    cause: str
    """`lab value`, or what is wrong with its scan: `spike`, `fringes` or `noise`."""


class Suspect(TypedDict):
    """A sample or scan of the calibration that deserves a second look."""

    id: str
    target: str
    value: float | str | None
    predicted: float | str | None
    cause: str


class Rival(TypedDict):
    name: str
    estimate: Estimate


class Correction(TypedDict):
    """A lab value that a later file replaced."""

    id: str
    target: str
    old: str
    new: str
    file: str


# The name of the model that this one came from. `from` cannot be a field in a class body.
_Origin = TypedDict("_Origin", {"from": str})


class RefitSummary(_Origin):
    old_rows: int
    old_rows_absent: int
    """How many of the old model's spectra are in none of the files."""
    corrections: list[Correction]
    dropped: dict[str, list[str]]
    """The id of every row that is not used, by the reason."""
    before: dict[str, Any] | None
    """The old model's evaluation on the new rows."""
    instruments: NotRequired[str]
    """If the old model was transferred: what became of its correction."""


class TransferSummary(_Origin):
    method: str
    samples: int
    notes: list[str]


class Summary(TypedDict):
    model: str
    """The model's name, which is a digest of its data and members."""
    task: str
    rows: int
    samples: int
    groups: int
    channels: int
    targets: list[str]
    seed: int
    validation: str
    """How the estimate was measured, in words."""
    estimate: dict[str, Estimate]
    """By target. Where there are batches, it is for a new one."""
    batch: NotRequired[str]
    """The column of the batches."""
    within_batch: NotRequired[dict[str, Estimate]]
    """By target, for new samples of the known batches."""
    set_aside: NotRequired[list[SetAsideEntry]]
    estimate_with_set_aside: NotRequired[dict[str, Estimate]]
    """For each target that has such values: the error if they are right after all."""
    excluded: NotRequired[list[dict[str, Any]]]
    """The `id`, `scan`, `target` and `reason` of whatever the user excluded."""
    warnings: list[str]
    """Whatever qualifies the result."""
    notes: list[str]
    """How the data was read."""
    findings: list[str]
    """What looks wrong in the data."""
    blend: dict[str, list[BlendEntry]]
    """By target, the heaviest member first."""
    important: NotRequired[dict[str, list[Region]]]
    """By target or class, what the model relies on most. Format 1 lacks this and the next two."""
    suspects: NotRequired[list[Suspect]]
    audit: NotRequired[Audit]

    executor: NotRequired[str]
    """This and the following keys, up to `seconds`, come from a search."""
    driver: NotRequired[str]
    space: NotRequired[str]
    trials: NotRequired[int]
    families: NotRequired[dict[str, int]]
    """The number of finished trials of each model plugin."""
    baseline: NotRequired[dict[str, Estimate]]
    best_pls: NotRequired[dict[str, Rival]]
    """By target, the baseline's model with the best of the preprocessings that were tried."""
    test: NotRequired[dict[str, Any]]
    seconds: NotRequired[float]

    refit: NotRequired[RefitSummary]
    transfer: NotRequired[TransferSummary]
