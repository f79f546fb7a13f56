"""The errors and warnings that users and plugins meet."""

import difflib
from collections.abc import Iterable, Sequence


class UserError(ValueError):
    """A mistake that the user can put right. The command line prints it and exits with 2."""


class ResultWarning(UserWarning):
    """Something that qualifies a result, such as a member that was dropped or a model too poor to use."""


class Stopped(Exception):
    """A trial ran out of time or was stopped early."""


def listing(items: Iterable[object], most: int = 8) -> str:
    names = [str(item) for item in items]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def choose(name: object, valid: Sequence[str], what: str) -> str:
    """The valid name that was meant, in any letter case; otherwise an error with the nearest one."""
    if name in valid:
        return str(name)
    same = [option for option in valid if option.casefold() == str(name).strip().casefold()]
    if len(same) == 1:
        return same[0]
    nearest = difflib.get_close_matches(str(name), valid, n=1, cutoff=0.4)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    raise UserError(f"Unknown {what} '{name}'.{hint} Choices: {listing(valid, 25) or 'none'}.")
