"""Write a new plugin package."""

import re
from importlib import resources
from pathlib import Path

from automl.errors import UserError, choose
from automl.plugin.registry import KINDS, registry

_PYPROJECT = """[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "{package}"
version = "0.1.0"
dependencies = ["automl-spectra"]

[project.entry-points.automl]
{name} = "{module}"

[tool.hatch.build.targets.wheel]
include = ["{module}.py"]

[tool.pytest.ini_options]
pythonpath = ["."]
"""
_TEST = """from automl.plugin import check_plugin
from {module} import PLUGIN


def test_keeps_the_contract():
    check_plugin(PLUGIN)
"""


def new_package(kind: str, name: str, folder: Path | None) -> Path:
    kind, name = choose(kind, KINDS, "kind"), name.replace("-", "_")
    if not re.fullmatch(r"[a-z][a-z0-9_]*[a-z0-9]", name):
        raise UserError(f"'{name}' is no plugin name: use lower-case letters, digits and _, starting with a letter.")
    if name in ("plugins", "spaces", "spectra") or any(taken == name for _, taken in registry().entries):
        raise UserError(f"The name '{name}' is taken.")
    names = {"name": name, "module": f"automl_{name}", "package": f"automl-{name.replace('_', '-')}"}
    folder = folder or Path(names["package"])
    if folder.exists() and any(folder.iterdir()):
        raise UserError(f"{folder} exists already.")
    template = (resources.files("automl.cli") / "templates" / f"{kind}.py.txt").read_text("utf-8")
    (folder / "tests").mkdir(parents=True)
    (folder / "pyproject.toml").write_text(_PYPROJECT.format(**names), encoding="utf-8")
    (folder / f"{names['module']}.py").write_text(template.replace("NAME", name), encoding="utf-8")
    (folder / "tests" / f"test_{name}.py").write_text(_TEST.format(**names), encoding="utf-8")
    return folder
