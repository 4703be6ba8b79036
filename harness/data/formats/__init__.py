"""File formats, which are told apart by their content.

A format is a module that is listed below, and in `options.dataset.Format`. It has:

    KEYS: the `dataset.*` keys of a file's layout that it uses
    detect(content): whether a file is in this format
    read(content, path, options, limits): the file as a RawTable

The content is bytes for a binary format, and decoded text for the others. The modules `content`,
`dialect` and `layout` are no formats, but serve them.
"""

from pathlib import Path

from harness.data.formats import arff, delimited, excel, jsonl, libsvm, parquet
from harness.data.formats.content import decode, read_bytes
from harness.data.keys import LAYOUT_KEYS, given_keys
from harness.data.limits import check_width
from harness.data.table import RawTable, stack
from harness.errors import HarnessError
from harness.options import DatasetOptions, Limits

# Formats are tried in this order.
BINARY_FORMATS = {"parquet": parquet, "excel": excel}
TEXT_FORMATS = {"arff": arff, "jsonl": jsonl, "libsvm": libsvm, "delimited": delimited}


def read_file(path: Path, options: DatasetOptions, limits: Limits) -> RawTable:
    """Read a file in any format."""
    kind, table = _read(path, options, limits)
    return libsvm.align([table], options)[0] if kind == "libsvm" else table


def read_files(path: Path, test_path: Path, options: DatasetOptions, limits: Limits) -> RawTable:
    """Read a training file and a test file as one table."""
    kinds, tables = zip(*(_read(one, options, limits) for one in (path, test_path)), strict=True)
    if "libsvm" not in kinds:
        return stack(*tables)
    if kinds[0] != kinds[1]:
        raise HarnessError(f"only one of {path} and {test_path} is libsvm.", "Use one format.")
    return stack(*libsvm.align(tables, options))


def stem(path: Path) -> str:
    """Name a file without its extensions.

    >>> stem(Path("data/churn.csv.gz"))
    'churn'
    """
    return Path(path.stem).stem if path.suffix.lower() in (".gz", ".bz2", ".xz") else path.stem


def _read(path: Path, options: DatasetOptions, limits: Limits) -> tuple[str, RawTable]:
    data = read_bytes(path, limits)
    kind: str | None = options.format
    kind = kind or next(
        (name for name, reader in BINARY_FORMATS.items() if reader.detect(data)), None
    )
    if kind in BINARY_FORMATS:
        reader = BINARY_FORMATS[kind]
        table: RawTable = reader.read(data, path, options, limits)
    else:
        text, notices = decode(data, path, options.encoding)
        del data  # This frees one copy of a large file before it is parsed.
        kind = kind or next(name for name, reader in TEXT_FORMATS.items() if reader.detect(text))
        reader = TEXT_FORMATS[kind]
        table = reader.read(text, path, options, limits).with_notices(*notices)
    check_width(len(table.names) - len(table.target), str(path), limits)
    if not len(table):
        raise HarnessError(f"{path} has no rows of data.", "Check that the export finished.")
    # An unused key is no error here, since another file of the same command may need it.
    unused = (LAYOUT_KEYS - {"format", *reader.KEYS}).intersection(given_keys(options))
    notices = [f"dataset.{key} does not apply to {path} ({kind})." for key in sorted(unused)]
    return kind, table.with_notices(*notices)
