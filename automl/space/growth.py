"""A space as a decision process: what the Q-learning driver and the Gymnasium environment share.

An episode first answers the space's decisions, one action each. If the candidate has an open architecture, the agent
then grows it, and each step is trained: action 0 widens the last block, and action 1 + i starts a block of kind i.
Starting one past the depth limit ends the episode.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from automl.space.nodes import Choice, Fixed, Int, Layers, Option, Pick
from automl.space.walk import DeadEnd, Decision, Proposal, Space, legal

ACTIONS = 32


@dataclass(frozen=True)
class Position:
    answers: tuple[tuple[str, Any], ...] = ()
    blocks: tuple[tuple[str, int], ...] = ()
    """Each block's kind, and how often it has been widened."""
    stopped: bool = False


@dataclass(frozen=True)
class Situation:
    state: Hashable
    """What a tabular agent sees: the open decision, or the depth and the last block."""
    mask: tuple[bool, ...]
    proposal: Proposal | None = None
    """What is trained on arriving here."""
    decision: Decision | None = None
    layers: Layers | None = None


def _values(decision: Decision) -> list[Any]:
    domain = decision.domain
    assert not isinstance(domain, Layers)
    return list(domain.options if isinstance(domain, Choice) else domain.levels())[:ACTIONS]


def _sizes(option: Option) -> list[Any]:
    node = option.parameters.get(option.record.grows)
    if not isinstance(node, Int):
        return sorted(node.options) if isinstance(node, Choice) else []
    doubled = [node.low * 2**power for power in range((node.high // node.low).bit_length())] if node.log else []
    return doubled or list(range(node.low, node.high + 1, node.step))


def _mask(allowed: list[bool]) -> tuple[bool, ...]:
    return tuple([*allowed, *[False] * ACTIONS][:ACTIONS])


class Growth:
    def __init__(self, space: Space, target: float = 0.0) -> None:
        self._space, self._target = space, target
        self.look = lru_cache(maxsize=20_000)(self._look)

    def move(self, position: Position, action: int) -> Position:
        here = self.look(position)
        if here.decision:
            return replace(position, answers=(*position.answers, (here.decision.name, _values(here.decision)[action])))
        assert here.layers
        if action == 0:
            kind, size = position.blocks[-1]
            return replace(position, blocks=(*position.blocks[:-1], (kind, size + 1)))
        if len(position.blocks) == here.layers.depth.high:
            return replace(position, stopped=True)
        return replace(position, blocks=(*position.blocks, (list(here.layers.each.options)[action - 1], 0)))

    def reward(self, deviation: float | None) -> float:
        """The reciprocal of the validation deviation, and 0 for a trial that did not finish."""
        return (
            0.0
            if deviation is None
            else 1 / max(deviation, 1e-9 if not self._space.problem.classes else 0.5 / self._space.problem.rows)
        )

    def ends(self, position: Position, deviation: float | None = None) -> bool:
        return not any(self.look(position).mask) or (deviation is not None and deviation < self._target)

    def _look(self, position: Position) -> Situation:
        if position.stopped:
            return Situation("end", _mask([]))
        answers, layers, place = dict(position.answers), None, ""
        try:
            while isinstance(step := self._space.next_decision(answers), Decision):
                if not isinstance(step.domain, Layers):
                    return self._asking(step)
                layers, place = step.domain, step.name
                records = []
                for kind, size in position.blocks:
                    if isinstance(block := self._block(layers, kind, size).next_decision(answers), Decision):
                        return self._asking(block)
                    records += [block.candidate] if block.candidate else []
                answers[place] = records
        except DeadEnd:
            return Situation("end", _mask([]))
        if layers is None:
            return Situation("end", _mask([]), step)
        form, widen = self._space.problem.form, False
        for kind, size in position.blocks:
            option = layers.each.options[kind]
            form, widen = (option.record.gives(form), size + 1 < len(_sizes(option))) if option else (form, False)
        kinds = legal(layers.each, self._space.problem, form)
        mask = _mask([widen, *(kind in kinds for kind in layers.each.options)])
        deep_enough = len(position.blocks) >= layers.depth.low
        state = (place, len(position.blocks), *position.blocks[-1]) if position.blocks else (place, 0)
        return Situation(state, mask, step if deep_enough else None, layers=layers)

    def _block(self, layers: Layers, kind: str, size: int) -> Space:
        """A block at one size. Its other parameters are decided once an episode, when its kind first comes up."""
        option = layers.each.options[kind]
        if option and (sizes := _sizes(option)):
            option = Option(option.record, {**option.parameters, option.record.grows: Fixed(sizes[size])})
        form = option.record.keeps[0] if option else "flat"
        return Space(Pick("block", {kind: option}), replace(self._space.problem, form=form))

    @staticmethod
    def _asking(decision: Decision) -> Situation:
        return Situation(decision.name, _mask([True] * len(_values(decision))), decision=decision)
