"""A search's progress in a notebook. Anywhere else, Python's `search` says nothing."""

import math
import sys
import time
from typing import Any

from automl.report.words import progress_text
from automl.searching.settings import Listener
from automl.searching.trials import TrialLine

_SECONDS_BETWEEN_UPDATES = 0.5


class NotebookProgress(Listener):
    """One line that is rewritten in place."""

    def __init__(self) -> None:
        from IPython.display import display

        self._line: Any = display({"text/plain": "Reading the data"}, raw=True, display_id=True)
        self._next, self._done = 0.0, ""

    def progress(self, seconds_left: float, trials: int, best: TrialLine | None) -> None:
        self._done = progress_text(math.inf, trials, best)
        if time.monotonic() > self._next:
            self._next = time.monotonic() + _SECONDS_BETWEEN_UPDATES
            self._line.update({"text/plain": progress_text(seconds_left, trials, best)}, raw=True)

    def end_of_trials(self) -> None:
        self._line.update({"text/plain": f"Searched: {self._done}"}, raw=True)


def default_listener() -> Listener:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return NotebookProgress() if hasattr(shell, "kernel") else Listener()
