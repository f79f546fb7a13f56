"""Writers of instruments' binary files, and what the tests of their readers share."""

import struct
from pathlib import Path

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from automl.api.reading import load_table

# Multiples of 1/64 below 4 are exact in each format's number types.
VALUES = st.integers(-255, 255).map(lambda number: number / 64)
RANGES = st.sampled_from([(4000.0, 400.0), (350.0, 2500.0), (-50.5, 1800.25)])
X = (np.arange(18).reshape(3, 6) + 1) / 32


def spectra_arrays(most_rows=4):
    return arrays(float, st.tuples(st.integers(1, most_rows), st.integers(2, 12)), elements=VALUES)


def read_bytes(content, name, part=None):
    Path(name).write_bytes(content)
    return load_table(f"{name}:{part}" if part else name)


def assert_holds(table, spectra, first, last):
    spectra = np.atleast_2d(spectra)
    axis = np.linspace(first, last, spectra.shape[1])
    np.testing.assert_allclose(table.axis, np.sort(axis), rtol=1e-6, atol=1e-4)
    np.testing.assert_allclose(table.spectra, spectra[:, np.argsort(axis)], rtol=1e-12)


def noted(table, words):
    return any(words in note for note in table.notes)


def packed(values, number_type="<f4"):
    return np.asarray(values).astype(number_type).tobytes()


def patched(content, start, layout, *values):
    changed = bytearray(content)
    struct.pack_into(layout, changed, start, *values)
    return bytes(changed)


def omnic_spectrum(values, first=4000, last=400, signal=17, axis=1, title=None):
    header = struct.pack("<4I2f", 3, len(values), axis, signal, first, last).ljust(140, b"\0")
    titles = [] if title is None else [(107, title.encode("cp1252").ljust(264, b"\0"))]
    return [(2, header), *titles, (27, b"Collect Sample\0"), (3, packed(values))]


def omnic_file(*spectra):
    blocks = [block for spectrum in spectra for block in spectrum]
    start, directory = 304 + 16 * len(blocks), b""
    for key, content in blocks:
        directory += struct.pack("<HII6x", key, start, len(content))
        start += len(content)
    header = patched(b"Spectral Data File\r\n".ljust(304, b"\0"), 294, "<H", len(blocks))
    return header + directory + b"".join(content for _, content in blocks)


def perkin_elmer_set(values, first=4000, last=400, labels=("cm-1", "A"), alias="", file_type="Spectrum", points=None):
    def block(number, content):
        return struct.pack("<hI", number, len(content)) + content

    def text(words):
        return struct.pack("<HH", 29987, len(words)) + words.encode()

    members = {
        -29825: block(121, b"history"),
        -29838: struct.pack("<H2d", 29981, first, last),
        -29836: struct.pack("<Hd", 29979, (last - first) / (len(values) - 1)),
        -29835: struct.pack("<HI", 29995, points or len(values)),
        -29833: text(labels[0]),
        -29832: text(labels[1]),
        -29829: text(file_type),
        -29823: text(alias),
        -29828: struct.pack("<HI", 29974, 8 * len(values)) + packed(values, "<f8"),
    }
    return block(120, b"".join(block(*member) for member in members.items()))


def perkin_elmer_file(*data_sets):
    return b"PEPE2D constant interval DataSet file".ljust(44, b"\0") + b"".join(data_sets)


def wire_file(spectra, first=3200, last=100, planned=None, axis_unit=1, extra=(), **positions):
    def block(name, content):
        return struct.pack("<4sIQ", name, 0, 16 + len(content)) + content

    measured, points = spectra.shape
    planned = planned or measured
    origins = {11: np.arange(measured)} | {0x80000003 + "xyz".index(name): at for name, at in positions.items()}
    lists = [
        struct.pack("<II16x", kind, 5) + packed(at, "<f8").ljust(8 * planned, b"\0") for kind, at in origins.items()
    ]
    header = patched(block(b"WDF1", bytes(496)), 60, "<IQQ4I", points, planned, measured, 1, 1, points, len(origins))
    blocks = [
        (b"DATA", packed(spectra).ljust(4 * points * planned, b"\0")),
        (b"YLST", struct.pack("<IIf", 4, 16, 1)),
        (b"XLST", struct.pack("<II", 1, axis_unit) + packed(np.linspace(first, last, points))),
        (b"ORGN", struct.pack("<I", len(lists)) + b"".join(lists)),
        *((name, bytes(20)) for name in extra),
    ]
    return patched(header, 152, "<I", 6) + b"".join(block(*entry) for entry in blocks)


def asd_file(stored, reference=None, version=7, display=1, in_use=True, double=True, saturation=0, description=b""):
    """The axis starts at 350 nm, in steps of 2."""
    number_type = "<f8" if double else "<f4"
    header = (b"ASD" if version == 1 else b"as%d" % version).ljust(484, b"\0")
    header = patched(header, 186, "<BI2fB4xH", display, 0, 350, 2, 2 * double, len(stored))
    content = patched(header, 422, "B", saturation) + packed(stored, number_type)
    if version == 1:
        return content
    reference_header = struct.pack("<h2dH", -in_use, 45000.0, 45000.1, len(description)) + description
    return content + reference_header + packed(reference, number_type)


def spc_file(spectra, first=4000, last=400, form="new", numbers="i4", axes="even", types=(1, 2), labels=b"", ranges=()):
    """`axes` is even, listed, own or directory. With the last two, `ranges` may give each subfile's first and last."""
    order, multifile = ">" if form == "big-endian" else "<", len(spectra) > 1
    axis_flags = {"even": 0, "listed": 128, "own": 192, "directory": 192}[axes]
    flags = (numbers == "i2") | 4 * multifile | 32 * bool(labels) | axis_flags
    main_exponent = -128 if numbers == "f4" else 3

    subfiles = []
    for place, values in enumerate(spectra):
        exponent = main_exponent if numbers == "f4" else main_exponent + place
        scale = 1 if numbers == "f4" else 2.0 ** (8 * int(numbers[1]) - exponent)
        stored = packed(np.asarray(values) * scale, order + numbers)
        if form == "old" and numbers == "i4":
            stored = b"".join(stored[at + 2 : at + 4] + stored[at : at + 2] for at in range(0, len(stored), 4))
        own_axis = np.linspace(*(ranges[place] if ranges else (first, last)), len(values) * (axis_flags == 192))
        # A single spectrum's own exponent is left at 0, as some programs leave it.
        header = struct.pack(order + "xbH12xI12x", exponent * multifile, place, len(own_axis))
        subfiles.append(header + packed(own_axis, order + "f4") + stored)

    points, body = len(spectra[0]), b"".join(subfiles)
    if form == "old":
        header = struct.pack("<BBh3f2B", flags, 0x4D, main_exponent, points, first, last, *types)
        return header.ljust(194, b"\0") + labels.ljust(30, b"\0") + body
    if axes == "listed":
        body = packed(np.linspace(first, last, points), order + "f4") + body
    elif axes == "own":
        points = 0
    elif axes == "directory":
        # The subfiles are stored last to first, so that only the directory gives their order.
        points = 512 + len(body)
        starts = points - np.cumsum([len(subfile) for subfile in subfiles])
        body = b"".join(subfiles[::-1]) + b"".join(struct.pack(order + "I8x", start) for start in starts)
    version = 0x4C if form == "big-endian" else 0x4B
    header = struct.pack(order + "BBxbI2dI2B", flags, version, main_exponent, points, first, last, len(spectra), *types)
    return (header.ljust(218, b"\0") + labels).ljust(512, b"\0") + body


def opus_parameters(**parameters):
    content = b""
    for name, value in parameters.items():
        if isinstance(value, str):
            type_code, stored = 3, value.encode().ljust(4, b"\0")
        else:
            type_code, stored = (
                (0, struct.pack("<i", value)) if isinstance(value, int) else (1, struct.pack("<d", value))
            )
        content += struct.pack("<4sHH", name.encode(), type_code, len(stored) // 2) + stored
    return content + b"END".ljust(8, b"\0")


def opus_spectrum(code, values, first=4000, last=400, scale=1.0, integers=False, compact=False, unit="WN"):
    """Return a data block and its status block. Several rows of values make a series."""
    number_type = "<i4" if integers else "<f4"
    if np.ndim(values) == 2:
        code |= 0x500000
        header = struct.pack("<8i", 0, len(values), 32, 4 * values.shape[1], 152, 1, 0, len(values) - 1)
        record = patched(bytes(152), 104, "<d", scale)
        data = header + b"".join(packed(row / scale, number_type) + record for row in values)
    elif compact:
        code, data = code | 0x200000, bytes(12) + packed(values / scale, number_type)
    else:
        data = packed(values / scale, number_type) + packed([999])
    status = opus_parameters(
        DPF=1 + integers,
        NPT=np.shape(values)[-1],
        FXV=float(first),
        LXV=float(last),
        CSF=scale,
        MXY=np.max(values),
        MNY=np.min(values),
        DXU=unit,
    )
    return [(code, data), (code | 0x10, status)]


def opus_file(*spectra):
    blocks = [block for spectrum in spectra for block in spectrum]
    room = len(blocks) + 3
    start, directory = 24 + 12 * room, struct.pack("<3I", 0x3400, 3 * room, 24)
    for code, content in blocks:
        directory += struct.pack("<3I", code, len(content) // 4, start)
        start += len(content)
    header = b"\n\n\xfe\xfe" + struct.pack("<d3I", 920622.0, 24, room, len(blocks) + 1)
    return header + directory.ljust(12 * room, b"\0") + b"".join(content for _, content in blocks)
