"""The commands that make a model, or a file for other software, from a model."""

from pathlib import Path
from typing import Annotated

from typer import Option

import automl
from automl.cli import options as o

NewModel = Annotated[
    Path, Option("--out", metavar="MODEL", help="The new model file. Its report is written beside it.")
]
_SEARCHING = "Searching anew"


def refit(
    model: o.ModelFile,
    data: Annotated[
        list[str], Option(metavar="FILE...", help="The old samples and the new: a model holds no table of its samples.")
    ],
    out: NewModel,
    more_data: o.MoreData = None,
    search: Annotated[
        bool, Option("--search", help="Search anew, starting from the old members.", rich_help_panel=_SEARCHING)
    ] = False,
    time: Annotated[
        float | None, Option(metavar="SECONDS", help="60, or no limit with --trials alone.", rich_help_panel=_SEARCHING)
    ] = None,
    trials: Annotated[int | None, Option(help="Stop after this many trials.", rich_help_panel=_SEARCHING)] = None,
    space: Annotated[
        str | None, Option(metavar="NAME|FILE.yaml", help="Default: the old model's.", rich_help_panel=_SEARCHING)
    ] = None,
    reference: o.Reference = None,
    zeros: o.Zeros = None,
    odd_values: o.OddValues = None,
    exclude: o.Exclude = None,
    resample: o.Resample = False,
    decimal: o.Decimal = None,
    spectra_in: o.SpectraIn = None,
    plugin: o.Plugins = None,
) -> None:
    """Fit a model's recipe to old and new samples, and renew its intervals and domain."""
    asked = o.as_arguments(locals())
    from automl.api.maintenance import report_beside
    from automl.cli.console import Printer, print_estimate, print_evaluation, say
    from automl.report.words import refit_sentences

    with Printer() as printer:
        summary = automl.refit(**asked, listener=printer).summary
    for sentence in refit_sentences(summary):
        say(sentence)
    for change in summary["refit"]["corrections"]:
        old_value = change["old"] or "blank"
        say(
            f"Corrected by {change['file']}: {change['target']} of {change['id']}, from {old_value} to {change['new']}."
        )
    for note in summary["notes"] + summary["findings"]:
        # The rows that were left out are named in full above.
        if not note.startswith("Left out"):
            say(note)
    if before := summary["refit"]["before"]:
        print_evaluation(before, "The old model on the new samples")
    print_estimate(summary)
    say(f"\nWrote {summary['model']} to {out}.\nReport: {report_beside(out)}")


def transfer(
    model: o.ModelFile,
    data: Annotated[list[str], Option(metavar="NEW...", help="Samples measured on the new instrument.")],
    out: NewModel,
    more_data: o.MoreData = None,
    paired: Annotated[str | None, Option(metavar="OLD", help="The same samples on the model's own instrument.")] = None,
    reference: o.Reference = None,
    zeros: o.Zeros = None,
    odd_values: o.OddValues = None,
    resample: o.Resample = False,
    decimal: o.Decimal = None,
    spectra_in: o.SpectraIn = None,
    plugin: o.Plugins = None,
) -> None:
    """Adapt a model to a second instrument, or correct its slope and bias."""
    summary = automl.transfer(**o.as_arguments(locals())).summary
    from automl.api.maintenance import report_beside
    from automl.cli.console import print_estimate, say

    about = summary["transfer"]
    for note in [*about["notes"], f"Chosen by cross-validation on {about['samples']} samples: {about['method']}."]:
        say(note)
    print_estimate(summary)
    say(f"\nWrote {summary['model']} to {out}.\nReport: {report_beside(out)}")


def export(
    model: o.ModelFile,
    format: Annotated[
        str, Option(metavar="coefficients|mlflow|onnx", help="For a spreadsheet, MLflow or an ONNX runtime.")
    ],
    out: Annotated[Path, Option(metavar="PATH", help="A .csv, .xlsx or .onnx file, or a new folder for MLflow.")],
    plugin: o.Plugins = None,
) -> None:
    """Export a model for other software."""
    notes = automl.export(**o.as_arguments(locals()))
    print("\n".join([f"Wrote {out}.", *notes]))
