"""What a model is told about the job that it runs in."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from automl.errors import Stopped


@dataclass(eq=False, kw_only=True)
class RunControl:
    """The device and the time limits of one job. Times are on the monotonic clock."""

    device: str = "cpu"
    deadline: float = math.inf
    """Past this, the job is stopped."""
    aim: float = math.inf
    """When a model that can pace itself should be done."""
    on_progress: Callable[[int, float, str], None] | None = None

    def check(self) -> None:
        """Raise `Stopped` once the deadline has passed."""
        if time.monotonic() > self.deadline:
            raise Stopped("stopped before it finished")

    def report(self, step: int, loss: float, scale: str) -> None:
        """Tell of progress. Losses with the same `scale` can be compared between trials."""
        if self.on_progress:
            self.on_progress(step, loss, scale)
        self.check()
