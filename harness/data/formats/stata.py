"""Stata's dta files."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Literal

from harness.compat import holds_text
from harness.data.formats.memory_needs import estimate_table_memory
from harness.data.formats.readstat import ReadStatFile
from harness.data.formats.value_labels import make_coded_table
from harness.data.limits import check_memory, check_size
from harness.data.table import RawTable
from harness.options import DatasetOptions, Limits

KEYS = ("encoding",)

_LONG_TEXT = 256


def detect(data: bytes) -> bool:
    """Tell whether the bytes begin with Stata's tag, or with the version byte of an older file."""
    return bool(re.match(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00", data))


def read(data: bytes, path: Path, options: DatasetOptions, limits: Limits) -> RawTable:
    """Read the variables with their value labels. The codes .a to .z are missing values."""
    file = ReadStatFile("read_dta", "Stata file", data, path, options.encoding)
    _check_shared_text(file, limits)
    frame, about = file.read_table(limits)
    return make_coded_table(frame, about.variable_value_labels, path)


def _check_shared_text(file: ReadStatFile, limits: Limits) -> None:
    """Check the size of the long strings (strL), which are stored once for any number of cells.

    They are counted in a copy of the file in which each is cut down to a note of its length.
    """
    at = file.data.find(b"</data><strls>GSO")
    if at < 0:
        return
    copy, at, has_long_text = bytearray(file.data), at + len(b"</data><strls>"), False
    header_size = 16 if b"<release>117" in copy[:40] else 20
    order: Literal["big", "little"] = "big" if b"<byteorder>MSF" in copy[:80] else "little"
    while copy.startswith(b"GSO", at):
        at += header_size
        length = int.from_bytes(copy[at - 4 : at], order)
        if length >= _LONG_TEXT:
            note, has_long_text = b"\x01%d\0" % length, True
            copy[at : at + len(note)] = note
        at += length
    if has_long_text:
        frame, _ = replace(file, data=bytes(copy)).read_table(limits)
        n_text = sum(
            int(cells.str.extract(r"^\x01(\d+)$", expand=False).astype(float).sum())
            for _, cells in frame.items()
            if holds_text(cells)
        )
        check_size(n_text, f"{file.path}, unpacked,", limits)
        check_memory(2 * n_text + estimate_table_memory(frame.size, n_text), str(file.path))
