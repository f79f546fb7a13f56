"""The entry point. Each command imports what it needs when it runs, so that help comes at once."""

import io
import sys
import warnings

import typer

from automl.cli import maintain, plugins, search, use
from automl.errors import ResultWarning, UserError

app = typer.Typer(
    help="Find, validate and use calibrations for spectra.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    search.search,
    search.inspect,
    use.predict,
    use.evaluate,
    maintain.refit,
    maintain.transfer,
    maintain.export,
    maintain.ui,
):
    app.command()(command)
app.add_typer(plugins.app, name="plugins")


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
