"""The one way from validated trials to blends, their estimates and their intervals."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from automl.data.dataset import Dataset
from automl.data.folds import ValidationPlan
from automl.fitting.validation import Validated
from automl.model import metrics, uncertainty
from automl.selection import optimism
from automl.selection.choice import BlendChoice, TargetRows
from automl.selection.records import ChooseWeights, FittedMembers, HeldOut, KeepWeights, MemberKey, Selection, Share


def select(
    trials: Sequence[Validated],
    data: Dataset,
    plan: ValidationPlan,
    rule: ChooseWeights | KeepWeights,
    fitted: FittedMembers | None = None,
) -> list[Selection]:
    """Return a selection for each target.

    Without `fitted`, the answer says which members to fit. With it, the blends hold fitted members alone, and the
    figures are for those. No estimate is ever better than the held-out errors of its own members.
    """
    return [_select_one(trials, TargetRows(data, plan, target), rule, fitted) for target in range(len(data.targets))]


def _select_one(
    trials: Sequence[Validated], target: TargetRows, rule: ChooseWeights | KeepWeights, fitted: FittedMembers | None
) -> Selection:
    data, y = target.data, target.y(target.rows)
    shares, errors = (
        _keep(trials, target, rule) if isinstance(rule, KeepWeights) else _choose(trials, target, rule, fitted)
    )
    errors, own = target.bounded(errors, target.rows), target.bounded(target.own_errors(shares), target.rows)
    member_errors = target.member_errors(shares)
    if metrics.losses(own, y, target.classes).mean() > metrics.losses(errors, y, target.classes).mean():
        errors = own

    held_out, within_batch = HeldOut(target.rows, errors), None
    batches = data.batches.numbers if data.batches else None
    if batches is not None and len(np.unique(batches[data.known(target.target)])) == 1:
        batches = None
    if target.plan.across_batches and batches is not None and fitted is not None:
        within_batch = uncertainty.estimate(errors, y, data.samples[target.rows], classes=target.classes)
        held_out, member_errors = _across_batches(shares, fitted, target, honest=errors, own=own)

    rows = held_out.rows
    samples, batches = data.samples[rows], None if batches is None else batches[rows]
    return Selection(
        shares=shares,
        held_out=held_out,
        estimate=uncertainty.estimate(held_out.errors, target.y(rows), samples, batches, classes=target.classes),
        within_batch=within_batch,
        member_errors=member_errors,
        spreads=_spreads(member_errors[:, :, 0], np.array([share.weight for share in shares])),
        batches=batches,
        optimism=optimism.measure(errors, own, y, target.classes),
    )


def _spreads(member_errors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.sqrt(weights @ (member_errors - weights @ member_errors) ** 2)


def _choose(
    trials: Sequence[Validated], target: TargetRows, rule: ChooseWeights, fitted: FittedMembers | None
) -> tuple[list[Share], np.ndarray]:
    """Return the blend, and the errors of that way of choosing on rows that it did not see."""
    choice = BlendChoice(trials, target, rule)
    if fitted is None or all(MemberKey.of(share.candidate, target.target) in fitted for share in choice.shares):
        return choice.shares, choice.unseen_errors()
    usable = {trial: own for trial in trials if (own := _fitted_settings(trial, target.target, fitted)).settings}
    # The estimate must not draw on what could not be delivered, nor on its near twins.
    missing = {share.trial for share in choice.shares} - usable.keys()
    lost_families = {t.candidate["model"] for t in missing} - {t.candidate["model"] for t in usable}
    deliverable = [t for t in trials if t not in missing and t.candidate["model"] not in lost_families]
    shares = BlendChoice(list(usable.values()), target, rule).shares
    return shares, BlendChoice(deliverable, target, rule).unseen_errors()


def _fitted_settings(trial: Validated, target: int, fitted: FittedMembers) -> Validated:
    keys = (MemberKey.of(trial.candidate | setting, target) for setting in trial.settings)
    places = [place for place, key in enumerate(keys) if key in fitted]
    return replace(
        trial,
        settings=[trial.settings[place] for place in places],
        errors=trial.errors[places],
        nested=None,
        instability=None if trial.instability is None else trial.instability[places],
    )


def _keep(trials: Sequence[Validated], target: TargetRows, rule: KeepWeights) -> tuple[list[Share], np.ndarray]:
    shares = []
    for trial, weight in zip(trials, rule.weights[:, target.target].tolist(), strict=True):
        if weight:
            # Targets that are known for different rows can each have a setting of their own.
            setting = np.isfinite(trial.errors[:, :, target.target]).sum(axis=1).argmax()
            shares.append(Share(trial, int(setting), weight))
    shares.sort(key=lambda share: -share.weight)
    errors, old = target.own_errors(shares), rule.chosen_on[target.rows]
    errors[old] = optimism.corrected(errors[old], target.y(target.rows[old]), rule.optimism[target.target])
    return shares, errors


def _across_batches(
    shares: Sequence[Share],
    fitted: FittedMembers,
    target: TargetRows,
    *,
    honest: np.ndarray,
    own: np.ndarray,
) -> tuple[HeldOut, np.ndarray]:
    """Return the errors with whole batches left out, raised by the loss that choosing has hidden, and each member's."""
    folds = target.plan.across_batches
    assert folds
    known = target.data.known(target.target)[folds.rows]
    rows = folds.rows[known]
    member_errors = np.array([fitted[MemberKey.of(share.candidate, target.target)] for share in shares])
    errors = target.bounded(np.tensordot([share.weight for share in shares], member_errors[:, known], axes=1), rows)
    hidden = optimism.measure(honest, own, target.y(target.rows), target.classes)
    if not target.classes and errors.any():
        # The batches' biases were no part of the choice, so the loss is added and not multiplied.
        added = np.mean(honest**2) - np.mean(own**2)
        hidden = replace(hidden, factor=float(np.sqrt(1 + added / np.mean(errors**2))))
    return HeldOut(rows, optimism.corrected(errors, target.y(rows), hidden)), member_errors[:, known]
