"""The course of a search, and its leaderboard."""

import numpy as np

from automl.fitting.labels import label_on
from automl.report.charts import COLOURS, Grid, Section, chart, line, points
from automl.searching.search import FinishedSearch
from automl.wording import counted

_LEADERS = 10


def section(finished: FinishedSearch) -> Section:
    losses = {trial: trial.line.scores.loss for trial in finished.trials if trial.validated and trial.line.scores}
    ranked, halted = sorted(losses, key=losses.__getitem__), sum(trial.line.halted for trial in finished.trials)
    found = Section(
        "The search",
        f"{len(ranked)} of {counted(len(finished.trials), 'trial')} finished. "
        + (f"The search stopped {halted} after a brief training or a single split. " if halted else "")
        + "A trial's own error is flattered by the choice of its setting, so trials are only compared with each other.",
    )
    if not ranked:
        return found
    least = losses[ranked[0]] + 1e-300
    measure = f"{'log loss' if finished.data.classes else 'error'}, as a multiple of the best trial's"
    times, relative = np.array(sorted((trial.line.at, loss / least) for trial, loss in losses.items())).T
    shown = relative <= 4 * max(1, np.median(relative) / 2)
    best = line(times, np.minimum.accumulate(relative), "best so far", line={"shape": "hv", "color": COLOURS[1]})
    traces = [points(times[shown], relative[shown], "trial"), best]
    found.charts.append(chart("Error over search time", traces, "seconds", measure))
    firsts = {trial.line.candidate["model"]: trial for trial in reversed(ranked)}.values()
    rows = [
        [rank, label_on(finished.data, trial.line.candidate), losses[trial] / least, f"{trial.line.seconds:.2f}"]
        for rank, trial in enumerate(ranked, 1)
        if rank <= _LEADERS or trial in firsts
    ]
    title = "Leaderboard: the first ten, and the best of each family"
    found.tables.append(Grid(title, ["rank", "candidate", measure, "seconds"], rows))
    return found
