"""The data as a worker holds it."""

from dataclasses import dataclass

import numpy as np

from automl.data.dataset import Dataset
from automl.data.folds import ValidationPlan
from automl.data.layout import Layout
from automl.fitting.training import Training
from automl.fitting.view import View
from automl.plugin.control import RunControl
from automl.plugin.registry import plugins_in, registry
from automl.space.nodes import Candidate


@dataclass(frozen=True, kw_only=True)
class Workload:
    """All that a worker needs besides the spectra."""

    y: np.ndarray
    classes: bool
    layout: Layout
    groups: np.ndarray
    samples: np.ndarray
    plan: ValidationPlan
    seed: int
    plugin_files: dict[str, str]
    """The source of each plugin that was given as a file."""
    packages: dict[tuple[str, str], str]
    """The package of each plugin, by its kind and name."""

    @classmethod
    def of(cls, data: Dataset, plan: ValidationPlan, seed: int) -> "Workload":
        return cls(
            y=data.y,
            classes=data.classes is not None,
            layout=data.layout,
            groups=data.groups,
            samples=data.samples,
            plan=plan,
            seed=seed,
            plugin_files=registry().files,
            packages={key: entry.package for key, entry in registry().entries.items()},
        )

    def column_sets(self) -> list[list[int]]:
        """Return the columns of `y`, in sets that are known for the same rows and so can be fitted together."""
        sets: dict[bytes, list[int]] = {}
        for column, values in enumerate(self.y.T):
            sets.setdefault(np.isnan(values).tobytes(), []).append(column)
        return list(sets.values())

    def open(self, x: np.ndarray) -> "Workspace":
        for name, source in self.plugin_files.items():
            if registry().files.get(name) != source:
                registry().add_source(name, source)
        x = np.asarray(x).view()
        x.flags.writeable = False
        return Workspace(View(x, self.layout), self)


@dataclass(frozen=True)
class Workspace:
    """Lives as long as its worker, and so does its view's cache of transformed spectra and decompositions."""

    view: View
    workload: Workload

    def training(self, columns: list[int], rows: np.ndarray, run: RunControl) -> Training:
        """Return those of the rows that have values in these columns of `y`."""
        work = self.workload
        known = ~np.isnan(work.y[rows, columns[0]])
        rows = rows[known]
        return Training(
            view=self.view,
            rows=rows,
            y=work.y[np.ix_(rows, columns)],
            classes=work.classes,
            groups=work.groups[rows],
            samples=work.samples[rows],
            seed=work.seed,
            run=run,
        )

    def require_plugins(self, candidate: Candidate) -> None:
        """Name what a cluster's node lacks."""
        packages = self.workload.packages
        for kind, name in plugins_in(candidate, among=packages.keys() - registry().entries.keys()):
            raise LookupError(
                f"the {kind} plugin '{name}' is missing on this worker: install {packages[kind, name]} there"
            )
