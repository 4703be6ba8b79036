"""A folder as the first release wrote it. Every release must load it: never rewrite it."""

import json
from pathlib import Path

import pandas as pd
import pytest

import harness
from tests.command import INLINE, run

FOLDER = Path(__file__).with_name("format_1")


@pytest.mark.parametrize(
    "name",
    ["estimates", "comparisons", "folds", "classes", "thresholds", "fits", "predictions", "splits"],
)
def test_every_table_loads_whole(name):
    (path,) = FOLDER.glob(f"{name}.*")
    stored = (
        pd.read_csv(path, dtype={"class": str}) if path.suffix == ".csv" else pd.read_parquet(path)
    )
    loaded = getattr(harness.load(FOLDER), name)[stored.columns]
    filled = stored.dropna(axis=1, how="all")
    pd.testing.assert_frame_equal(
        loaded[filled.columns].replace("", None), filled, check_dtype=False
    )


def test_it_can_be_shown_scored_and_compared(tmp_path):
    results = harness.load(FOLDER)
    assert json.loads((FOLDER / "results.json").read_text())["verdict"] in repr(results)
    assert harness.save(results, tmp_path).folder.joinpath("report.html").exists()
    for again in (harness.compare(FOLDER), harness.score(FOLDER / "predictions.parquet")):
        assert again.estimates.value.tolist() == pytest.approx(results.estimates.value.tolist())


def test_its_config_still_runs(tmp_path):
    assert run(tmp_path, "--config-dir", FOLDER, INLINE).index["dataset"]["rows"] == 40
