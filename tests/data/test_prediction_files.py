import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from harness.data import PredictionColumns, read_predictions
from harness.errors import HarnessError
from harness.options import DatasetOptions, Limits
from harness.partition import Partition, Split
from harness.problem import Problem

P = np.arange(12) / 12
BASE = pd.DataFrame(
    {
        "row": np.arange(12) * 10,
        "fold": np.arange(12) % 3,
        "truth": ["no", "yes"] * 6,
        "prediction": np.where(P > 0.4, "yes", "no"),
        "score_yes": P,
        "score_no": 1 - P,
    }
)
BARE = BASE[["row", "truth", "prediction"]]


def read(*frames, options=None, **columns):
    sources = dict(zip("abc", frames, strict=False))
    return read_predictions(
        sources, PredictionColumns(**columns), DatasetOptions(**options or {}), Limits()
    )


def changed(name, value, at=3):
    frame = BASE.copy()
    frame.loc[at, name] = value
    return frame


def test_rows_are_matched_by_id_and_scores_by_name(write):
    found = read(
        write(BASE.rename(columns={"score_no": "Score No"})),
        BASE.sample(frac=1, random_state=0).iloc[:, ::-1],
    )
    a, b = found.predictions.values()
    tested = found.partition.test_rows
    for one in (a, b):
        np.testing.assert_array_equal(one.y_score, np.column_stack([1 - P, P])[tested])
        np.testing.assert_array_equal(one.y_pred, (P > 0.4)[tested])
    assert a.probabilistic
    assert "--truth truth" in " ".join(found.notices)


def test_the_partition_is_that_of_the_study_that_drew_it():
    problem = Problem(
        y_true=np.arange(12) % 2, classes=("no", "yes"), row_numbers=np.arange(12) * 10
    )
    splits = [Split(repeat=0, fold=at, test=np.arange(at, 12, 3), train_size=8) for at in range(3)]
    study = Partition(problem=problem, protocol="", description="", scheme="folds", splits=splits)
    partition = read(BASE[::-1]).partition
    assert partition.fingerprint == study.fingerprint
    assert (partition.protocol, partition.test_to_train) == ("imported", 0.5)


def test_text_ids_and_other_spellings_are_matched():
    one = BASE.assign(row=[f"r{at}" for at in range(12)])
    other = one[::-1].assign(prediction=one.prediction.str.upper())
    a, b = read(one, other).predictions.values()
    np.testing.assert_array_equal(a.y_pred, b.y_pred)


@pytest.mark.parametrize(
    ("frame", "scheme", "splits", "train_size"),
    [
        (BARE, "single", [(0, 0)], 0),
        (BARE.assign(fold=BASE.fold + 1), "folds", [(0, 0), (0, 1), (0, 2)], 8),
        (BARE.assign(fold=range(12)), "loo", [(0, at) for at in range(12)], 11),
        (
            pd.concat(
                [BARE.assign(repeat=at, fold=np.arange(12) // (at + 1) % 2) for at in (0, 1)]
            ),
            "folds",
            [(0, 0), (0, 1), (1, 0), (1, 1)],
            6,
        ),
        *(
            (
                pd.concat([BARE[:8].assign(**{key: 0}), BARE[4:].assign(**{key: 1})]),
                "resampled",
                [(0, 0), (1, 0)],
                0,
            )
            for key in ("repeat", "fold")
        ),
    ],
)
def test_the_scheme_is_worked_out(frame, scheme, splits, train_size):
    partition = read(frame).partition
    assert partition.scheme == scheme
    assert [(split.repeat, split.fold) for split in partition.splits] == splits
    assert {split.train_size for split in partition.splits} == {train_size}


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (BASE.drop(index=[3, 7]), "row 30 .*is in the table a, but not in the table b"),
        (changed("fold", 1), "row 30 is in fold 0 in the table a, but in fold 1"),
        (changed("truth", "no"), 'truth of row 30 is "yes" in the table a, but "no"'),
        (changed("row", 0), "row 0 twice"),
        (changed("score_no", 0.5), "row 30 .* sum to 0.75"),
        (changed("score_no", 7), "row 30 .* outside 0 to 1"),
        (changed("score_no", None), "no score for row 30"),
        (changed("prediction", None), "no prediction for row 30"),
        (changed("prediction", "maybe"), '"maybe" in row 30'),
        (BASE.assign(prediction=P + 0.01), "--score"),
        (BASE.drop(columns="fold"), "has a fold column"),
        (BASE.drop(columns="row"), "--row"),
        (BASE.drop(columns="truth"), "--truth"),
        (BASE[["row", "fold", "truth"]], "--score-prefix"),
        (
            BASE.drop(columns="prediction").rename(
                columns={"score_no": "score_0", "score_yes": "score_1"}
            ),
            "are for",
        ),
    ],
)
def test_a_file_that_disagrees_or_is_faulty_is_refused(other, cause):
    with pytest.raises(HarnessError, match=cause):
        read(BASE, other)


def test_groups_must_agree_and_stay_on_one_side():
    grouped = BASE.assign(group=np.arange(12) % 6)
    assert read(grouped).partition.problem.units.max() == 5
    with pytest.raises(HarnessError, match="group of row 0"):
        read(grouped, grouped.assign(group=grouped.group + 1))
    with pytest.raises(HarnessError, match="both sides"):
        read(BASE.assign(group=np.arange(12) // 2))


def test_small_drift_is_accepted_and_the_assumption_can_be_overridden():
    assert read(BASE.assign(score_no=0.999 - P)).predictions["a"].probabilistic
    ranked = read(changed("score_no", 0.5), options={"probabilities": False})
    assert not ranked.predictions["a"].probabilistic


def test_a_lone_score_is_the_positive_classs_and_decides_nothing():
    frame = BARE.drop(columns="prediction").assign(p=P, s=P * 9)
    p, s = read(frame, score=("p", "s"), options={"positive": False}).predictions.values()
    np.testing.assert_allclose(p.y_score, np.column_stack([P, 1 - P]))
    np.testing.assert_allclose(s.y_score, np.column_stack([9 * P, -9 * P]))
    assert (p.y_pred, p.probabilistic, s.probabilistic) == (None, True, False)


def test_scores_for_each_class_decide_by_the_highest():
    found = read(BASE.drop(columns=["prediction", "fold"]))
    assert found.predictions["a"].y_pred.tolist() == (P > 0.5).tolist()
    assert "the highest gives the prediction" in found.notices[-1]


def test_wide_and_long_tables_hold_several_classifiers():
    wide = read(BARE.assign(other="yes"), prediction=("prediction", "other"))
    assert list(wide.predictions) == ["prediction", "other"]
    plain = BASE.assign(classifier="tree", score_no=np.nan, score_yes=np.nan)
    long = read(pd.concat([BASE.assign(classifier="knn"), plain[::-1]])).predictions
    assert (list(long), long["tree"].y_score) == (["knn", "tree"], None)
    np.testing.assert_array_equal(long["knn"].y_pred, long["tree"].y_pred)


def test_classifiers_with_the_same_name_are_told_apart_by_their_source():
    tree, knn = BARE.assign(classifier="tree"), BARE.assign(classifier="knn")
    assert list(read(tree, knn, BARE).predictions) == ["tree", "knn", "c"]
    assert list(read(tree, tree, BARE).predictions) == ["a/tree", "b/tree", "c"]


def test_labels_are_matched_by_name():
    columns = {"truth_a": [1, 0, 1], "truth_b": [0, 0, 1], "prediction_b": [1, 0, 0]}
    frame = pd.DataFrame({**columns, "prediction_a": [1, 1, 0], "score_b": 0.9, "score_a": 0.4})
    found = read(frame, frame.iloc[:, ::-1])
    assert found.partition.problem.y_true.tolist() == [[1, 0], [0, 0], [1, 1]]
    for one in found.predictions.values():
        assert one.y_pred.tolist() == [[1, 1], [1, 0], [0, 0]]
        assert one.y_score[0].tolist() == [0.4, 0.9]


def test_rows_without_truth_are_dropped_with_a_caution():
    found = read(changed("truth", None), options={"costs": {"fn": 5}})
    assert 30 not in found.partition.problem.row_numbers
    assert found.cautions[0].code == "missing_target"
    assert found.partition.problem.costs.tolist() == [[0, 1], [5, 0]]


def test_procs_example_gives_its_areas(shared):
    path = shared / "reference" / "proc" / "asah.csv"
    found = read(path, truth="outcome", score=("s100b", "wfns", "ndka"))
    y_true = found.partition.problem.y_true
    areas = [roc_auc_score(y_true, one.y_score[:, 1]) for one in found.predictions.values()]
    assert areas == pytest.approx([0.7314, 0.8237, 0.6120], abs=5e-5)


@pytest.mark.parametrize("data", ["glass", "credit-g"])
def test_wekas_files_give_its_counts(shared, data):
    paths = [shared / "reference" / "weka" / f"{data}_{name}.csv" for name in ("J48", "NaiveBayes")]
    found = read(*paths, score_prefix="p_")
    problem = found.partition.problem
    assert problem.class_counts.all()
    for path, one in zip(paths, found.predictions.values(), strict=True):
        summary = path.with_suffix(".summary.txt").read_text()
        right = re.findall(r"Correctly Classified Instances +(\d+)", summary)[-1]
        assert (one.y_pred == problem.y_true[found.partition.test_rows]).sum() == int(right)
