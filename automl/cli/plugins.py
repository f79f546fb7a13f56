"""`automl plugins`."""

import json
import sys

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
    entries = sorted(
        registry().entries.values(), key=lambda entry: (KINDS.index(entry.record.kind), entry.record.name)
    )
    rows = [
        {"kind": e.record.kind, "name": e.record.name, "package": e.package, "summary": e.record.summary}
        for e in entries
    ]
    print(
        json.dumps(rows)
        if as_json
        else "\n".join("{kind:10} {name:11} {package:15} {summary}".format(**row) for row in rows)
    )
