"""The model file: a zip of one JSON manifest and plain arrays. Nothing in it is ever run."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from automl.errors import UserError
from automl.fitting.state import pack, shortest, unpack
from automl.writing import replacing

FORMAT = 2


def write(path: Path, content: dict[str, Any]) -> None:
    arrays: dict[str, np.ndarray] = {}
    packed = pack(content, arrays)
    short = {name: found for name, array in arrays.items() if (found := shortest(array))}
    arrays |= {name: array for name, (array, _) in short.items()}
    manifest = json.dumps({"format": FORMAT, "scales": {name: scale for name, (_, scale) in short.items()}, **packed})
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
        arrays |= {name: arrays[name].astype(float) * scale for name, scale in manifest.pop("scales", {}).items()}
        return unpack(manifest, arrays)
    except UserError:
        raise
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, TypeError, OSError, EOFError, RuntimeError) as error:
        raise UserError(f"{path} is not a model file, or is damaged or cut short ({error}).") from error
