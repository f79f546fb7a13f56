"""Figures as text."""

from typing import Any


def score_text(scores: dict[str, dict[str, Any]]) -> str:
    return ", ".join(
        f"{name} RMSE {own['rmse']:.4g}" if "rmse" in own else f"accuracy {own['accuracy']:.1%}"
        for name, own in scores.items()
    )


def figures_text(own: dict[str, float], limits: bool = True) -> str:
    if "rmse" in own:
        span = f" (95%: {own['rmse_low']:.3g} to {own['rmse_high']:.3g})" * limits
        return f"RMSE {own['rmse']:.4g}{span}, R² {own['r2']:.3f}"
    return (
        f"accuracy {own['accuracy']:.1%}" + f" (95%: {own['accuracy_low']:.1%} to {own['accuracy_high']:.1%})" * limits
    )
