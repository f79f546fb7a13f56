"""What the functions give back besides models."""

import warnings
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from automl.errors import ResultWarning
from automl.model.calibration import Calibration

if TYPE_CHECKING:
    from automl.report.page import Page


class Findings(dict[str, Any]):
    """What the command prints with `--json`. In a notebook it shows its verdicts and charts."""

    def __init__(self, figures: Mapping[str, Any], columns: Mapping[str, Any], page: Callable[[], "Page"]) -> None:
        super().__init__(figures)
        self._columns, self._page = columns, page

    @property
    def samples(self) -> Any:
        """A data frame with a row for each spectrum."""
        import pandas as pd

        return pd.DataFrame(self._columns)

    def _repr_html_(self) -> str:
        from automl.report.notebook import page_html

        return page_html(self._page())


def warn_of(model: Calibration) -> None:
    for warning in model.summary["warnings"]:
        warnings.warn(warning, ResultWarning, stacklevel=3)
