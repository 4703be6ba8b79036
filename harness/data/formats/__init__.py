"""File formats, which are told apart by their content.

A format is a module that is listed below, and in `options.dataset.Format`. It has:

    KEYS: the `dataset.*` keys of a file's layout that it uses
    detect(content): whether a file is in this format
    read(content, path, options, limits): the file as a RawTable

The content is bytes for a binary format, and decoded text for the others. The other modules here
are no formats, but serve them.
"""

from dataclasses import replace
from functools import reduce
from pathlib import Path

from harness.data.formats import arff, delimited, excel, jsonl, libsvm, parquet, sas, spss, stata
from harness.data.formats.archives import open_table
from harness.data.formats.content import decode
from harness.data.formats.members import stem
from harness.data.formats.memory_needs import check_decoding, check_parsing, check_table
from harness.data.formats.spare_columns import drop_unshared_spares, settle_spare_columns
from harness.data.formats.value_labels import apply_value_labels
from harness.data.keys import LAYOUT_KEYS, given_keys
from harness.data.limits import check_width, guard_memory
from harness.data.table import RawTable, stack
from harness.errors import HarnessError
from harness.options import DatasetOptions, Limits

__all__ = ["read_file", "read_files", "stem"]

# Formats are tried in this order.
BINARY_FORMATS = {"parquet": parquet, "excel": excel, "stata": stata, "spss": spss, "sas": sas}
TEXT_FORMATS = {
    "arff": arff,
    "keel": arff,
    "jsonl": jsonl,
    "libsvm": libsvm,
    "delimited": delimited,
}


def read_file(path: Path, options: DatasetOptions, limits: Limits) -> RawTable:
    """Read a file in any format, a zip archive that holds one, or a folder of Parquet parts."""
    with guard_memory(path):
        kind, table = _read(path, options, limits)
        if kind == "libsvm":
            return libsvm.align([table], options)[0]
        return _settle_columns(table, options, limits)


def read_files(
    path: Path,
    test_path: Path | None,
    options: DatasetOptions,
    limits: Limits,
    final_path: Path | None = None,
) -> RawTable:
    """Read a training file as one table with its test file, that of a final test, or both."""
    given = {"dataset.test_path": test_path, "final_test.path": final_path}
    others = {key: one for key, one in given.items() if one is not None}
    with guard_memory(path):
        kinds, tables = zip(
            *(_read(one, options, limits) for one in (path, *others.values())), strict=True
        )
        for key, kind, other in zip(others, kinds[1:], tables[1:], strict=True):
            if tables[0].origin == other.origin != str(path):
                raise HarnessError(
                    f"dataset.path and {key} both lead to {other.origin}.",
                    f"Name the test file in the archive, as in {key}={path / 'test.csv'}",
                )
            if (kind == "libsvm") != (kinds[0] == "libsvm"):
                raise HarnessError(
                    f"only one of {path} and {others[key]} is libsvm.", "Use one format."
                )
        if kinds[0] == "libsvm":
            table = reduce(stack, libsvm.align(tables, options))
        else:
            table = _settle_columns(reduce(_stack_shared_columns, tables), options, limits)
    n_test_rows = len(tables[1]) if test_path else 0
    return replace(
        table, n_test_rows=n_test_rows, n_final_rows=len(tables[-1]) if final_path else 0
    )


def _stack_shared_columns(train: RawTable, test: RawTable) -> RawTable:
    return stack(drop_unshared_spares(train, test), drop_unshared_spares(test, train))


def _settle_columns(table: RawTable, options: DatasetOptions, limits: Limits) -> RawTable:
    """Make the choices that must be the same for a training file and its test file."""
    table = apply_value_labels(settle_spare_columns(table, options), options)
    if table.value_labels:
        check_table(table, options, limits)  # Labels can be far longer than their codes.
    return table


def _read(path: Path, options: DatasetOptions, limits: Limits) -> tuple[str, RawTable]:
    files = open_table(path, options.member, limits)
    if files.is_in_parts:
        kind, table = "parquet", parquet.read_parts(files.contents, files.path, options, limits)
    else:
        # The reader gets the only reference to the bytes, so that it can free them.
        kind, table = _parse(files.contents.popitem()[1], files.path, options, limits)
    check_width(len(table.names) - len(table.target), table.origin, limits)
    if not len(table):
        raise HarnessError(
            f"{table.origin} has no rows of data.", "Check that the export finished."
        )
    check_table(table, options, limits)
    used = set((BINARY_FORMATS | TEXT_FORMATS)[kind].KEYS)
    if options.format == kind:
        used.add("format")
    if files.uses_member:
        used.add("member")
    # An unused key is no error here, since another file of the same command may need it.
    unused = (LAYOUT_KEYS - used).intersection(given_keys(options))
    notices = [f"dataset.{key} does not apply to {path} ({kind})." for key in sorted(unused)]
    table = replace(table, cautions=(*files.cautions, *table.cautions))
    return kind, table.with_notices(*files.notices, *notices)


def _parse(
    data: bytes, path: Path, options: DatasetOptions, limits: Limits
) -> tuple[str, RawTable]:
    kind: str | None = options.format
    kind = kind or next(
        (name for name, reader in BINARY_FORMATS.items() if reader.detect(data)), None
    )
    if kind in BINARY_FORMATS:
        return kind, BINARY_FORMATS[kind].read(data, path, options, limits)
    check_decoding(data, path)
    text, notices = decode(data, path, options.encoding)
    del data  # This frees one copy of a large file before it is parsed.
    kind = kind or next(name for name, reader in TEXT_FORMATS.items() if reader.detect(text))
    check_parsing(text, kind, path)
    return kind, TEXT_FORMATS[kind].read(text, path, options, limits).with_notices(*notices)
