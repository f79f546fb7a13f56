"""Parquet tables."""

from pathlib import Path

from automl.plugin import Reader, ReadOptions, Table, check_size, from_frame


def read(path: Path, options: ReadOptions) -> list[Table]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas()
    return [from_frame(frame.reset_index() if any(frame.index.names) else frame, plain=options.spectra_in == "plain")]


PLUGIN = Reader("parquet", "Parquet tables: .parquet", suffixes=["parquet", "pq"], read=read)
