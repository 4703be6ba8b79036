"""File formats, told apart by their content. Each reader turns a file into a Table."""

from pathlib import Path

from harness.data.formats import arff, delimited, excel, jsonl, libsvm, parquet
from harness.data.formats.content import decode, read_bytes
from harness.data.keys import LAYOUT, given_keys
from harness.data.table import Table, check_width, stack
from harness.errors import HarnessError
from harness.options import DatasetOptions, Limits

_BINARY = {"parquet": parquet, "excel": excel}
_TEXT = {"arff": arff, "jsonl": jsonl, "libsvm": libsvm, "delimited": delimited}


def read_file(path: Path, options: DatasetOptions, limits: Limits) -> Table:
    kind, table = _read(path, options, limits)
    return libsvm.aligned([table], options)[0] if kind == "libsvm" else table


def read_files(path: Path, test_path: Path, options: DatasetOptions, limits: Limits) -> Table:
    """Read a training file and a test file as one table."""
    kinds, tables = zip(*(_read(one, options, limits) for one in (path, test_path)), strict=True)
    if "libsvm" not in kinds:
        return stack(*tables)
    if kinds[0] != kinds[1]:
        raise HarnessError(f"only one of {path} and {test_path} is libsvm.", "Use one format.")
    return stack(*libsvm.aligned(tables, options))


def stem(path: Path) -> str:
    """Name a file without its extensions.

    >>> stem(Path("data/churn.csv.gz"))
    'churn'
    """
    return Path(path.stem).stem if path.suffix.lower() in (".gz", ".bz2", ".xz") else path.stem


def _read(path: Path, options: DatasetOptions, limits: Limits) -> tuple[str, Table]:
    data = read_bytes(path, limits)
    kind: str | None = options.format
    kind = kind or next((name for name, reader in _BINARY.items() if reader.fits(data)), None)
    if kind in _BINARY:
        reader = _BINARY[kind]
        table: Table = reader.read(data, path, options, limits)
    else:
        text, notices = decode(data, path, options.encoding)
        del data  # Large files are held once less while they are parsed.
        kind = kind or next(name for name, reader in _TEXT.items() if reader.fits(text))
        reader = _TEXT[kind]
        table = reader.read(text, path, options, limits).saying(*notices)
    check_width(len(table.names) - len(table.target), str(path), limits)
    if not len(table):
        raise HarnessError(f"{path} has no rows of data.", "Check that the export finished.")
    # Another file of the same command may need the key, so it is no error.
    idle = (LAYOUT - {"format", *reader.KEYS}).intersection(given_keys(options))
    notices = [f"dataset.{key} does not apply to {path} ({kind})." for key in sorted(idle)]
    return kind, table.saying(*notices)
