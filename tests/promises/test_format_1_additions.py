"""A folder with the files that were added to format 1. Every release must load it: never edit it.

It is a race with weights, costs by row, subgroups, a learning curve, a gate and a final test, on
120 rows of churn.csv. Its report and its model were removed.
"""

import json
from pathlib import Path

import pandas as pd
import pytest

import harness
from tests.command import INLINE, run

FOLDER = Path(__file__).with_name("format_1_additions")
INDEX = json.loads((FOLDER / "results.json").read_text())


@pytest.mark.parametrize(
    "name",
    ["estimates", "comparisons", "thresholds", "slices", "learning_curve", "final_test", "errors"],
)
def test_every_table_loads_whole(name):
    # errors.csv gives a column that is no feature as it was written.
    stored = pd.read_csv(FOLDER / f"{name}.csv", dtype={"weight": str}).dropna(axis=1, how="all")
    loaded = getattr(harness.load(FOLDER), name)[stored.columns].replace("", None)
    assert len(stored)
    pd.testing.assert_frame_equal(
        *(one.astype(object).where(one.notna(), None) for one in (loaded, stored)),
        check_dtype=False,
    )


def test_the_race_the_gate_and_the_final_test_are_kept():
    results = harness.load(FOLDER)
    assert set(results.estimates.status) == {"complete", "stopped"}
    assert [vars(one) for one in results.gate.conditions] == INDEX["gate"]["conditions"]
    assert {one.in_final_test for one in results.gate.conditions} == {False, True}
    assert results.fitted_on == {name: one["fitted_on"] for name, one in INDEX["models"].items()}
    assert {"id", "sample_weight"} <= set(results.predictions)
    assert INDEX["verdict"] in repr(results)
    assert "Final test: On the 30 rows set aside" in repr(results)


def test_what_would_settle_each_tie_is_kept():
    outlooks = harness.load(FOLDER).leaderboards[0].deciding.outlook
    stored = INDEX["panels"][0]["outlooks"]
    assert any(stored["is_remote"])
    assert {key: getattr(outlooks, key).tolist() for key in stored} == stored


def test_it_can_be_drawn_and_compared(tmp_path):
    results, again = harness.load(FOLDER), harness.compare(FOLDER)
    assert harness.save(results, tmp_path).folder.joinpath("figures", "race.svg").exists()
    for name in ("estimates", "slices", "learning_curve"):
        stored = results.table(name).value.tolist()
        assert again.table(name).value.tolist() == pytest.approx(stored, nan_ok=True)


def test_its_config_still_runs(tmp_path):
    (tmp_path / "customers.csv").write_bytes((FOLDER / "customers.csv").read_bytes())
    ran = run(tmp_path, "--config-dir", FOLDER, INLINE, status=0 if INDEX["gate"]["passed"] else 3)
    assert ran.index["partition"] == INDEX["partition"]
