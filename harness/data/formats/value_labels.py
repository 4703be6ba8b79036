"""The value labels of Stata, SPSS and SAS, which give names to a variable's codes."""

import datetime
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.cautions import Caution
from harness.compat import infer_text
from harness.data.cells import as_text, quote, spell, to_series
from harness.data.names import find_column, tidy_names
from harness.data.table import RawTable
from harness.errors import listing
from harness.notices import RoutineNotice
from harness.options import DatasetOptions

ValueLabels = Mapping[Any, str]
"""The label of each code of one variable."""


def make_coded_table(
    frame: pd.DataFrame, labels: Mapping[str, ValueLabels], path: Path
) -> RawTable:
    """Make a table of the codes, with their labels beside them for `apply_value_labels`."""
    pairs = list(zip(tidy_names(frame.columns), frame.columns, strict=True))
    return RawTable(
        origin=str(path),
        names=tuple(name for name, _ in pairs),
        columns={name: _restore_type(frame[variable]) for name, variable in pairs},
        value_labels={
            name: {spell(code): label for code, label in labels[variable].items()}
            for name, variable in pairs
            if labels.get(variable)
        },
    )


def apply_value_labels(table: RawTable, options: DatasetOptions) -> RawTable:
    """Make a variable categorical if most of its codes have labels.

    Labels on only a few numbers, such as the ends of a scale, leave the variable numeric. A test
    file must be stacked first, so that it is read as the training file is.
    """
    if not table.value_labels:
        return table
    numeric = {
        find_column(one, table.names, table.origin, "dataset.numeric") for one in options.numeric
    }
    columns, roles, applied, strays = (
        dict(table.columns),
        dict(table.declared_roles),
        {},
        list[str](),
    )
    for name, own in table.value_labels.items():
        if name in numeric or (cells := columns[name]).dtype.kind in "mM":
            continue
        has_numbers = cells.dtype.kind in "iuf"
        positions, codes = pd.factorize(
            cells if has_numbers else to_series(as_text(cells)), sort=True
        )
        spellings = [spell(code) for code in codes]
        is_labelled = np.array([code in own for code in spellings], bool)
        if not has_numbers or not len(codes) or is_labelled.mean() > 0.5:
            categories = _name_codes(spellings, own)
            columns[name] = pd.Series(pd.Categorical.from_codes(positions, categories))
            roles[name], applied[name] = (
                "categorical",
                dict(zip(spellings, categories, strict=True)),
            )
        else:
            roles[name] = "numeric"
            strays += [
                f"{code} ({quote(own[code])}) in {quote(name)}"
                for code in map(spell, _find_stray_codes(codes[is_labelled], codes[~is_labelled]))
                if not _is_listed_as_missing(code, name, options)
            ]
    notices, cautions = list(table.notices), list(table.cautions)
    if applied:
        sentence = f"Value labels name the categories of {listing(applied, 6)} (dataset.numeric)."
        notices.append(RoutineNotice(sentence, "value labels"))
    if strays:
        message = (
            f"{table.origin} labels codes that lie apart from their column's numbers, and they are "
            f"read as amounts: {listing(strays, 4)}. If they mean that there is no answer, list "
            "them in dataset.missing. If they are amounts, list the column in dataset.numeric."
        )
        cautions.append(Caution("labelled_codes", message))
    return replace(
        table,
        columns=columns,
        declared_roles=roles,
        value_labels=applied,
        notices=tuple(notices),
        cautions=tuple(cautions),
    )


def _restore_type(cells: pd.Series) -> pd.Series:
    """Type what pyreadstat gives as objects, and take an empty text for a missing value."""
    if pd.api.types.is_object_dtype(cells.dtype):
        if isinstance(next(iter(cells.dropna()), None), datetime.time):
            return pd.to_timedelta(cells.map(str, na_action="ignore"))
        cells = infer_text(cells.infer_objects())
    return cells.mask(cells == "") if isinstance(cells.dtype, pd.StringDtype) else cells


def _name_codes(codes: list[str], labels: Mapping[str, str]) -> list[str]:
    """Return each code's label. Codes that share one stay apart, by having the code added."""
    names = [labels.get(code, "").strip() or code for code in codes]
    while len(counts := Counter(names)) < len(names):
        pairs = zip(names, codes, strict=True)
        names = [f"{name} ({code})" if counts[name] > 1 else name for name, code in pairs]
    return names


def _find_stray_codes(labelled: pd.Index, others: pd.Index) -> list[Any]:
    """Return the labelled numbers that do not continue the others, such as 99 for "refused"."""
    low, high = others.min(), others.max()
    return [code for code in labelled if not low - 1 <= code <= high + 1 or code < 0 <= low]


def _is_listed_as_missing(code: str, name: str, options: DatasetOptions) -> bool:
    listed = options.missing or ()
    markers = listed.get(name, ()) if isinstance(listed, Mapping) else listed
    return code in map(spell, markers)
