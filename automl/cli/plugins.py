"""`automl plugins`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from automl.cli import options as o

app = typer.Typer(help="List, start and check plugins.")


@app.callback(invoke_without_command=True)
def list_plugins(context: typer.Context, plugin: o.Plugins = None, as_json: o.Json = False) -> None:
    """List the installed plugins."""
    from automl.plugin.registry import KINDS, registry

    for file in plugin or ():
        registry().add_file(file)
    for problem in registry().problems:
        print(problem, file=sys.stderr)
    if context.invoked_subcommand:
        return
    entries = sorted(registry().entries.values(), key=lambda entry: (KINDS.index(entry.record.kind), entry.record.name))
    rows = [
        {"kind": e.record.kind, "name": e.record.name, "package": e.package, "summary": e.record.summary}
        for e in entries
    ]
    print(
        json.dumps(rows)
        if as_json
        else "\n".join("{kind:10} {name:11} {package:15} {summary}".format(**row) for row in rows)
    )


@app.command()
def new(
    kind: Annotated[str, typer.Argument(help="reader, transform, base, strategy, block or driver.")],
    name: str,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: automl-NAME.")] = None,
) -> None:
    """Write an installable package with a working plugin and its test."""
    from automl.cli.scaffold import new_package

    folder = new_package(kind, name, out)
    print(f"Wrote {folder}. Test it with `pytest {folder}` and install it with `pip install -e {folder.resolve()}`.")


@app.command()
def check(
    name: Annotated[str | None, typer.Argument(help="Default: all, or those of --plugin.")] = None,
    plugin: o.Plugins = None,
) -> None:
    """Test shapes, seeding, unchanged inputs, and saving and reloading in a fresh process."""
    from automl import conformance
    from automl.plugin.registry import registry

    from_files = [record for file in plugin or () for record in registry().add_file(file)]
    records = conformance.records_named(name) if name else from_files or [e.record for e in registry().entries.values()]
    failed = bool(registry().problems) and not name
    for record in records:
        try:
            conformance.check(record)
            print(f"ok      {record.kind} {record.name}", flush=True)
        except Exception as error:
            failed = True
            print(f"FAILED  {record.kind} {record.name}: {error if isinstance(error, AssertionError) else repr(error)}")
    raise typer.Exit(int(failed))
