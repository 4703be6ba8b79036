"""Typing the rows of a final test's own file in the way that the study's rows were typed."""

from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from harness.cautions import Caution
from harness.data.cells import as_text, clean, is_present, quote
from harness.data.column_types.parser import ColumnParser
from harness.data.column_types.typed_column import report_unreadable
from harness.data.features import TypedFeatures
from harness.data.table import RawTable, as_csr
from harness.errors import HarnessError


def append_final_rows(features: TypedFeatures, final: RawTable) -> TypedFeatures:
    """Return the study's features with those of the final test's rows below them."""
    if not features.reader.parsers:
        from scipy import sparse

        return replace(features, values=as_csr(sparse.vstack([features.values, final.matrix])))
    final, columns, cautions = final.densify(final.names), {}, list(features.cautions)
    parsers = {parser.name: parser for parser in features.reader.parsers}
    for parser in features.reader.parsers:
        own, cells = features.values[parser.name], final.columns[parser.name]
        try:
            added = pd.Series(parser.parse(cells))
        except HarnessError as error:
            raise HarnessError(f"in final_test.path, {error.cause}", error.fix) from error
        if parser.role == "categorical":
            columns[parser.name] = both = pd.Series(union_categoricals([own, added]))
            # A model that is refitted on all rows knows the new categories too.
            parsers[parser.name] = replace(parser, categories=tuple(both.cat.categories))
        else:
            columns[parser.name] = pd.concat([own, added], ignore_index=True)
        cautions += _check_unreadable(parser, cells)
    reader = replace(features.reader, parsers=tuple(parsers.values()))
    return replace(features, values=pd.DataFrame(columns), reader=reader, cautions=tuple(cautions))


def _check_unreadable(parser: ColumnParser, cells: pd.Series) -> list[Caution]:
    """A column with stray cells in the study lets any cell become missing, so count those."""
    if not parser.coerce_errors:
        return []
    text = clean(as_text(cells), parser.missing_markers)
    values = replace(parser, missing_markers=frozenset()).parse(cells)
    place = f"column {quote(parser.name)} of final_test.path"
    remarks = report_unreadable(
        parser, text, is_present(text) & np.isnan(values), place, contested=False
    )
    return [remark for remark in remarks if isinstance(remark, Caution)]
