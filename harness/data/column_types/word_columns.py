"""Typing a column as categories or as free text."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from harness.compat import make_text_index, normalize_unicode
from harness.data.cells import (
    ArrowStrings,
    clean,
    factorize,
    quote,
    take_evenly,
    to_numpy,
    to_series,
    to_strings,
)
from harness.data.column_types.conventions import TableConventions
from harness.data.column_types.parser import ColumnParser, clean_categories, parse_numeric_markers
from harness.data.column_types.typed_column import TypedColumn
from harness.data.missing import choose_markers
from harness.errors import listing
from harness.notices import RoutineNotice


def type_words(
    name: str, text: ArrowStrings, role: str | None, conventions: TableConventions
) -> TypedColumn:
    """Type a column as free text or as categories."""
    codes, spellings = factorize(text)
    markers = conventions.given_markers(name)
    if markers is None:
        markers = (
            frozenset() if name in conventions.table.declared_roles else choose_markers(spellings)
        )
    if numbers := parse_numeric_markers(markers):  # The marker 9 matches the category 9.0 too.
        cells = clean(spellings).drop_null().to_pylist()
        markers |= {
            cell for cell in cells if set(parse_numeric_markers(frozenset([cell]))) & set(numbers)
        }
    if role == "text" or (role is None and _is_prose(spellings, len(text))):
        parser = ColumnParser(name=name, role="text", missing_markers=markers)
        return TypedColumn(parser, to_series(clean(text, markers)).array)
    values = to_strings(clean_categories(spellings, markers))
    categories = pc.unique(values.drop_null()).sort()
    positions = to_numpy(pc.fill_null(pc.index_in(values, categories), -1))
    codes = np.append(positions, -1)[codes]
    na_like = categories.filter(pc.is_in(categories, to_strings(["None", "NA", "N/A", "null"])))
    na_category = str(na_like[0]) if len(na_like) == 1 and (codes >= 0).all() else None
    parser = ColumnParser(
        name=name,
        role="categorical",
        missing_markers=markers,
        categories=tuple(categories.to_pylist()),
        na_category=na_category,
        value_labels=tuple(conventions.table.value_labels.get(name, {}).items()),
    )
    notices = list[str]()
    if words := clean(spellings.filter(positions < 0)).drop_null().to_pylist():
        shown = listing(map(quote, sorted(set(words))))
        notices.append(RoutineNotice(f"{shown} marks a missing value (dataset.missing)."))
    plain = pc.utf8_rtrim(pc.utf8_lower(normalize_unicode(categories[:1000], "NFKC")), ".")
    if len(pc.unique(plain)) < len(plain):
        notice = f"{quote(name)} has categories that are spelled nearly alike, kept apart."
        notices.append(RoutineNotice(notice, f"similar categories in {quote(name)}"))
    categories = make_text_index(to_series(categories))
    return TypedColumn(parser, pd.Categorical.from_codes(codes, categories), tuple(notices))


def _is_prose(spellings: ArrowStrings, n_rows: int) -> bool:
    """Tell free text from categories: it has many distinct cells, of several words each."""
    if len(spellings) <= min(100, n_rows / 2):
        return False
    preview = pc.utf8_trim_whitespace(take_evenly(spellings, 300))
    # Chinese, Japanese and Thai put no spaces between words.
    words = pc.count_substring_regex(preview, r"\s+|[\p{Han}\p{Hiragana}\p{Thai}]{2}")
    return bool(to_numpy(words).mean() >= 1.5)
