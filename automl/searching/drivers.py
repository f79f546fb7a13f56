"""The running copies of a search's driver."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from automl.plugin.records import WAIT, Outcome, Proposer
from automl.searching.trials import Scores
from automl.space.walk import Answers, DeadEnd, Proposal, Space, identity

# After this many proposals in a row with nothing new in them, a driver's space counts as used up.
_PATIENCE = 3000


@dataclass(eq=False)
class DriverCopy:
    """With nested validation there is a copy for each block, which is never told anything that the block affects.

    All copies have one seed, so they share their trials until they learn different things.
    """

    proposer: Proposer
    blind_to: int | None
    done: bool = False
    _fruitless: int = 0
    _told: set[str] = field(default_factory=set)

    def ask(self, results_to_come: bool) -> Proposal | Literal["wait"] | None:
        """Return a proposal, WAIT until something is told, or None if this call brought nothing."""
        self._fruitless += 1
        try:
            answer = self.proposer.ask() if self._fruitless <= _PATIENCE else None
        except DeadEnd:
            return None
        if isinstance(answer, Proposal):
            return answer
        self._fruitless -= 1
        self.done = not results_to_come
        return WAIT

    def made_progress(self) -> None:
        self._fruitless = 0

    def tell(self, proposal: Proposal, scores: Scores | None = None, cost: float = 0.0) -> Mapping[str, Any]:
        """Return what the driver wants logged. A candidate that it was told of before costs it nothing."""
        if cost and identity(proposal.candidate) not in self._told:
            self._told.add(identity(proposal.candidate))
            self.made_progress()
        else:
            cost = 0.0
        loss, deviation = (scores.loss, scores.deviation) if scores else (None, None)
        return self.proposer.tell(Outcome(proposal, loss=loss, cost=cost, deviation=deviation)) or {}


def usable_answers(answers: Answers, family: str, space: Space) -> Answers:
    """Return an earlier trial's answers, or none if the space has changed so that they no longer lead through it."""
    for tree in (space, space.only(family)):
        if tree.allows(answers):
            return answers
    return {}
