import numpy as np
import pytest

from harness.data import find_label
from harness.data.costs import read_costs
from harness.errors import HarnessError


def counts(dataset):
    return dict(zip(dataset.problem.classes, dataset.problem.class_counts.tolist(), strict=True))


def cautions(dataset):
    return {caution.code: caution.message for caution in dataset.cautions}


@pytest.mark.parametrize("target", ["churned", "Churned", 3, -1])
def test_the_target_is_found_by_name_or_position(load, frame, target):
    dataset = load(frame.rename(columns={"y": " Churned "}), target=target)
    assert dataset.roles["Churned"] == "target"


def test_a_missed_target_lists_the_nearest_names_or_the_candidates(load, frame):
    frame = frame.rename(columns={"y": "Churned"})
    with pytest.raises(HarnessError, match='Did you mean "Churned"'):
        load(frame, target="churnd")
    with pytest.raises(HarnessError, match='Candidates: "Churned", "plan"'):
        load(frame)
    with pytest.raises(HarnessError, match='Candidates: "label", "Class"'):
        load(frame.rename(columns={"Churned": "Class", "plan": "label"}))


def test_a_name_that_yaml_changed_is_found(load, frame):
    assert load(frame.rename(columns={"y": "On"}), target=True).roles["On"] == "target"


@pytest.mark.parametrize("word", ["NA", "None"])
def test_no_class_vanishes_in_silence(labelled, word):
    assert counts(labelled([word, "mild", "severe"] * 2))[word] == 2
    assert counts(labelled([word, "yes"] * 2))[word] == 2
    assert word not in counts(labelled([word, "mild", "severe"] * 2, missing_labels=[word]))
    assert word in cautions(labelled([word, "yes", "no"] * 2))["missing_target"]
    assert word in counts(labelled([word, "yes", "no"] * 2, missing_labels=[]))


def test_rows_without_a_target_are_dropped_and_counted(labelled):
    dataset = labelled(["a", "", "b", "?", "a", "b"])
    assert dataset.problem.row_numbers.tolist() == [0, 2, 4, 5]
    assert dataset.features["x"].tolist() == [0.5, 3.5, 6.5, 2.5]
    assert "2 rows" in cautions(dataset)["missing_target"]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["Yes", "yes ", "YES", "Yes", "no"], {"Yes": 4, "no": 1}),
        (["1", "1.0", "'1'", "0"], {"0": 1, "1": 3}),
        (["Y", "y", "Y", "N"], {"N": 1, "Y": 3}),
    ],
)
def test_spellings_of_one_class_are_merged_with_a_caution(labelled, labels, expected):
    dataset = labelled(labels)
    assert counts(dataset) == expected
    assert f'"{labels[1]}"' in cautions(dataset)["merged_labels"]
    assert len(counts(labelled(labels, merge_labels=False))) > 2


@pytest.mark.parametrize(
    "labels",
    [
        ["A", "a"],
        ["A", "a", "B"],
        ["010", "10"],
        ["1.1", "1.10"],
        [">50K", "<=50K", "a/b", "<b>x</b>", "[red]", "$x$", "${y}", "=1+1", "a|b"],
    ],
)
def test_labels_that_differ_stay_apart_as_written(labelled, labels):
    assert counts(labelled(labels * 3)) == dict.fromkeys(labels, 3)


def test_one_word_after_many_numbers_is_one_more_class(labelled):
    dataset = labelled([0, 1] * 150_000 + ["other"])
    assert counts(dataset) == {"0": 150_000, "1": 150_000, "other": 1}


def test_numbers_sort_by_value_and_reach_estimators_as_numbers(labelled):
    assert labelled([10, 9, 2] * 2).labels.tolist() == [2, 9, 10]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (np.arange(60) % 30 / 7, "is continuous"),
        (np.arange(60) * 13, "is continuous"),
        ([f"name{at}" for at in range(60)], "an ID"),
        (["a"] * 5, 'only the class "a"'),
    ],
)
def test_a_target_without_classes_is_refused(labelled, labels, cause):
    with pytest.raises(HarnessError, match=cause):
        labelled(labels)


def test_many_numbers_can_be_declared_classes(labelled):
    assert len(counts(labelled(np.arange(60) % 30 / 7, categorical="y"))) == 30


@pytest.mark.parametrize(
    ("common", "rare", "positive"),
    [
        ("1", "0", "1"),
        ("+1", "-1", "+1"),
        ("True", "False", "True"),
        ("yes", "no", "yes"),
        ("b", "a", "a"),
        ("2", "1", "1"),
    ],
)
def test_the_positive_class_is_the_usual_one_or_the_rarer(labelled, common, rare, positive):
    dataset = labelled([common, common, rare] * 2)
    assert dataset.problem.classes[dataset.problem.positive] == positive
    assert f'positive class is "{positive}"' in " ".join(dataset.notices)


@pytest.mark.parametrize(
    ("value", "label"),
    [(False, "no"), (8, "010"), (1, "1"), (1, "+1"), (1.5, "1.50"), ("YES", "yes")],
)
def test_a_positive_class_matches_the_file_whatever_yaml_made_of_it(labelled, value, label):
    problem = labelled([label, label, "other"] * 2, positive=value).problem
    assert problem.classes[problem.positive] == label


@pytest.mark.parametrize(
    ("value", "classes"), [(8, ["010", "8"]), (False, ["no", "off"]), ("c", ["a", "b"])]
)
def test_a_doubtful_label_is_refused(value, classes):
    with pytest.raises(HarnessError, match=f'"{classes[0]}".*"{classes[1]}"'):
        find_label(value, classes)


def test_several_targets_are_labels(load):
    text = "x,a,b\n1.5,1,no\n2.5,0,yes\n3.5,,no\n4.5,1,yes\n"
    problem = load(text, target=["a", "b"]).problem
    assert problem.y_true.tolist() == [[1, 0], [0, 1], [1, 1]]
    assert (problem.classes, problem.positive) == (("a", "b"), None)
    with pytest.raises(HarnessError, match='"maybe" in row 1'):
        load(text.replace("0,yes", "0,maybe"), target=["a", "b"])


def test_costs_follow_the_positive_class(labelled):
    problem = labelled(["bad", "good", "good"] * 2, costs={"fn": 5, "fp": 2}).problem
    assert problem.costs.tolist() == [[0, 5], [2, 0]]


def test_unlisted_errors_cost_one():
    costs = [{"actual": False, "predicted": "maybe", "cost": 4}]
    matrix, _ = read_costs(costs, ["maybe", "no", "yes"], None, read_column=None)
    assert matrix.tolist() == [[0, 1, 1], [4, 0, 1], [1, 1, 0]]


@pytest.mark.parametrize(
    "costs",
    [
        5,
        {},
        {"fx": 1},
        {"fn": -1},
        {"fn": "5"},
        {"fn": 0, "fp": 0},
        [{"actual": "a"}],
        [{"actual": "a", "predicted": "b", "cost": 1}] * 2,
    ],
)
def test_bad_costs_are_refused(costs):
    with pytest.raises(HarnessError, match=r"dataset\.costs"):
        read_costs(costs, ["a", "b"], 1, read_column=None)
