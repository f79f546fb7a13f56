"""Architecture search as a Gymnasium environment. Importing this module registers its id."""

import zlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np

from automl.api.reading import load_table, with_columns
from automl.data.prepare import DataOptions, prepare
from automl.execution.inline import InlineExecutor
from automl.execution.jobs import Job
from automl.fitting.slots import settle
from automl.fitting.validation import Validate
from automl.fitting.workspace import Workload
from automl.plugin.registry import registry
from automl.searching.budget import problem_of
from automl.searching.trials import Scorer
from automl.space.growth import ACTIONS, Growth, Position
from automl.space.nodes import Candidate
from automl.space.presets import load_preset
from automl.space.walk import identity

ID = "automl/ArchitectureSearch-v0"
_LIMITS = [2**16, 1024, ACTIONS, 1024]


class ArchitectureSearch(gymnasium.Env):
    """Trains what the agent builds, once per architecture, and rewards the reciprocal of its validation deviation.

    The observation is (open decision, depth, last block's action number, its times widened); the first is 0 while
    an architecture grows. `info["action_mask"]` marks the legal actions; any other changes nothing and earns 0.
    `evaluate` replaces the training, for example with a lookup. `options` takes the fields of `DataOptions`.
    """

    def __init__(
        self, data: Any, y: Any = None, space: str = "kaestner-qlearning", seed: int = 0,
        evaluate: Callable[[Candidate], float | None] | None = None, **options: Any,
    ) -> None:  # fmt: skip
        table = load_table(data)
        if y is not None:
            table, options["targets"] = with_columns(table, y, "y")
        self._data = data = prepare(table, DataOptions(**options))
        # An agent's reward is no estimate of the error, so it needs no nesting.
        self._plan = replace(data.plan_validation(seed), nesting=None)
        self._problem = problem_of(data, self._plan)
        preset = load_preset(space, registry().catalogue(), self._problem)
        self._growth = Growth(preset.space, float(preset.driver.get("qlearning", {}).get("target", 0)))
        self._executor = InlineExecutor(data.x, Workload.of(data, self._plan, seed).open)
        self._evaluate = evaluate or self._train
        self.deviations: dict[str, float | None] = {}
        """Of every candidate so far, by its JSON."""
        self.action_space = gymnasium.spaces.Discrete(ACTIONS)
        self.observation_space = gymnasium.spaces.MultiDiscrete(_LIMITS)
        self._position = Position()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._position = Position()
        return self._observation(), {"action_mask": self.action_masks()}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        info: dict[str, Any] = {}
        if self.action_masks()[action]:
            self._position = self._growth.move(self._position, int(action))
            if proposal := self._growth.look(self._position).proposal:
                candidate = settle(proposal.candidate, self._problem)
                if (key := identity(candidate)) not in self.deviations:
                    self.deviations[key] = self._evaluate(candidate)
                info = {"candidate": candidate, "deviation": self.deviations[key]}
        deviation = info.get("deviation")
        ended = self._growth.ends(self._position, deviation)
        return (
            self._observation(),
            self._growth.reward(deviation),
            ended,
            False,
            info | {"action_mask": self.action_masks()},
        )

    def action_masks(self) -> np.ndarray:
        return np.array(self._growth.look(self._position).mask, dtype=np.int8)

    def _train(self, candidate: Candidate) -> float | None:
        trial = self._executor.submit(Job(Validate(candidate))).result().value
        return Scorer(self._data, self._plan, baseline=trial).scores(trial).deviation if trial else None

    def _observation(self) -> np.ndarray:
        here, blocks = self._growth.look(self._position), self._position.blocks
        decision = 1 + zlib.crc32(here.decision.name.encode()) % (_LIMITS[0] - 1) if here.decision else 0
        last = (
            (1 + list(here.layers.each.options).index(blocks[-1][0]), blocks[-1][1])
            if blocks and here.layers
            else (0, 0)
        )
        return np.minimum([decision, len(blocks), *last], np.array(_LIMITS) - 1)


gymnasium.register(ID, entry_point="automl.environment:ArchitectureSearch", max_episode_steps=1000)
