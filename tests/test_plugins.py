import ast
import json
import re
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from conftest import quick, run

from automl.cli.scaffold import new_package
from automl.plugin import Base, Outcome, Problem, check_plugin, hooks
from automl.plugin.registry import KINDS, Entry, registry
from automl.space.presets import load_preset
from automl_plugins.drivers.bayes import Bayes

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize("key", list(registry().entries), ids="-".join)
def test_every_built_in_keeps_the_contract(key):
    check_plugin(registry().entries[key].record)


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_package_passes_its_own_test(kind):
    folder = new_package(kind, "my_own", None)
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:hypothesispytest"], cwd=folder, capture_output=True, text=True
    )
    assert "1 passed" in done.stdout, done.stdout


GOOD = Base(
    "probe",
    "The mean",
    fit=lambda data: {"y": data.y.mean(axis=0)},
    predict=lambda state, x: np.tile(state["y"], (len(x), 1)),
)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"predict": lambda state, x: np.zeros((len(x), 9))}, "shape"),
        ({"explain": lambda state, x: {"loadings": x}}, "in explain, loadings has the shape"),
        ({"fit": lambda data: {"y": np.random.default_rng().normal(size=data.y.shape[1])}}, "same seed"),
        ({"fit": lambda data: {"y": np.negative(data.y, out=data.y)[0]}}, "changed its inputs"),
        ({"predict": lambda state, x: np.tile(state["y"] + x.mean(), (len(x), 1))}, "a row alone"),
        ({"fit": lambda data: {"y": data.y[0], "model": object()}}, "cannot be saved"),
        ({}, "fresh process"),
    ],
)
def test_the_check_catches_faults(change, fault):
    registry().entries["model", "probe"] = Entry(replace(GOOD, **change), "test")
    with pytest.raises(AssertionError, match=fault):
        check_plugin("probe")


def install(site, package, source):
    module = package.replace("-", "_")
    info = site / f"{module}-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[automl]\nplugin = {module}\n")
    (site / f"{module}.py").write_text(source)


def template(kind, name):
    return (new_package(kind, name, None) / f"automl_{name}.py").read_text()


def test_broken_and_clashing_plugins_are_named_and_a_missing_one_says_what_to_install(tmp_path, csv, space):
    site, source = tmp_path / "site", template("base", "near")
    install(site, "a-broken", "import nowhere_to_be_found")
    install(site, "b-first", source)
    install(site, "c-second", source)
    env = {"PYTHONPATH": str(site)}
    shown = run("plugins", "--json", env=env)
    assert {
        "kind": "base",
        "name": "near",
        "package": "b-first",
        "summary": "The mean of the nearest neighbours",
    } in json.loads(shown.splitlines()[0])
    assert "a-broken is broken: ModuleNotFoundError" in shown
    assert "Both b-first and c-second" in shown
    run(
        "search",
        "--task",
        "regression",
        "--data",
        csv,
        "--space",
        space("models: [near]"),
        "--trials",
        2,
        "--out",
        "run",
        "--no-track",
        env=env,
    )
    assert "install the package b-first" in run("predict", "run", "--data", csv, "--out", "out.csv", code=2)


def test_a_plugin_joins_the_default_space_and_the_hybrids():
    registry().add_source("near.py", template("base", "near"))
    registry().add_source("gated.py", template("block", "gated"))
    options = load_preset("default", registry().catalogue(), Problem(100, 50)).space.root.options
    for slot in (
        options,
        options["residual"].parameters["nonlinear"].options,
        options["cluster"].parameters["local"].options,
    ):
        assert "near" in slot
        assert "gated" in slot["network"].parameters["blocks"].each.options


def test_the_tutorial(flour):
    page = (DOCS / "plugins.md").read_text()
    for name, code in re.findall(r"```python\n# (\w+\.py)\n(.*?)```", page, re.DOTALL):
        Path(name).write_text(code)
    Path("mine.yaml").write_text(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    assert run("plugins", "check", *(f"--plugin={file}" for file in Path().glob("*.py"))).count("ok ") == 6
    assert quick(flour, plugins=["climb.py"], driver="climb", space="linear").summary["trials"] == 6
    model = quick(flour, plugins=["elastic.py", "gated.py"], space="mine.yaml", trials=2, driver="random")
    assert model.summary["families"].keys() == {"residual"}


def test_the_docs_name_every_hook_plugin_and_preset():
    from automl.space.presets import preset_names

    text = "".join(page.read_text() for page in DOCS.glob("*.md"))
    names = [
        *(name for name in vars(hooks) if name.startswith("automl_")),
        *(name for _, name in registry().entries),
        *preset_names(),
    ]
    assert [name for name in names if f"`{name}`" not in text] == []


def test_built_in_plugins_import_from_the_public_face_alone():
    import automl.plugin.nets

    faces = {"automl.plugin": [*automl.plugin.__all__, "nets"], "automl.plugin.nets": automl.plugin.nets.__all__}
    for file in (Path(__file__).parents[1] / "plugins").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import | ast.ImportFrom) else []
            module = getattr(node, "module", None)
            if module and module.partition(".")[0] == "automl":
                assert set(names) <= set(faces.get(module, ())), file
            assert module or "automl" not in [name.partition(".")[0] for name in names], file
    assert all(hasattr(automl.plugin, name) for name in automl.plugin.__all__)


def test_the_check_passes_in_a_process_that_has_imported_nothing_yet():
    assert run("plugins", "check", "svm").startswith("ok")


def test_the_check_still_catches_the_global_generator():
    def fit(data):
        return {"y": data.y.mean(axis=0) + 0 * np.random.rand()}  # noqa: NPY002

    registry().entries["model", "probe"] = Entry(replace(GOOD, fit=fit), "test")
    with pytest.raises(AssertionError, match="global random state"):
        check_plugin("probe")


def test_bayes_closes_every_trial_that_it_is_told_of():
    preset = load_preset("linear", registry().catalogue(), Problem(100, 50))
    driver = Bayes(replace(preset.space.only("ridge"), portfolio=()), seed=0)
    for turn in range(20):
        for proposal in [driver.ask(), driver.ask()]:
            driver.tell(Outcome(proposal, loss=None if turn == 3 else len(str(proposal)) / 100, cost=1.0))
    trials = driver._families["ridge"].study.trials
    completed = [json.dumps(trial.params) for trial in trials if trial.state.name == "COMPLETE"]
    assert "RUNNING" not in {trial.state.name for trial in trials}
    assert len(completed) == len(set(completed)) > 10


def test_the_names_of_the_first_release_can_still_be_imported():
    from automl import plugin

    assert plugin.Path is plugin.Sweep
    assert all(hasattr(plugin, name) for name in plugin.__all__)


def test_no_public_class_or_type_name_means_two_things():
    pattern = re.compile(r"^(?:class )?([A-Z][a-z]\w*)(?:[(:]| = )", re.MULTILINE)
    names = Counter(
        name for file in (DOCS.parent / "automl").rglob("*.py") for name in pattern.findall(file.read_text())
    )
    assert [name for name, count in names.items() if count > 1] == []
