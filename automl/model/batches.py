"""Predict many spectra quickly: in batches, on all cores, and with no step done twice."""

import contextvars
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from automl.fitting.folding import transform_of
from automl.fitting.preprocess import apply_step
from automl.fitting.slots import predict_inputs
from automl.fitting.state import digest
from automl.plugin.records import State
from automl.processes import cores

# A batch has about this many values, so that it stays in the processor's cache, but enough rows to be worth a product.
_BATCH_VALUES, _FEWEST_ROWS, _MOST_ROWS = 400_000, 32, 2000
_LARGEST_BATCH_VALUES = 4_000_000
_MOST_THREADS = 8


class SharedSteps:
    """Fitted models that predict together, so that a step which several have is done once."""

    def __init__(self, models: Sequence[State]) -> None:
        self._models = models
        self._keys = [
            [digest(fitted["steps"][: place + 1]) for place in range(len(fitted["steps"]))] for fitted in self._models
        ]
        transforms = (transform_of(step) for fitted in self._models for step in fitted["steps"])
        self.rows_at_once = max((transform.rows_at_once for transform in transforms if transform), default=0)

    def outputs(self, x: np.ndarray) -> list[np.ndarray]:
        found, done, waiting = {}, dict[str, np.ndarray](), Counter(key for keys in self._keys for key in keys)
        # Models with the same steps follow each other, so that few versions of the spectra are held at a time.
        for place in sorted(range(len(self._models)), key=self._keys.__getitem__):
            inputs = x
            for step, key in zip(self._models[place]["steps"], self._keys[place], strict=True):
                inputs = done.pop(key) if key in done else apply_step(step, inputs)
                waiting[key] -= 1
                if waiting[key]:
                    done[key] = inputs
            found[place] = predict_inputs(self._models[place], inputs)
        return [found[place] for place in range(len(found))]


@cache
def _linear_algebra() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def in_batches[Result](function: Callable[[np.ndarray], Result], x: np.ndarray, rows_at_once: int = 0) -> list[Result]:
    """Return the function's result for each batch. It takes no more threads than NumPy is allowed."""
    rows = int(np.clip(_BATCH_VALUES // x.shape[1], _FEWEST_ROWS, _MOST_ROWS))
    rows = max(rows, min(rows_at_once, _LARGEST_BATCH_VALUES // x.shape[1]))

    def run(start: int) -> Result:
        # A plugin that writes to its input must not change the caller's spectra.
        return function(x[start : start + rows].astype(float))

    starts = range(0, max(len(x), 1), rows)
    if len(starts) <= 2:
        return list(map(run, starts))
    allowed = max((pool["num_threads"] for pool in _linear_algebra().info()), default=cores())
    if (threads := min(allowed, cores(), _MOST_THREADS)) == 1:
        return list(map(run, starts))
    # Whatever a member builds on first use is built here, by one thread.
    function(x[:1].astype(float))
    with _linear_algebra().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        contexts = [contextvars.copy_context() for _ in starts]
        return list(pool.map(lambda context, start: context.run(run, start), contexts, starts))
