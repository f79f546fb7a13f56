"""The model file: a zip of one JSON manifest and plain arrays. Nothing in it is ever run."""

import hashlib
import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from automl.errors import UserError

FORMAT = 1


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which becomes `path` only once it is whole."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _pack(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject:
            raise TypeError("a state cannot hold an array of Python objects")
        # Named by content, so that what members share is stored once.
        content = hashlib.sha256(repr((value.dtype.str, value.shape)).encode() + value.tobytes())
        name = f"arrays/{content.hexdigest()[:24]}.npy"
        arrays[name] = value
        return {"_array": name}
    if isinstance(value, dict):
        if not all(isinstance(key, str) for key in value):
            raise TypeError("a state's keys must be text")
        return {key: _pack(item, arrays) for key, item in value.items() if not key.startswith("_")}
    if isinstance(value, list | tuple):
        return [_pack(item, arrays) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(f"a state holds arrays, numbers, text, lists and dicts, not {type(value).__name__}")


def _unpack(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, dict):
        return arrays[value["_array"]] if "_array" in value else {k: _unpack(v, arrays) for k, v in value.items()}
    return [_unpack(item, arrays) for item in value] if isinstance(value, list) else value


def digest(state: Any) -> str:
    return hashlib.sha256(json.dumps(_pack(state, {})).encode()).hexdigest()


def as_saved(value: Any) -> Any:
    """What would be left of a state after saving and loading it."""
    arrays: dict[str, np.ndarray] = {}
    return _unpack(_pack(value, arrays), arrays)


def write(path: Path, content: dict[str, Any]) -> None:
    arrays: dict[str, np.ndarray] = {}
    manifest = json.dumps({"format": FORMAT, **_pack(content, arrays)})
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.writestr("manifest.json", manifest, zipfile.ZIP_DEFLATED)
        for name, array in arrays.items():
            with archive.open(name, "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)


def read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise UserError(f"There is no model file {path}.")
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read("manifest.json"))
            version = manifest.pop("format")
            if version > FORMAT:
                raise UserError(
                    f"{path} has format {version}, from a newer release; this one reads up to {FORMAT}. "
                    "Upgrade automl-spectra."
                )
            arrays = {}
            for name in set(archive.namelist()) - {"manifest.json"}:
                with archive.open(name) as file:
                    arrays[name] = np.lib.format.read_array(file, allow_pickle=False)
                    file.read()  # the checksum is verified at the end
        return _unpack(manifest, arrays)
    except UserError:
        raise
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, TypeError, OSError, EOFError, RuntimeError) as error:
        raise UserError(f"{path} is not a model file, or is damaged or cut short ({error}).") from error
