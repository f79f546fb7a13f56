"""What the commands print."""

import contextlib
import sys
import time
from typing import Any, Self

from automl.model.importance import regions_text
from automl.model.summary import Summary
from automl.report.words import expected_on, figures_text, headline, progress_text, share_text, suspect_text, value_text
from automl.searching.settings import Listener
from automl.searching.trials import TrialLine
from automl.tracking.links import TrialsLink
from automl.wording import counted

_SHOWN_MEMBERS, _SHOWN_SUSPECTS, _SHOWN_MISSES = 3, 5, 3


def say(text: str) -> None:
    # A reader that has gone away, such as `head`, must not cost the model.
    with contextlib.suppress(BrokenPipeError):
        print(text, flush=True)


class Printer(Listener):
    """One live line on a terminal, and a plain line every few seconds in a pipe."""

    def __init__(self) -> None:
        self._live: Any = None
        self._next = time.monotonic() + 3
        self.link: TrialsLink | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end_of_trials()

    def tracked(self, link: TrialsLink) -> None:
        self.link = link

    def say(self, text: str) -> None:
        say(text)

    def progress(self, seconds_left: float, trials: int, best: TrialLine | None) -> None:
        terminal = sys.stdout.isatty()
        if not terminal and time.monotonic() < self._next:
            return
        self._next = time.monotonic() + 10
        text = progress_text(seconds_left, trials, best)
        if not terminal:
            say(text)
            return
        from rich.status import Status
        from rich.text import Text

        if self._live is None:
            self._live = Status("", refresh_per_second=4)
            self._live.start()
        self._live.update(Text(text))

    def end_of_trials(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None


def print_estimate(summary: Summary) -> None:
    say(f"\nExpected {expected_on(summary)} ({summary['validation']}):")
    for name, ours in summary["estimate"].items():
        plain = summary.get("baseline", {}).get(name)
        say(f"  {name}: {figures_text(ours)}" + (f"; plain PLS: {figures_text(plain, limits=False)}" if plain else ""))
        if within := summary.get("within_batch", {}).get(name):
            say(f"    within the known batches: {figures_text(within)}")
        if with_all := summary.get("estimate_with_set_aside", {}).get(name):
            say(f"    with the values that were given no weight: {figures_text(with_all)}")
        if best := summary.get("best_pls", {}).get(name):
            say(f"    the best preprocessed PLS: {figures_text(best['estimate'], limits=False)}")
        if summary["task"] == "regression" and "important" in summary:
            say(f"    relies most on {regions_text(summary['important'][name])}")
        members = summary["blend"][name]
        for member in members[:_SHOWN_MEMBERS]:
            say(f"    {member['weight']:4.0%}  {member['name']}")
        if len(members) > _SHOWN_MEMBERS:
            say(f"          and {len(members) - _SHOWN_MEMBERS} more")
    if suspects := summary.get("suspects"):
        say(f"Suspect samples{', of which the report has more' if len(suspects) > _SHOWN_SUSPECTS else ''}:")
        for suspect in suspects[:_SHOWN_SUSPECTS]:
            say(f"  {suspect_text(suspect)}")
    for warning in summary["warnings"]:
        say(f"Warning: {warning}")


def print_evaluation(found: dict[str, Any], title: str) -> None:
    say(f"\n{title}: {counted(found['rows'], 'row')}, {found['rows_out_of_domain']} outside the model's domain.")
    for name, own in found["targets"].items():
        _print_figures(name, own)
        for test in own["verdicts"]:
            say(f"    {'passed' if test['passed'] else 'FAILED'}  {test['text']}")
        for miss in own["worst"][:_SHOWN_MISSES]:
            values = f"{value_text(miss['reference'])}, predicted {value_text(miss['predicted'])}"
            say(f"    missed  {miss['id']}: {values}" + (f" ({miss['reason']})" if miss["reason"] else ""))
        if duel := found.get("against", {}).get("targets", {}).get(name):
            say(f"    {duel['text']}")
        say(f"    {own['verdict']}")
    if found["in_training"]:
        say(f"Counted apart, as the model was trained on them: {counted(found['rows_in_training'], 'row')}.")
    for name, own in found["in_training"].items():
        _print_figures(name, own)


def _print_figures(name: str, own: dict[str, Any]) -> None:
    say(f"  {name} ({counted(own['samples'], 'sample')}): {headline(own)}")
    for label, rates in own.get("classes", {}).items():
        shares = ", ".join(f"{rate} {share_text(rates[rate])}" for rate in ("sensitivity", "specificity"))
        say(f"    {label} ({counted(rates['rows'], 'row')}): {shares}")
