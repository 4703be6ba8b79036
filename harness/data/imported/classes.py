"""One list of classes for the truth, the decisions and the score columns of all sources."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.arrays import Ints
from harness.data.cells import as_text, distinct, quoted
from harness.data.imported.columns import Schema
from harness.data.imported.entries import Entry
from harness.data.labels import Classes, find_classes, is_number, is_whole
from harness.data.table import Table
from harness.data.target import check_classes, indicators
from harness.errors import HarnessError, listing
from harness.options import DatasetOptions, Limits

Source = tuple[Table, Schema]
Coded = dict[str, Ints]


def code_labels(
    sources: Sequence[Source], options: DatasetOptions, limits: Limits
) -> tuple[Classes, list[Coded], dict[str, int]]:
    """Return the classes, each source's label columns coded, and each score column's class."""
    first = sources[0][1].labels
    for table, schema in sources:
        if set(schema.labels) != set(first):
            raise HarnessError(
                f"{table.origin} and {sources[0][0].origin} have different truth_<label> columns.",
                "Give every file the same labels.",
            )
    if first:
        coded = [
            {name: indicators(table.columns[name], name, table.origin) for name in _columns(schema)}
            for table, schema in sources
        ]
        places = {label: at for at, label in enumerate(first)}
        return Classes(first, np.arange(len(first)), (), ()), coded, places

    counts, columns = Counter[str](), []
    for table, schema in sources:
        read = {}
        for name in _columns(schema):
            codes, text = distinct(as_text(table.columns[name]))
            _check_labels(text[:2000].to_pylist(), len(text), name, (table, schema), limits)
            read[name] = (codes, text.to_pylist())
            # The truth's spelling names a class, however often predictions spell it otherwise.
            often = np.bincount(codes + 1, minlength=len(text) + 1)[1:] * (name in schema.truth)
            counts.update(dict(zip(read[name][1], often.tolist(), strict=True)))
        columns.append(read)
    scored = [label for _, schema in sources for out in schema.outputs for label in out.scores]
    spellings = list(dict.fromkeys([*counts, *scored]))
    classes = find_classes(spellings, np.array([counts[text] for text in spellings], int), options)
    if len(spellings) > len(counts):  # A header in another case is no merged label.
        labelled = find_classes(list(counts), np.array(list(counts.values()), int), options)
        classes = replace(classes, cautions=labelled.cautions)
    index = dict(zip(spellings, classes.codes.tolist(), strict=False))
    coded = [
        {name: np.array([*map(index.get, text), -1])[codes] for name, (codes, text) in read.items()}
        for read in columns
    ]
    return classes, coded, {label: index[label] for label in scored}


def _columns(schema: Schema) -> list[str]:
    return [*schema.truth, *(name for output in schema.outputs for name in output.decisions)]


def _check_labels(labels: list[str], count: int, name: str, source: Source, limits: Limits) -> None:
    table, schema = source
    place = f"column {quoted(name)} of {table.origin}"
    fractions = [text for text in map(str.strip, labels) if is_number(text) and not is_whole(text)]
    if len(fractions) > 10 and not all(text.isdigit() or text.endswith(".0") for text in fractions):
        flag = "Name the true classes with --truth." if name in schema.truth else ""
        raise HarnessError(
            f"{place} holds numbers such as {quoted(fractions[0])}, not classes.",
            flag or "If they are scores, name the column with --score.",
        )
    check_classes(count, place, limits)


def used_classes(
    entries: Sequence[Entry], names: Sequence[str], scored: dict[str, int]
) -> tuple[Ints, list[str]]:
    """Return the classes that matter, and what to say of those that have no rows."""
    true = np.bincount(entries[0].truth, minlength=len(names)) > 0
    true_names = listing(quoted(names[at]) for at in np.flatnonzero(true).tolist())
    if true.sum() < 2:
        raise HarnessError(
            f"the truth of {entries[0].origin} has only the class {true_names}.",
            "Check --truth. A test set needs two classes or more.",
        )
    declared = np.isin(np.arange(len(names)), list(scored.values()))
    used = true.copy()
    for entry in entries:
        if entry.decisions is not None:
            predicted = np.bincount(entry.decisions, minlength=len(names)) > 0
            strange = predicted & ~true & ~declared
            # Beside two classes a third is likelier a misspelling, and would change every metric.
            if strange.any() and (true.sum() == 2 or not (predicted & true).any()):
                at = strange[entry.decisions].argmax()
                raise HarnessError(
                    f"{entry.origin} predicts {quoted(names[entry.decisions[at]])} in "
                    f"{entry.row(at)}, but the truth has only {true_names}.",
                    "Spell the labels alike, or name a column of scores with --score.",
                )
            used |= predicted
        columns = {scored[label]: values for label, values in entry.scores.items() if label}
        if columns and (min(columns) < 0 or not true[list(columns)].any()):
            raise HarnessError(
                f"the score columns of {entry.origin} are for "
                f"{listing(map(quoted, entry.scores))}, but the classes are {true_names}.",
                "End each column's name with its class, or check --score-prefix and --score.",
            )
        for code, values in columns.items():
            used[code] |= bool((np.abs(values) > 1e-9).any())
    notices = [
        f"{what} {listing(quoted(names[at]) for at in np.flatnonzero(mask).tolist())}."
        for what, mask in (
            ("Left out, as classes with no rows and no scores above 0:", declared & ~used),
            ("Predicted or scored, but true of no row:", used & ~true),
        )
        if mask.any()
    ]
    return np.flatnonzero(used), notices
