"""The commands that validate a model, watch it, and choose samples for it."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

import automl
from automl.cli import options as o
from automl.errors import UserError, listing
from automl.wording import counted

_SHOWN_ALARMS = 10


def _lab_errors(words: list[str] | None) -> float | dict[str, float] | None:
    found = {}
    for name, _, value in (word.rpartition("=") for word in words or ()):
        try:
            found[name] = float(value.replace(",", "."))
        except ValueError:
            raise UserError(f"--lab-error takes TARGET=VALUE, and '{value}' is not a number.") from None
    return found[""] if list(found) == [""] else found or None


def evaluate(
    model: o.ModelFile,
    data: o.Data,
    more_data: o.MoreData = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="A folder for a report and a row per sample.")] = None,
    against: Annotated[
        Path | None, Option(metavar="MODEL", help="Compare with this model on the same samples.")
    ] = None,
    lab_error: Annotated[
        list[str] | None, Option(metavar="TARGET=VALUE", help="The lab's own standard error. Repeatable.")
    ] = None,
    reference: o.Reference = None,
    zeros: o.Zeros = None,
    odd_values: o.OddValues = None,
    resample: o.Resample = False,
    decimal: o.Decimal = None,
    spectra_in: o.SpectraIn = None,
    plugin: o.Plugins = None,
    as_json: o.Json = False,
) -> None:
    """Validate a model on spectra with known lab values."""
    found = automl.evaluate(**o.as_arguments(locals() | {"lab_error": _lab_errors(lab_error)}))
    if as_json:
        print(json.dumps(found))
        return
    from automl.cli.console import print_evaluation, say

    for note in found["notes"]:
        say(note)
    print_evaluation(found, found["model"])
    if out:
        say(f"\nReport:  {out / 'report.html'}\nSamples: {out / 'samples.csv'}")


def monitor(
    model: o.ModelFile,
    data: o.Data,
    more_data: o.MoreData = None,
    out: Annotated[Path | None, Option(metavar="PAGE.html", help="Where the control charts go.")] = None,
    reference: o.Reference = None,
    zeros: o.Zeros = None,
    odd_values: o.OddValues = None,
    resample: o.Resample = False,
    decimal: o.Decimal = None,
    spectra_in: o.SpectraIn = None,
    plugin: o.Plugins = None,
    as_json: o.Json = False,
) -> None:
    """Chart check samples' errors and all spectra's distances, and say whether to go on."""
    found = automl.monitor(**o.as_arguments(locals()))
    if as_json:
        print(json.dumps(found))
        return
    lines = [*found["notes"], ""]
    if len(found["alarms"]) > _SHOWN_ALARMS:
        lines.append(f"The last {_SHOWN_ALARMS} of {len(found['alarms'])} alarms:")
    for alarm in found["alarms"][-_SHOWN_ALARMS:]:
        where = ", ".join(filter(None, [alarm["id"], alarm["date"]]))
        lines.append(f"Alarm for {alarm['target']} at point {alarm['point']} ({where}): {alarm['rule']}.")
    for name, own in [*found["targets"].items(), ("The spectra", found["spectra"])]:
        lines.append(f"{name}: {own['action']}. {own['advice']}")
    print("\n".join([*lines, f"\nVerdict: {found['action']}.", *([f"Charts: {out}"] if out else [])]))


def select(
    data: o.Data,
    count: Annotated[int, Option(metavar="N", help="How many samples to choose.")],
    out: Annotated[Path, Option(metavar="FILE.csv|FILE.xlsx", help="Where their ids go, the most useful first.")],
    more_data: o.MoreData = None,
    model: Annotated[
        Path | None, Option("--model", metavar="MODEL", help="Choose what adds most to this model.")
    ] = None,
    id: o.Id = None,
    odd_values: o.OddValues = None,
    resample: o.Resample = False,
    decimal: o.Decimal = None,
    spectra_in: o.SpectraIn = None,
    plugin: o.Plugins = None,
) -> None:
    """Choose the samples to send to the lab."""
    chosen = automl.select(**o.as_arguments(locals()))
    among = counted(chosen.attrs["candidates"], "sample")
    print("\n".join([*chosen.attrs["notes"], f"Wrote {count} of {among} to {out}: {listing(chosen.iloc[:, 0])}."]))
