"""JCAMP-DX."""

import contextlib
import io
from pathlib import Path

from automl.plugin import Reader, ReadOptions, Table, UserError, from_array


def read(path: Path, options: ReadOptions) -> list[Table]:
    import jcamp

    with contextlib.redirect_stdout(io.StringIO()):
        content = jcamp.readfile(str(path))
    blocks = [block for block in content.get("children") or [content] if len(block.get("y", ()))]
    tables = []
    for number, block in enumerate(blocks, 1):
        if len(block["y"]) != block.get("npoints", len(block["y"])):
            raise UserError(f"It announces {block['npoints']} points but holds {len(block['y'])}: it is cut short.")
        tables.append(from_array(block["y"], block["x"]))
        tables[-1].name = f"block{number}"
    return tables


PLUGIN = Reader("jcamp", "JCAMP-DX: .dx, .jdx, .jcamp", suffixes=["j?dx", "jcamp", "jcm"], read=read)
