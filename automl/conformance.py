"""The checks that every plugin must pass."""

import contextlib
import copy
import inspect
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from automl.data.layout import Layout
from automl.data.table import ReadOptions, Table
from automl.errors import choose
from automl.fitting import explanations
from automl.fitting.folding import folded
from automl.fitting.preprocess import preprocess
from automl.fitting.slots import fit_slots, model_of, predict_slot, settle, slot_inputs, sweep_slot, tune_slot
from automl.fitting.state import digest
from automl.fitting.training import Training
from automl.fitting.view import View
from automl.model import archive
from automl.plugin.records import WAIT, Outcome, PluginRecord, State
from automl.plugin.registry import registry
from automl.space.nodes import Blocks, Candidate, Choice, Float, Int, Option, Pick, Problem, Slot
from automl.space.walk import Proposal, Space

_ROWS, _HELD, _CHANNELS = 60, 12, 36


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise AssertionError(fault)


@contextlib.contextmanager
def _global_generator_untouched() -> Iterator[None]:
    """Wrap a plugin's second use only: the first may import a library that draws numbers as it loads."""
    before = digest(np.random.get_state())  # noqa: NPY002
    yield
    _require(digest(np.random.get_state()) == before, "it uses numpy's global random state")  # noqa: NPY002


def records_named(name: str) -> list[PluginRecord]:
    name = choose(name, sorted({key[1] for key in registry().entries}), "plugin")
    return [entry.record for key, entry in registry().entries.items() if key[1] == name]


def check(plugin: PluginRecord | str, sample: str | Path | None = None) -> None:
    for record in records_named(plugin) if isinstance(plugin, str) else [plugin]:
        if all(name != record.name for _, name in registry().entries):
            function = next(
                value for value in vars(record).values() if inspect.isfunction(value) or inspect.isclass(value)
            )
            registry().add_file(inspect.getfile(function))
        _require(record.summary, "it has no summary")
        if record.kind == "reader":
            _check_reader(record, sample)
        else:
            (_check_driver if record.kind == "driver" else _check_fitted)(record)


def default_candidate(name: str, **given: Any) -> Candidate:
    """A model with its default parameters and briefly trained networks."""
    candidate: Candidate = {"model": name, "transforms": []}
    for key, node in registry().get("model", name).parameters.items():
        candidate[key] = default_candidate(node.default) if isinstance(node, Slot) else node.default
        if isinstance(node, Blocks):
            candidate[key] = [{"block": node.default}]
    return candidate | ({"epochs": 6} if "epochs" in candidate else {}) | given


def sample_training(classes: bool, outputs: int = 3, form: str = "sequence", seed: int = 0) -> Training:
    """Smooth spectra whose targets depend on them, with some rows held out."""
    rng = np.random.default_rng(seed)
    amounts, axis = rng.normal(size=(_ROWS + _HELD, 4)), np.linspace(0, 1, _CHANNELS)
    x = (
        3
        + amounts @ np.exp(-(((axis - np.linspace(0.1, 0.9, 4)[:, None]) / 0.12) ** 2))
        + rng.normal(0, 0.02, (len(amounts), _CHANNELS))
    )
    y = amounts[:_ROWS, :outputs] + 0.4 * amounts[:_ROWS, 3:] ** 2
    x.flags.writeable = False
    layout = Layout(1000 + 10.0 * np.arange(_CHANNELS), form == "sequence", (6, 6) if form == "image" else None)
    rows = np.arange(_ROWS)
    return Training(
        View(x, layout),
        rows,
        np.eye(outputs)[y.argmax(axis=1)] if classes else y,
        classes,
        rows,
        rows,
        test=np.arange(_HELD) + _ROWS,
    )


def _fit(record: Any, data: Training, problem: Problem) -> State:
    defaults = {key: node.default for key, node in record.parameters.items()}
    if record.kind == "transform":
        steps = settle(default_candidate("pls", transforms=[{"transform": record.name, **defaults}]), problem)[
            "transforms"
        ]
        fitted_steps = preprocess(data, steps)[1]
        if record.transpose:
            _check_transpose(record, fitted_steps[0]["state"], data.x_test)
        return {"steps": fitted_steps}
    is_block = record.kind == "block"
    candidate = (
        default_candidate("network", blocks=[{"block": record.name, **defaults}])
        if is_block
        else default_candidate(record.name)
    )
    candidate = tune_slot(settle(candidate, problem), data)
    fitted = fit_slots(candidate, [data])[0]
    outputs = predict_slot(fitted, data.x_test)
    _require(
        outputs.shape == (_HELD, data.y.shape[1]), f"predict gave shape {outputs.shape}, not {(_HELD, data.y.shape[1])}"
    )
    quick = predict_slot(folded(fitted, _CHANNELS), data.x_test)
    _require(np.allclose(quick, outputs, atol=1e-6 * np.abs(outputs).max()), "its projections change its predictions")
    inputs = slot_inputs(fitted, data.x_test)
    wrong = explanations.faults(explanations.as_given(model_of(fitted), fitted["state"], inputs), inputs)
    _require(not wrong, "; ".join(f"in explain, {name} {fault}" for name, fault in wrong.items()))
    if getattr(record, "sweep", None):
        swept = sweep_slot(candidate, [data]).outputs[0] / fitted["temperature"]
        _require(
            np.allclose(swept, outputs, rtol=1e-4, atol=1e-4 * np.abs(outputs).max()),
            "sweep and fit disagree at one setting",
        )
    return fitted


def _check_transpose(record: Any, state: State, x: np.ndarray) -> None:
    after = record.apply(state, x) - record.apply(state, 0 * x)
    through = x @ record.transpose(state, np.eye(after.shape[1]), x.shape[1])
    _require(np.allclose(through, after, atol=1e-8 * np.abs(after).max()), "transpose and apply disagree")


def _apply(fitted: State, x: np.ndarray) -> np.ndarray:
    return predict_slot(fitted, x) if "model" in fitted else slot_inputs(fitted, x)


def _check_fitted(record: Any) -> None:
    cases = []
    for form in getattr(record, "keeps", ["sequence"]):
        for classes, outputs in ((False, 1), (False, 2), (True, 3)):
            problem = Problem(_ROWS, _CHANNELS, outputs, classes, form)
            if not record.suits(problem, form):
                continue
            data = sample_training(classes, outputs, form)
            y, x = data.y.copy(), data.x_test
            fitted = _fit(record, data, problem)
            found = _apply(fitted, x)
            _require(np.array_equal(y, data.y) and np.array_equal(x, data.x_test), "it changed its inputs")
            _require(len(found) == _HELD and np.isfinite(found).all(), "its outputs are not a finite row per spectrum")
            _require(
                np.allclose(_apply(fitted, x[:1].copy()), found[:1], rtol=1e-6, atol=1e-8),
                "a row alone gives another result than in a batch",
            )
            with _global_generator_untouched():
                again = _apply(_fit(record, replace(data, view=View(data.view.x, data.layout)), problem), x)
            _require(
                np.allclose(again, found, rtol=1e-9, atol=1e-12),
                "the same seed gave another result: use training.seed",
            )
            cases.append({"fitted": fitted, "x": x, "expected": found})
    _require(cases, "it applies to none of the small test sets")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cases.automl")
        try:
            archive.write(path, {"cases": cases, "files": list(registry().files.items())})
        except TypeError as error:
            raise AssertionError(f"its state cannot be saved: {error}") from error
        done = subprocess.run([sys.executable, "-m", __name__, str(path)], capture_output=True, text=True, check=False)
    _require(
        done.returncode == 0,
        f"after saving and loading in a fresh process: {done.stderr.strip().rpartition(chr(10))[2]}",
    )


def _check_driver(record: Any) -> None:
    ranges: dict[str, Any] = {"components": Int(1, 30, 5), "share": Float(0, 1, 0.5), "side": Choice(["a", "b"])}
    model = registry().get("model", "pls")
    space = Space(Pick("model", {"pls": Option(model, ranges)}), Problem(_ROWS, _CHANNELS))

    def run() -> list[Candidate]:
        driver, asked = (record.start(space, 1, **{key: node.default for key, node in record.parameters.items()}), [])
        for _ in range(12):
            if (proposal := driver.ask()) is None:
                break
            _require(proposal != WAIT, "it waits although nothing is running")
            _require(
                isinstance(proposal, Proposal) and proposal.candidate.keys() >= ranges.keys(),
                "ask gave no Proposal from the space",
            )
            asked.append(copy.deepcopy(proposal.candidate))
            loss = None if len(asked) == 3 else proposal.candidate["share"] + 0.1
            driver.tell(Outcome(proposal, loss, 1.0, loss))
        return asked

    first = run()
    _require(first, "it proposes nothing")
    with _global_generator_untouched():
        second = run()
    _require(first == second, "the same seed gave other proposals")


def _check_reader(record: Any, sample: str | Path | None) -> None:
    _require(record.suffixes and not isinstance(record.suffixes, str), "suffixes must be a list of endings")
    with tempfile.TemporaryDirectory() as folder:
        empty = Path(folder, "empty")
        empty.touch()
        try:
            rows = sum(map(len, record.read(empty, ReadOptions())))
        except Exception:
            rows = 0
    _require(rows == 0, "it found rows in an empty file")
    if sample is not None:
        before, tables = Path(sample).read_bytes(), record.read(Path(sample), ReadOptions())
        _require(
            tables and all(isinstance(table, Table) and len(table) for table in tables),
            "read gave no list of tables with rows",
        )
        _require(
            all(len(cells) == len(t) for t in tables for cells in t.columns.values()),
            "a column has another length than the spectra",
        )
        _require(Path(sample).read_bytes() == before, "it changed the file")


if __name__ == "__main__":
    stored = archive.read(Path(sys.argv[1]))
    for file_name, source in stored["files"]:
        registry().add_source(file_name, source)
    for case in stored["cases"]:
        _require(
            np.allclose(_apply(case["fitted"], case["x"]), case["expected"], rtol=1e-7, atol=1e-9), "the outputs differ"
        )
