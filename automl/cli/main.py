"""The entry point. Each command imports what it needs when it runs, so that help comes at once."""

import io
import shlex
import subprocess
import sys
import warnings
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import automl
from automl.api import COMMAND_LINE
from automl.cli import maintain, plugins, predict, routine, search, ui
from automl.errors import ResultWarning, UserError

_ONE_FILE_OPTIONS = ("--reference", "--test", "--paired", "--against")


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a second file for an option that takes one, where the last would win in silence."""
        for option in _ONE_FILE_OPTIONS:
            if sum(word.partition("=")[0] == option for word in args) > 1:
                raise UserError(f"{option} is given twice, and takes one value. Put the rows in one file.")
        return super().parse_args(ctx, args)


app = typer.Typer(
    help="Find, validate and use calibrations for spectra.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    search.search,
    search.inspect,
    predict.predict,
    routine.evaluate,
    routine.monitor,
    routine.select,
    maintain.refit,
    maintain.transfer,
    maintain.export,
    ui.ui,
):
    app.command(cls=_Command)(command)
app.add_typer(plugins.app, name="plugins")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"automl {automl.__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    quoted = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    COMMAND_LINE.set(quoted(["automl", *sys.argv[1:]]))


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    # The commands print these themselves, beside the result.
    warnings.simplefilter("ignore", ResultWarning)
    try:
        app(prog_name="automl")
    except (UserError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        print("Error: there is not enough memory. Close other programs, or use fewer rows.", file=sys.stderr)
        sys.exit(2)
