"""All that a release offered is still there. Additions pass, and removals and renames fail."""

import json

import pandas as pd
import pytest

import harness
from tests.command import run
from tests.promises import surface
from tests.promises.releases import SURFACES


@pytest.fixture(scope="module", params=SURFACES)
def released(request):
    return json.loads(surface.recorded_path(request.param).read_text())


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return surface.make_runs(tmp_path_factory.mktemp("runs"))


def lost_names(released, today):
    """Return the released names that today's lists lack, each with the key of its list."""
    return [
        f"{key}: {name}"
        for key, names in released.items()
        for name in names
        if name not in today.get(key, [])
    ]


def changed_values(released, today, path=""):
    """Return what differs between two JSON values. Keys that only `today` has are allowed."""
    if not (isinstance(released, dict) and isinstance(today, dict)):
        if isinstance(released, float | list):
            released = pytest.approx(released)
        return [] if today == released else [f"{path} was {released!r} and is {today!r}"]
    changes = []
    for key, value in released.items():
        if key in today:
            changes += changed_values(value, today[key], f"{path}/{key}")
        else:
            changes.append(f"{path}/{key} is gone")
    return changes


def test_exported_names(released):
    assert lost_names(released["names"], surface.exported_names()) == []
    assert issubclass(harness.HarnessError, ValueError)
    assert isinstance(harness.__version__, str)


def test_parameters_keep_their_name_kind_position_and_default(released):
    assert changed_values(released["signatures"], surface.signatures()) == []


def test_new_parameters_are_optional(released):
    today = surface.signatures()
    required = [
        f"{function}: {name}"
        for function, parameters in released["signatures"].items()
        for name, text in today[function].items()
        if name not in parameters and " = " not in text and not text.startswith("variadic")
    ]
    assert required == []


def test_formulas_return_the_same_fields_and_values(released):
    assert changed_values(released["examples"], surface.example_results()) == []


def test_attributes_of_results_cautions_failures_and_gate(released, folders):
    results = harness.load(folders["study"])
    assert isinstance(results, harness.Results)
    assert lost_names(released["attributes"], surface.results_attributes(results)) == []


def test_config_keys_keep_their_defaults(released, tmp_path):
    assert changed_values(released["defaults"], surface.composed_config(tmp_path)) == []


def test_config_groups_keep_their_choices(released, tmp_path):
    assert lost_names(released["choices"], surface.listed_choices(tmp_path)) == []


def test_each_choice_sets_what_it_did(released, tmp_path):
    today = surface.chosen_configs(tmp_path, released["choices"])
    assert changed_values(released["chosen_configs"], today) == []


@pytest.mark.parametrize("kind", ["study", "sweep", "multilabel"])
def test_files_columns_and_keys_of_a_run(released, folders, kind):
    then, today = released["layouts"][kind], surface.layout_of(folders[kind])
    assert lost_names({key: then[key] for key in ("files", "keys")}, today) == []
    for table, columns in then["columns"].items():
        assert [name for name in today["columns"][table] if name in columns] == columns, table


def test_a_sweep_raises_its_cautions_under_the_same_codes(folders):
    codes = {caution.code for caution in harness.load(folders["sweep"]).cautions}
    assert codes >= {"failed_job", "selection", "few_datasets"}


def test_subcommands_keep_their_flags(released, tmp_path):
    assert lost_names(released["flags"], surface.flags(tmp_path)) == []


def test_version_and_cache_commands(tmp_path):
    assert run(tmp_path, "--version", tracked=True).out.split() == ["harness", harness.__version__]
    for action in ("info", "clear"):
        assert "0 fits" in run(tmp_path, "cache", action).out


def test_each_flag_of_score_names_its_column(tmp_path):
    """No column has a name that would be found without its flag."""
    pd.DataFrame(
        {
            "patient": range(10, 22),
            "ward": [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5],
            "round": 0,
            "part": [0] * 6 + [1] * 6,
            "state": ["ill", "well", "well"] * 4,
            "guess": ["ill", "ill", "well"] * 4,
            "risk": [0.8, 0.6, 0.1] * 4,
            "chance_ill": [0.4, 0.6, 0.1] * 4,
            "chance_well": [0.6, 0.4, 0.9] * 4,
        }
    ).to_csv(tmp_path / "theirs.csv", index=False)
    run(
        tmp_path,
        *("score", "theirs.csv", "--truth", "state", "--prediction", "guess"),
        *("--score-prefix", "chance_", "--row", "patient", "--fold", "part", "--repeat", "round"),
        *("--group", "ward", "--positive", "well", "--names", "mine", "--out", "scored"),
        "metrics=[accuracy,recall,roc_auc]",
    )
    results = harness.load(tmp_path / "scored")
    assert set(results.estimates.classifier) == {"mine"}
    assert results.estimates.value.tolist() == pytest.approx([2 / 3, 0.5, 0.5])
    assert results.predictions.fold.tolist() == [0] * 6 + [1] * 6
    assert results.predictions.group.nunique() == 6


@pytest.mark.parametrize(
    ("estimator", "status"),
    [("sklearn.no_such_module.Classifier", 2), ("interrupted.Interrupted", 130)],
)
def test_exit_statuses_of_bad_input_and_ctrl_c(tmp_path, estimator, status):
    """`surface.make_runs` expects 1 for a failed job and 3 for a failed gate."""
    (tmp_path / "interrupted.py").write_text(
        "from sklearn.dummy import DummyClassifier\n"
        "class Interrupted(DummyClassifier):\n"
        "    def fit(self, X, y):\n"
        "        raise KeyboardInterrupt\n"
    )
    own = ["classifiers=[custom]", f"classifiers.custom.estimator._target_={estimator}"]
    assert run(tmp_path, *own, "executor=inline", status=status).out == ""
