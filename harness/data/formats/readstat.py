"""Reading the files of Stata, SPSS and SAS with ReadStat, within the limits on size.

pyreadstat does not promise the wording of its errors, and only this module reads it. An error
about an encoding that is not recognised as one is reported as damage, in pyreadstat's own words.
"""

import faulthandler
import io
import os
import subprocess
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from harness.data.formats.content import damaged_error
from harness.data.formats.memory_needs import estimate_table_memory
from harness.data.limits import MEGABYTE, check_memory, check_size, check_width
from harness.errors import HarnessError
from harness.options import Limits

_SAMPLE_BYTES = 4 * MEGABYTE
_PYTHON_STRING_BYTES = 64
# Only a crash gives this a status other than 0. The reading itself will name any other fault.
_HEADER_TRIAL = """
import contextlib, io, sys
sys.path += sys.argv[2:]
with contextlib.suppress(Exception):
    import pyreadstat
    read = getattr(pyreadstat, sys.argv[1])
    read(io.BytesIO(sys.stdin.buffer.read()), metadataonly=True, output_format="dict")
"""


@dataclass(frozen=True)
class ReadStatFile:
    """A file's bytes, the function of pyreadstat that reads them, and what messages call them."""

    function: str
    kind: str
    data: bytes
    path: Path
    encoding: str | None

    def call(self, **keywords: Any) -> tuple[pd.DataFrame, Any]:
        """Return the frame and the metadata that pyreadstat gives with these keywords."""
        import pyreadstat

        try:
            # It warns when it renames a repeated column, which every reader here does.
            with warnings.catch_warnings(action="ignore"):
                read = getattr(pyreadstat, self.function)
                frame, about = read(io.BytesIO(self.data), encoding=self.encoding, **keywords)
        except Exception as error:
            if isinstance(error, UnicodeError) or any(
                words in str(error) for words in ("encoding", "character set")
            ):
                tried = self.encoding or "the encoding that the file states"
                raise HarnessError(
                    f"the text in {self.path} cannot be read in {tried}.",
                    "Name its encoding in dataset.encoding, such as utf-8 or cp1252.",
                ) from error
            raise damaged_error(self.path, self.kind, error) from error
        return frame, about

    def read_table(self, limits: Limits) -> tuple[pd.DataFrame, Any]:
        """Check the size of the rows, and then return them with the metadata."""
        self._check_header()
        about = self.call(metadataonly=True)[1]
        n_columns = max(1, len(about.column_names))
        check_width(n_columns - 1, str(self.path), limits)
        n_strings = list(about.readstat_variable_types.values()).count("string")
        row_bytes = max(8 * n_columns, sum(about.variable_storage_width.values()))
        n_rows = about.number_rows
        if n_rows is None:
            n_rows = self._count_rows(about.column_names[:1], row_bytes, limits)
        check_size(n_rows * row_bytes, f"{self.path}, unpacked,", limits)

        n_text = 0
        if n_strings:
            sample, _ = self.call(row_limit=max(1, min(_SAMPLE_BYTES // row_bytes, 1000)))
            n_text = _count_text(sample) * n_rows // max(1, len(sample))
        n_cells = n_rows * n_columns
        # Without a number of rows, pyreadstat makes room for 100,000 at a time.
        n_reserved = n_cells if about.number_rows is not None else n_cells + 100_000 * n_columns
        own_memory = 8 * n_reserved + _PYTHON_STRING_BYTES * n_rows * n_strings + 2 * n_text
        check_memory(own_memory + estimate_table_memory(n_cells, n_text), str(self.path))
        return self.call(dates_as_pandas_datetime=True)

    def _check_header(self) -> None:
        """Read the header in another process, since a damaged one can crash ReadStat."""
        status = self._try_in_copy() if sys.platform == "linux" else self._try_in_new_process()
        if status:
            raise damaged_error(self.path, self.kind, ValueError("its header is not valid"))

    def _try_in_copy(self) -> int:
        import resource

        import pyreadstat

        # Python warns against forking beside threads, but the copy needs nothing that they hold.
        with warnings.catch_warnings(action="ignore"):
            if not (child := os.fork()):
                try:
                    faulthandler.disable()
                    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                    read = getattr(pyreadstat, self.function)
                    read(io.BytesIO(self.data), metadataonly=True, output_format="dict")
                finally:
                    os._exit(0)
        return os.waitpid(child, 0)[1]

    def _try_in_new_process(self) -> int:
        # The isolated interpreter imports nothing from the working folder that this one would not.
        command = [sys.executable, "-I", "-c", _HEADER_TRIAL, self.function, *sys.path]
        return subprocess.run(command, input=self.data, capture_output=True, check=False).returncode

    def _count_rows(self, first_column: list[str], row_bytes: int, limits: Limits) -> int:
        """Count the rows of a file that does not state their number, up to just past the limit."""
        most = min(limits.megabytes * MEGABYTE // row_bytes + 1, 2**31 - 1)
        return len(self.call(usecols=first_column, row_limit=most)[0])


def _count_text(frame: pd.DataFrame) -> int:
    return sum(len(cell) for _, cells in frame.items() for cell in cells if isinstance(cell, str))
