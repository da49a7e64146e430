"""Chunks of records, which the reader has split apart and a worker will parse."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

from .csv_tables import Table


class Format(str, Enum):
    text = "text"
    jsonl = "jsonl"
    csv = "csv"
    parquet = "parquet"


@dataclass(frozen=True)
class RowLayout:
    """How one file holds its rows."""

    format: Format
    text_field: str
    encoding: str = "UTF-8"
    table: Table = Table(",")  # Only for CSV.
    is_document: bool = False  # The JSON is one value, not one on each line.


@dataclass(frozen=True)
class Chunk:
    """Consecutive records of one file."""

    file: str
    layout: RowLayout
    lines: Sequence[int]  # Where each record starts. In Parquet or a JSON array, its number.
    records: Any  # A list of lines or of CSV records, or a Parquet record batch.
    n_bytes: int  # Of the file as it is stored, for the progress bar.
    size: int  # In characters, for sharing out the work.

    def describe(self) -> str:
        """Say how the file is being read."""
        layout = self.layout
        if layout.format is Format.parquet:
            return "Parquet"
        if layout.format is Format.csv:
            table = layout.table
            kind = f"CSV with {table.separator!r} and its header on line {table.header_line}"
        elif layout.format is Format.jsonl:
            kind = "one JSON document" if layout.is_document else "JSONL"
        else:
            kind = "one text a line"
        return f"{kind}, in {layout.encoding}"
