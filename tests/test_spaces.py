import re

import pytest
from conftest import quick

from automl import UserError
from automl.plugin import Problem, Proposal
from automl.plugin.registry import registry
from automl.space.presets import load_preset, preset_names
from automl_plugins.drivers.random import RandomSearch


def load(source, **problem):
    return load_preset(source, registry().catalogue(), Problem(100, 200, **problem))


def test_a_scalar_pins_a_list_chooses_and_a_mapping_is_a_range(space):
    text = "transforms: [[none, snv]]\nmodels:\n"
    text += "  kernel: {whiten: 0.3, components: [4, 6], penalty: {low: 1e-4, high: 1, log: true}}"
    driver = RandomSearch(load(space(text)).space, 0)
    found = [driver.ask().candidate for _ in range(40)]
    assert {c["whiten"] for c in found} == {0.3}
    assert {c["components"] for c in found} == {4, 6}
    assert {len(c["transforms"]) for c in found} == {0, 1}
    assert 1e-4 <= min(c["penalty"] for c in found) < 1e-3 < 0.1 < max(c["penalty"] for c in found) <= 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("modles: [pls]", "Did you mean 'models'"),
        ("models: [pl5]", "at models: 'pl5'. Did you mean 'pls'"),
        ("models: {pls: {component: 3}}", "at models.pls: 'component'. Did you mean 'components'"),
        ("models: [pls]\ntransforms: [{savgol: {windw: 5}}]", "transforms[0].savgol: 'windw'. Did you mean 'window'"),
        ("models: {pls: {components: 0}}", "models.pls.components should be above 0"),
        ("models: {pls: {components: 2.5}}", "whole number"),
        ("models: {pls: {components: {low: 5, high: 2}}}", "low <= high"),
        ("models: {kernel: {kernel: rfb}}", "Did you mean 'rbf'"),
        ("models: {residual: {linear: kernel}}", "models.residual.linear: 'kernel'"),
        ("models: {network: {blocks: [conv2d]}}", "--shape"),
        ("models: [pls", "cannot be read"),
        ("- pls", "mapping"),
        ("extends: space.yaml", "extends itself"),
    ],
)
def test_a_mistake_gets_its_path_and_the_nearest_name(space, text, message):
    with pytest.raises(UserError, match=re.escape(message)):
        load(space(text))


@pytest.mark.parametrize("name", preset_names())
def test_the_answers_of_a_proposal_rebuild_it(name):
    space = load(name, classes=True).space
    proposal = RandomSearch(space, 1).ask()
    assert space.next_decision(proposal.answers) == proposal
    assert not isinstance(space.next_decision({}), Proposal)


def test_nothing_smooths_channels_that_have_no_order():
    space = load("default", form="flat").space
    driver = RandomSearch(space, 0)
    everything = str([*space.portfolio, *(driver.ask().candidate for _ in range(300))])
    assert not re.search("savgol|detrend|emsc|baseline|layers|'cnn|'rnn|conv2d", everything)


@pytest.mark.parametrize("driver", ["bayes", "random", "qlearning"])
def test_a_small_space_is_used_up_without_repeats(driver, flour, space):
    model = quick(flour, space=space("models: [ridge, pcr]\ntransforms: [[none, snv]]"), driver=driver, trials=50)
    assert model.summary["families"] == {"ridge": 2, "pcr": 2}
