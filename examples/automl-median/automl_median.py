"""A base that resists wrong lab values, and a block that reweights a network's channels."""

import numpy as np

from automl.plugin import Base, Block, Int, hookimpl


def fit(training, components):
    """Least absolute deviations on principal components, by reweighted least squares."""
    pca = training.pca()
    directions = pca.directions(np.diag(1 / pca.singular[:components]))
    design = np.column_stack([(training.x - pca.mean) @ directions, np.ones(len(training.y))])
    solutions = []
    for y in training.y.T:
        weights = np.ones(len(y))
        for _ in range(20):
            solution = np.linalg.lstsq(design * weights[:, None], y * weights)[0]
            weights = (np.abs(y - design @ solution) + 1e-4 * y.std() + 1e-12) ** -0.5
        solutions.append(solution)
    found = np.column_stack(solutions)
    return {"mean": pca.mean, "coefficients": directions @ found[:-1], "intercept": found[-1]}


def predict(state, x):
    return (x - state["mean"]) @ state["coefficients"] + state["intercept"]


def build(shape, width):
    from torch import nn

    class Squeeze(nn.Module):
        def __init__(self):
            super().__init__()
            self.gate = nn.Sequential(nn.Linear(shape[0], width), nn.ReLU(), nn.Linear(width, shape[0]), nn.Sigmoid())

        def forward(self, x):
            return x * self.gate(x.mean(dim=2))[..., None]

    return Squeeze()


@hookimpl
def automl_base():
    parameters = {"components": Int(2, 30, default=10)}
    return Base(
        "median",
        "Median regression on principal components",
        parameters=parameters,
        fit=fit,
        predict=predict,
        linear=True,
        per_target=True,
    )


@hookimpl
def automl_block():
    parameters = {"width": Int(2, 16, default=4, log=True)}
    return Block(
        "squeeze", "Squeeze and excitation", parameters=parameters, build=build, keeps=("sequence",), grows="width"
    )
