"""Mirror a search to MLflow, from a process of its own, so that a slow or absent store costs the search nothing."""

import os
import threading
import time
from pathlib import Path

from automl.processes import Child
from automl.tracking.links import TrialsLink
from automl.tracking.records import Message, SearchBegun, SearchEnded, TrialRun
from automl.tracking.store import QUIET_MLFLOW

# The mirror repeats failed requests itself, and tells us of them. The user's own settings go first.
_CLIENT_SETTINGS = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0", "MLFLOW_HTTP_REQUEST_TIMEOUT": "15"}
# At the end, a store that has written nothing for this long is given up.
_SILENCE_SECONDS = 25
_POLL_SECONDS = 0.02


class Tracker:
    def __init__(self, scratch: Path) -> None:
        settings = {key: os.environ.get(key, value) for key, value in _CLIENT_SETTINGS.items()}
        self._mirror = Child("automl.tracking.mirror", scratch, env=settings | QUIET_MLFLOW)
        self._sent = self._written = self._refused = 0
        self._last_progress = time.monotonic()
        self._trouble: str | None = None
        self.link: TrialsLink | None = None
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def begin(self, search: SearchBegun) -> None:
        self._send(search)

    def add(self, run: TrialRun) -> None:
        self._send(run)

    def finish(self, search: SearchEnded, seconds: float) -> str | None:
        """Wait up to `seconds`, while the store answers. Return what went wrong, if anything."""
        self._send(search)
        end = time.monotonic() + seconds
        while self._unanswered and self._listener.is_alive():
            if time.monotonic() > min(end, self._last_progress + _SILENCE_SECONDS):
                break
            time.sleep(_POLL_SECONDS)
        if self._written == self._sent:
            return None
        return f"{self._sent - self._written} records are missing ({self._trouble or 'the store was too slow'})"

    def close(self) -> None:
        self._mirror.kill()
        # The listener reads the mirror's log, which is about to be removed.
        self._listener.join()

    @property
    def _unanswered(self) -> int:
        return self._sent - self._written - self._refused

    def _send(self, message: Message) -> None:
        if not self._unanswered:
            self._last_progress = time.monotonic()
        self._sent += 1
        self._mirror.send(message)

    def _listen(self) -> None:
        for receipt in self._mirror.messages():
            self._trouble = receipt.trouble or self._trouble
            self.link = receipt.link or self.link
            self._written += receipt.written
            self._refused += receipt.refused
            if receipt.written:
                self._last_progress = time.monotonic()
        self._trouble = self._trouble or self._mirror.last_words()
