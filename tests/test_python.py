"""The public functions, their reference page, and notebooks."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest
from conftest import HOSTILE, quick, spectra_of

import automl

FUNCTIONS = [name for name in automl.__all__ if name.islower()]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_parameter_is_in_the_docstring_and_in_the_reference(name):
    function = getattr(automl, name)
    parameters = list(inspect.signature(function).parameters)
    assert sorted(re.findall(r"^    (\w+): ", function.__doc__, re.MULTILINE)) == sorted(parameters)
    page = (Path(__file__).parents[1] / "docs/python-reference.md").read_text("utf-8")
    own = page.partition(f"## {name}\n")[2].partition("\n## ")[0]
    assert not [
        own_name for own_name in parameters if f"`{own_name}`" not in own and own_name not in ("listener", "started")
    ]


def test_read_gives_a_frame_that_stands_for_the_file(flour):
    frame = flour.assign(sample=flour["sample"].str[1:]).rename(
        columns=lambda name: f"{name} nm" if name[0].isdigit() else name
    )
    frame.to_csv("lab.csv", index=False, sep=";", decimal=",")
    found = automl.read("lab.csv")
    assert (found["sample"][0], found.protein.dtype) == ("001", float)
    np.testing.assert_allclose(spectra_of(found), spectra_of(flour))
    from_frame, from_file = quick(found), quick("lab.csv")
    assert (from_frame.name, from_frame.inputs.units.axis) == (from_file.name, "nm")
    assert from_frame.summary["audit"]["values"] == from_file.summary["audit"]["values"]
    assert from_frame.summary["audit"]["command"].startswith("automl.search(data=<DataFrame>, trials=6,")


def test_a_notebook_shows_a_searchs_progress_and_the_model(flour):
    import nbformat
    from nbclient import NotebookClient

    flour.rename(columns={"protein": HOSTILE + "$x_$"}).to_csv("lab.csv", index=False)
    code = "import automl\nautoml.search('lab.csv', trials=4, executor='inline')"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    progress, result = (
        own.data for own in NotebookClient(notebook, timeout=120).execute().cells[0].outputs if "data" in own
    )
    assert progress["text/plain"].startswith("Searched: 4 trials, best single model")
    assert "Expect RMSE" in result["text/html"]
    assert result["text/html"].count("<img") == result["text/html"].count("data:image/png") == 4
