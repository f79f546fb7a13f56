import pickle
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from automl.conformance import default_candidate, sample_training
from automl.errors import Stopped
from automl.nets import trainer
from automl.nets.assemble import Network
from automl.nets.device import deterministic_kernels, is_out_of_memory
from automl.nets.inheritance import Ancestor, inherit
from automl.nets.minibatches import members_of
from automl.nets.stack import Adam, Stack, can_stack
from automl.plugin import Block, Choice, Fixed, Problem, fit_slots, hookimpl, predict_slot
from automl.plugin.control import RunControl
from automl.plugin.registry import registry
from automl.space.presets import load_preset, preset_names
from automl_plugins.drivers.random import RandomSearch

SHAPES = {"flat": (36,), "sequence": (2, 36), "image": (1, 6, 6)}
SEARCHED = [
    (block, name)
    for block, record in registry().of("block").items()
    for name, node in record.parameters.items()
    if not isinstance(node, Fixed)
]


def values_of(node):
    return list(node.options) if isinstance(node, Choice) else node.levels(3)


def fit(data, **parameters):
    return fit_slots(default_candidate("network", **parameters), [data])[0]


@pytest.mark.parametrize(("block", "name"), SEARCHED)
def test_each_block_parameter_changes_the_network(block, name):
    record = registry().get("block", block)
    shape, found = SHAPES[record.keeps[0]], set()
    for value in values_of(record.parameters[name]):
        torch.manual_seed(0)
        network = Network([{"block": block, name: value}], shape, 0, 1)
        nn.init.ones_(network.head.weight)
        found.add(network(torch.linspace(-1, 1, 4 * np.prod(shape)).reshape(4, -1).sin()).detach().numpy().tobytes())
    assert len(found) == len(values_of(record.parameters[name]))


@pytest.mark.parametrize(
    "change",
    [
        {"learning_rate": 0.01},
        {"weight_decay": 0.5},
        {"batch_size": 16},
        {"augment": 0.15},
        {"seeds": 2},
        {"epochs": 9},
        {"components": 8},
        {"bypass": True},
    ],
)
def test_each_training_parameter_changes_the_result(change):
    data = sample_training(False)
    assert not np.array_equal(predict_slot(fit(data), data.x_test), predict_slot(fit(data, **change), data.x_test))


@given(seed=st.integers(0, 10_000), form=st.sampled_from(list(SHAPES)), extras=st.integers(0, 2))
def test_any_legal_mix_of_blocks_builds(seed, form, extras):
    space = load_preset("neural", registry().catalogue(), Problem(100, 36, form=form)).space
    network = Network(RandomSearch(space, seed).ask().candidate["blocks"], SHAPES[form], extras, 3)
    assert network(torch.randn(5, np.prod(SHAPES[form]) + extras)).shape == (5, 3)


@pytest.mark.parametrize("name", preset_names())
def test_every_presets_networks_build(name):
    space = load_preset(name, registry().catalogue(), Problem(100, 990)).space
    for candidate in [*space.portfolio, RandomSearch(space, 0).ask().candidate]:
        for part in (candidate, candidate.get("nonlinear", {}), candidate.get("local", {})):
            if "blocks" in part:
                assert Network(part["blocks"], (1, 990), 0, 4)(torch.randn(2, 990)).shape == (2, 4)


@pytest.mark.parametrize(
    "blocks",
    [[{"block": "resnet", "filters": 2, "kernel": 5}] * 60, [{"block": "highway", "repeat": 120, "width": 16}]],
)
def test_120_layers_learn(blocks):
    data = sample_training(False, 1)
    assert (
        predict_slot(fit(data, blocks=blocks, epochs=40, learning_rate=0.005), data.x) - data.y
    ).std() < 0.8 * data.y.std()


def test_a_stack_trains_as_torch_does_one_member_at_a_time():
    def networks():
        torch.manual_seed(0)
        blocks = [{"block": "cnn", "batch_norm": True}, {"block": "mlp", "batch_norm": True}]
        return [Network(blocks, (1, 36), 0, 1) for _ in range(3)]

    x, y = torch.randn(3, 16, 36) + torch.arange(3.0)[:, None, None], torch.randn(3, 16, 1)
    stack = Stack(networks())
    adam = Adam(stack.weights, 0.1)
    for _ in range(5):
        adam.step((stack(x) - y).square().mean(dim=(1, 2)).sum(), 0.01)
    for member, network in enumerate(networks()):
        optimiser = torch.optim.AdamW(network.parameters(), 0.01, (0.9, 0.99), weight_decay=0.1)
        for _ in range(5):
            optimiser.zero_grad()
            (network(x[member]) - y[member]).square().mean().backward()
            optimiser.step()
        torch.testing.assert_close(stack(x)[member], network(x[member]), atol=2e-3, rtol=1e-3)


def test_a_block_that_cannot_be_stacked_is_trained_a_member_at_a_time():
    class Branching(nn.Linear):
        def forward(self, x):
            return super().forward(x) if x.sum().item() != 0.123 else x

    class Hooks:
        @hookimpl
        def automl_block(self):
            return Block("branching", "Reads a value", build=lambda shape: Branching(shape[0], 8))

    registry().add(Hooks(), "test")
    blocks, data = [{"block": "branching"}], sample_training(False, 1)
    assert not can_stack(Network(blocks, (36,), 0, 1), 36)
    assert can_stack(Network([{"block": "mlp"}], (36,), 0, 1), 36)
    fitted = fit(data, blocks=blocks, seeds=2, epochs=60, learning_rate=0.01)
    assert (predict_slot(fitted, data.x) - data.y).std() < 0.7 * data.y.std()


def test_early_stopping_watches_whole_groups_of_the_training_rows():
    data = replace(sample_training(False), groups=np.arange(60) // 3, samples=np.arange(60) // 3)
    for member in members_of(data, 3):
        assert len(member.watched)
        assert not set(data.groups[member.watched]) & set(data.groups[member.fitted])


def test_the_deadline_stops_training_and_the_callers_random_state_is_kept():
    before = torch.get_rng_state()
    with pytest.raises(Stopped):
        trainer.train(
            [replace(sample_training(False), run=RunControl(deadline=0))], trainer.TrainingPlan([{"block": "mlp"}])
        )
    predict_slot(fit(sample_training(False)), np.ones((1, 36)))
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("Tried to allocate 2.00 GiB"),
        RuntimeError("CUDA error: out of memory"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
        RuntimeError("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"),
        RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate 8000000000 bytes"),
        RuntimeError("DefaultCPUAllocator: not enough memory: you tried to allocate 8000000000 bytes"),
        RuntimeError("std::bad_alloc"),
        MemoryError(),
    ],
)
def test_out_of_memory_is_retried_smaller(monkeypatch, error):
    real, tried = trainer._train_stack, []

    def cramped(members, design, plan, *rest):
        tried.append((len(members), plan.batch_size))
        if len(members) * plan.batch_size > 16:
            raise error
        return real(members, design, plan, *rest)

    monkeypatch.setattr(trainer, "_train_stack", cramped)
    assert len(fit(sample_training(False), seeds=2)["state"]["weights"]) == 2
    assert tried == [(2, 32), (1, 32), (1, 16), (1, 16)]


def test_the_first_move_to_the_device_is_retried_and_other_errors_are_not(monkeypatch):
    real, errors = Network.to, [RuntimeError("CUDA error: out of memory")]

    def move(network, device):
        if errors:
            raise errors.pop()
        return real(network, device)

    monkeypatch.setattr(Network, "to", move)
    assert len(fit(sample_training(False), seeds=2)["state"]["weights"]) == 2
    errors.append(RuntimeError("shapes cannot be multiplied"))
    with pytest.raises(RuntimeError, match="shapes"):
        fit(sample_training(False), seeds=2)


def test_torchs_own_refusal_of_memory_is_recognised():
    with pytest.raises(RuntimeError) as refusal:
        torch.empty(2**58)
    assert is_out_of_memory(refusal.value)


def test_deterministic_kernels_are_asked_for_and_the_callers_settings_return(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", True)
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":16:8")
    with deterministic_kernels():
        assert torch.are_deterministic_algorithms_enabled()
        assert (torch.backends.cudnn.deterministic, torch.backends.cudnn.benchmark) == (True, False)
    assert not torch.are_deterministic_algorithms_enabled()
    assert (torch.backends.cudnn.deterministic, torch.backends.cudnn.benchmark) == (False, True)


def test_a_network_with_time_for_a_step_or_two_is_stopped():
    late = replace(sample_training(False), run=RunControl(aim=time.monotonic()))
    with pytest.raises(Stopped, match="time for only"):
        fit(late, epochs="auto", blocks=[{"block": "mlp", "width": 256, "repeat": 3}] * 2)


@pytest.mark.parametrize(
    ("small", "large"),
    [
        ([{"block": "mlp", "width": 8}], [{"block": "mlp", "width": 24}]),
        ([{"block": "cnn", "filters": 2}, {"block": "mlp"}], [{"block": "cnn", "filters": 6}, {"block": "mlp"}]),
    ],
)
def test_a_widened_network_starts_as_its_parent(small, large):
    parent, child = (Network(blocks, (1, 36), 0, 2).eval() for blocks in (small, large))
    nn.init.normal_(parent.head.weight)
    inherit(child, len(large), Ancestor(len(small), {k: v.numpy() for k, v in parent.state_dict().items()}))
    torch.testing.assert_close(child(x := torch.randn(5, 36)), parent(x))


def test_a_grown_network_inherits_only_from_the_same_samples():
    def error(data, heritage, blocks, epochs):
        data = replace(data, run=RunControl(effort=0.5, heritage=heritage))
        return (predict_slot(fit(data, blocks=blocks, epochs=epochs, learning_rate=0.01), data.x) - data.y).std()

    data, heritage, wider = sample_training(False, 1), {}, [{"block": "mlp", "width": 96}]
    error(data, heritage, [{"block": "mlp"}], 200)
    assert error(data, dict(heritage), wider, 2) < 0.6 * error(data, {}, wider, 2)
    others = replace(data, samples=data.samples + 1)
    assert error(others, dict(heritage), wider, 2) == error(others, {}, wider, 2)


@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize(("form", "block"), [("sequence", "mlp"), ("sequence", "cnn"), ("image", "conv2d")])
def test_with_a_bypass_an_untrained_network_is_as_good_as_ridge(classes, form, block):
    data = sample_training(classes, 3, form)
    fitted = fit(data, blocks=[{"block": block}], components=4, bypass=True, learning_rate=1e-9)
    outputs, linear = (predict_slot(own, data.x) for own in (fitted, fit_slots(default_candidate("ridge"), [data])[0]))
    if classes:
        assert (outputs.argmax(axis=1) == linear.argmax(axis=1)).mean() > 0.9
    else:
        assert (outputs - data.y).std() < 1.15 * (linear - data.y).std()
    assert tuple(fitted["state"]["design"]["shape"]) == {"mlp": (4,), "cnn": (1, 12), "conv2d": (1, 6, 6)}[block]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("block", ["mlp", "cnn", "rnn"])
def test_one_seed_gives_one_network_on_a_gpu(block):
    data = replace(sample_training(False, 1), run=RunControl(device="auto"))
    first, second = (predict_slot(fit(data, blocks=[{"block": block}], seeds=2, augment=0.03), data.x) for _ in "12")
    np.testing.assert_array_equal(first, second)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_network_trained_on_a_gpu_predicts_on_the_cpu():
    data = replace(sample_training(False, 1), run=RunControl(device="auto"))
    assert (predict_slot(fit(data, epochs=100, seeds=2), data.x) - data.y).std() < 0.6 * data.y.std()


def test_an_ancestor_is_passed_on_without_torch():
    program = "import pickle, sys; pickle.load(sys.stdin.buffer); print('torch' in sys.modules)"
    ancestor = pickle.dumps(Ancestor(1, {"head.weight": np.ones((1, 2))}))
    assert subprocess.check_output([sys.executable, "-c", program], input=ancestor).strip() == b"False"
