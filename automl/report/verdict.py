"""A calibration's verdict, in plain words."""

from automl.errors import listing
from automl.model.importance import regions_text
from automl.model.summary import Summary
from automl.report.page import Paragraph
from automl.report.words import expected_on, figures_text
from automl.searching.assembly import Calibrated
from automl.searching.search import FinishedSearch
from automl.selection import verdicts
from automl.wording import chance, counted, number


def about_results(summary: Summary, added: dict[str, str] | None = None) -> list[Paragraph]:
    """Return what the summary alone can say. `added` has further sentences for some targets."""
    found = [("Warning.", warning) for warning in summary["warnings"]]
    for name in summary["targets"]:
        found.append((f"{name}.", " ".join([*_about_target(summary, name), (added or {}).get(name, "")]).strip()))
    for name, own in summary.get("test", {}).get("targets", {}).items():
        figure = f"accuracy {own['accuracy']:.1%}" if "accuracy" in own else f"RMSEP {number(own['rmsep'])}"
        text = f"On {counted(own['samples'], 'new sample')}: {figure}. {own.get('verdict', '')}"
        found.append((f"Test set, {name}.", text))
    return found


def paragraphs(calibrated: Calibrated) -> list[Paragraph]:
    data, summary = calibrated.data, calibrated.model.summary
    comparisons = {name: _comparison(calibrated, target) for target, name in enumerate(data.targets)}
    odd = list(dict.fromkeys(suspect["id"] for suspect in summary["suspects"]))
    suspicious = [*data.findings, *([f"Suspect samples: {listing(odd)}."] if odd else [])]
    return [
        *about_results(summary, comparisons),
        ("Validation.", _about_validation(calibrated)),
        ("To check.", " ".join(suspicious) or f"Nothing {'else' if summary['warnings'] else 'suspicious'} was found."),
        ("The data.", " ".join(data.notes)),
    ]


def _about_validation(calibrated: Calibrated) -> str:
    data, units = calibrated.data, "whole samples, with all their scans"
    if data.batches:
        units = f"whole batches of '{data.batches.column}'"
    elif data.group_column:
        units = f"whole groups of '{data.group_column}'"
    text = f"{calibrated.model.summary['validation'].capitalize()}, holding out {units}. "
    text += "Each figure allows for the model's having been chosen among many."
    if data.unused_batches:
        text += (
            f" It did not hold out by {listing(data.unused_batches)}, so the error on a new batch or day may be larger:"
            " give such a column as --batch to measure that."
        )
    return text


def _about_target(summary: Summary, name: str) -> list[str]:
    sentences = [f"Expect {figures_text(summary['estimate'][name])} {expected_on(summary)}."]
    if within := summary.get("within_batch", {}).get(name):
        sentences.append(f"Within the known batches, expect {figures_text(within)}.")
    if with_all := summary.get("estimate_with_set_aside", {}).get(name):
        sentences.append(f"With the values that were given no weight, it would be {figures_text(with_all)}.")
    if summary["task"] == "regression" and "important" in summary:
        sentences.append(f"The model relies most on {regions_text(summary['important'][name])}.")
    if plain := summary.get("baseline", {}).get(name):
        sentences.append(f"Plain PLS has {figures_text(plain, limits=False)}.")
    if best := summary.get("best_pls", {}).get(name):
        sentences.append(
            f"The best preprocessed PLS, {best['name']}, has {figures_text(best['estimate'], limits=False)}."
        )
    return sentences


def _comparison(calibrated: Calibrated, target: int) -> str:
    data, held_out = calibrated.data, calibrated.selections[target].held_out
    if verdicts.weakness(data, target, held_out):
        return "Do not use this model for it: see the warning."
    if not (isinstance(calibrated, FinishedSearch) and calibrated.model.summary.get("baseline")):
        return ""
    rival = "the latter" if calibrated.preprocessed else "plain PLS"
    test = verdicts.compare(data, target, held_out, (calibrated.preprocessed or calibrated.plain)[target].held_out)
    verdict = f"The difference from {rival} could be chance"
    if test.significant:
        verdict = f"This model is {'better' if test.better else 'worse'} than {rival}, by more than chance"
    return f"{verdict} ({chance(test.p_value)}, over {counted(test.units, 'batch' if data.batches else 'sample')})."
