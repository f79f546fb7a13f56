import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from conftest import quick, run
from hypothesis import given
from hypothesis import strategies as st
from simulate_spectra import simulate

from automl.api.reading import load_table
from automl.conformance import default_candidate
from automl.data.folds import QuickSplits
from automl.data.prepare import DataOptions, prepare
from automl.fitting import audition
from automl.fitting.audition import Audition
from automl.fitting.validation import Validate
from automl.fitting.workspace import Workload
from automl.plugin import Driver, Proposal, hookimpl
from automl.plugin.control import RunControl
from automl.plugin.registry import registry
from automl.searching.halving import Ladder
from automl.searching.trials import Scorer

NETWORK = default_candidate("network", epochs=120)
RATES = """
transforms: [snv]
models:
  network:
    {blocks: [{mlp: {width: 16, activation: elu, batch_norm: false, dropout: 0, repeat: 1}}], epochs: 120, seeds: 1,
     batch_size: 32, augment: 0, weight_decay: 0, learning_rate: [0.01, 0.008, 1e-7, 2e-7, 3e-7]}
portfolio: []
"""


def lines(folder="run"):
    return [json.loads(line) for line in Path(folder, "trials.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def many():
    return simulate(samples=260, scans=1, channels=60, seed=3).drop(columns="moisture")


def in_order(candidates, told=None):
    """Register a driver that proposes these candidates and keeps what it is told."""

    class Listed:
        def __init__(self, space, seed):
            self.left = list(candidates)

        def ask(self):
            return Proposal(self.left.pop(0)) if self.left else None

        def tell(self, outcome):
            if told is not None:
                told.append(outcome)

    class Hooks:
        @hookimpl
        def automl_driver(self):
            return Driver("listed", "In order", start=Listed)

    registry().add(Hooks(), "test")


@given(seed=st.integers(0, 1000))
def test_about_a_quarter_goes_on_and_always_the_best_so_far(seed):
    ladder, losses = Ladder(), np.random.default_rng(seed).uniform(1, 3, 200)
    promoted = np.array([ladder.promotes({"model": "a", "n": n}, 0.5, loss) for n, loss in enumerate(losses)])
    assert promoted[losses == np.minimum.accumulate(losses)].all()
    assert 0.12 < promoted.mean() < 0.33
    assert [ladder.promotes({"model": "a", "n": n}, 0.5, loss) for n, loss in enumerate(losses)] == promoted.tolist()
    assert ladder.promotes({"model": "b"}, 0.5, 99.0)


def test_poor_networks_stop_after_one_brief_stage_and_stay_out_of_the_blend(many):
    told = []
    in_order([NETWORK | {"learning_rate": rate} for rate in (0.01, 1e-7, 2e-7)], told)
    model = quick(many, driver="listed", out="run")
    good, *poor = lines()
    assert (good["status"], [stage["effort"] for stage in good["stages"]]) == ("ok", [0.125, 0.5])
    assert [(own["status"], own["message"]) for own in poor] == [("stopped", "stopped by ASHA after stage 1 of 3")] * 2
    assert [member.candidate["learning_rate"] for member in model.members] == [0.01]
    assert len(list(Path("run/errors").iterdir())) == 1
    assert [outcome.loss for outcome in told] == [good["loss"], *(own["stages"][0]["losses"][0] for own in poor)]
    assert told[0].deviation == good["stages"][0]["deviations"][0]
    assert told[1].cost < told[0].cost / 10
    assert poor[0]["curve"][-1][0] <= 15


@pytest.mark.parametrize("executor", ["local", "ray"])
def test_every_executor_promotes_the_same_candidates(many, space, executor):
    many.to_csv("many.csv", index=False)
    search = ["search", "--task", "regression", "--data", "many.csv", "--space", space(RATES), "--driver", "random"]
    for name in ("inline", executor):
        run(*search, "--trials", 5, "--executor", name, "--workers", 1, "--no-track", "--out", name)
    verdicts = [
        [(own["candidate"], own["status"], len(own["stages"])) for own in lines(name)] for name in ("inline", executor)
    ]
    assert verdicts[0] == verdicts[1]
    assert {status for _, status, _ in verdicts[0]} == {"ok", "stopped"}


def test_a_resumed_search_repeats_no_stopped_trial(many, space):
    options = {"space": space(RATES), "driver": "random", "out": "run"}
    quick(many, trials=4, **options)
    before = lines()
    quick(many, trials=5, resume=True, **options)
    assert any(own.get("halted") for own in before)
    assert lines()[:4] == before
    assert len({own["candidate"]["learning_rate"] for own in lines()}) == len(lines()) == 5


def auditioned(data, plan, candidate):
    workspace = Workload.of(data, plan, 0).open(data.x)
    scorer = Scorer(data, plan, Validate(default_candidate("pls"))(workspace, RunControl()))
    return scorer.stage(Audition(candidate, 0.125, {})(workspace, RunControl()).validated, 0.125, 0.0)


@pytest.mark.parametrize("classes", [False, True])
def test_a_copy_of_the_driver_hears_nothing_of_its_own_block(flour, classes):
    frame = flour.drop(columns="moisture").assign(
        protein=np.where(flour.protein > 12, "a", "b") if classes else flour.protein
    )
    data = prepare(
        load_table(frame), DataOptions(targets=["protein"], task="classification" if classes else "regression")
    )
    plan = data.plan_validation(0)
    changed = data.y.copy()
    changed[plan.nesting.block_of_row == 2] = 1 - changed[plan.nesting.block_of_row == 2]
    before, after = (auditioned(replace(data, y=y), plan, default_candidate("ridge")) for y in (data.y, changed))
    assert len(QuickSplits.of(plan).folds.splits) == 3
    same = np.isclose(before.losses, after.losses, rtol=0.03 if classes else 1e-6)
    assert same[2]
    assert not same.all()


def test_a_copy_of_the_driver_gets_what_another_has_given_up(flour, monkeypatch):
    """The last copy alone likes the poor network, and comes to it after the others have stopped it."""
    candidates, ladders = [NETWORK | {"learning_rate": rate} for rate in (0.01, 1e-7)], []

    def promotes(ladder, candidate, effort, loss):
        ladders.extend([] if ladder in ladders else [ladder])
        return candidate["learning_rate"] == 0.01 or ladders.index(ladder) == 4

    monkeypatch.setattr(Ladder, "promotes", promotes)
    in_order(candidates)
    quick(flour, driver="listed", out="run")
    _, given_up, taken_up = lines()
    assert (given_up["halted"], taken_up["status"]) == (True, "ok")
    assert given_up["stages"] == taken_up["stages"][:1]
    assert given_up["blind_to"] != taken_up["blind_to"]


def test_on_many_rows_an_audition_learns_from_a_part(many, monkeypatch):
    monkeypatch.setattr(audition, "_ROWS_AT_FULL_EFFORT", 800)
    data = prepare(load_table(many), DataOptions(targets=["protein"]))
    candidate = NETWORK | {"components": 16, "bypass": True}
    workspace = Workload.of(data, plan := data.plan_validation(0), 0).open(data.x)
    found = Audition(candidate, 0.125, {})(workspace, RunControl())
    assert found.validated.errors.shape == (1, len(plan.folds.splits[0][1]), 1)
    assert found.validated.errors.std() < 0.3 * data.y.std()
    monkeypatch.undo()
    assert found.heritage.keys() != Audition(candidate, 0.125, {})(workspace, RunControl()).heritage.keys()


@pytest.mark.parametrize(("many_rows", "effort"), [(3000, 1.0), (100, 0.05)])
def test_dear_candidates_without_a_network_show_one_split_first(many, monkeypatch, many_rows, effort):
    monkeypatch.setattr("automl.searching.halving._MANY_ROWS", many_rows)
    monkeypatch.setattr("automl.searching.halving._CHEAP_OTHER", 0.0)
    in_order([default_candidate("ridge", penalty=penalty) for penalty in (1e-5, 1e3)])
    quick(many, driver="listed", out="run")
    assert [(own["status"], own["stages"][0]["effort"]) for own in lines()] == [("ok", effort), ("stopped", effort)]
