"""A guess about a file of predictions is checked against its data: refused, or a caution."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import harness
from harness.data import PredictionColumns, read_predictions
from harness.errors import HarnessError
from harness.options import DatasetOptions, Limits
from tests.data.prediction_layouts import draw_predictions

A = draw_predictions(0)
B = A.assign(prediction=np.where(A.row % 3 == 0, "yes", A.prediction))
PLAIN = A[["truth", "prediction"]]
CONFIDENCE = np.maximum(A.p, 1 - A.p)
TEXTS = "the text of row " + A.row.astype(str)


def read(*frames, options=None, truth_file=None, **columns):
    sources, given = dict(zip("abc", frames, strict=False)), DatasetOptions(**options or {})
    return read_predictions(
        sources, PredictionColumns(**columns), given, Limits(), truth_file=truth_file
    )


def codes(found):
    return [caution.code for caution in found.cautions]


def accuracy(predictions):
    return np.mean(predictions.y_pred == predictions.y_true)


@pytest.mark.parametrize(
    "outputs",
    [
        {"score": A.p},
        {"score": CONFIDENCE},
        {"p_no": 1 - A.p, "p_yes": A.p},
    ],
)
def test_a_guessed_truth_that_follows_from_the_output_is_no_truth(outputs):
    frame = pd.DataFrame({"label": A.prediction, **outputs})
    assert codes(read(frame))[0] == "guessed_truth"
    with pytest.raises(HarnessError, match="--truth churned"):
        read(frame.assign(churned=A.truth == "yes"))
    assert "guessed_truth" not in codes(read(frame.assign(churned=A.truth), truth="label"))


def test_a_guessed_truth_that_equals_the_prediction_is_doubted():
    frame = pd.DataFrame({"label": A.prediction, "pred": A.prediction, "churned": A.truth})
    assert '"churned" holds the same labels' in read(frame).cautions[0].message


def test_features_that_repeat_by_chance_change_nothing():
    features = {"user_id": A.row.clip(2), "method": np.where(A.row % 5 == 1, "cash", "card")}
    found = read(PLAIN.assign(**features, PassengerId=A.row + 891))
    assert (found.partition.fingerprint, codes(found)) == (read(PLAIN).partition.fingerprint, [])


def test_a_guessed_truth_is_doubted_only_beside_a_column_like_it():
    frame = pd.DataFrame({"label": A.truth, "score": A.p, "label_text": A.truth.str.upper()})
    assert codes(read(frame)) == []
    assert codes(read(frame.assign(smoker=B.prediction))) == ["guessed_truth"]


def test_a_copy_of_the_truth_named_label_is_no_prediction():
    found = read(pd.DataFrame({"truth": A.truth, "label": A.truth.str.title(), "score": A.p}))
    assert found.predictions["a"].y_pred is None


def test_a_confidence_under_a_threshold_of_the_users_own_is_understood():
    is_yes = A.p > 0.3
    outputs = {"prediction_label": np.where(is_yes, "yes", "no")}
    outputs["prediction_score"] = np.where(is_yes, A.p, 1 - A.p)
    found = read(A[["truth"]].assign(**outputs))
    np.testing.assert_allclose(found.predictions["a"].y_score[:, 1], A.p)


@pytest.mark.parametrize(
    ("column", "values", "expected", "doubts"),
    [
        ("confidence", A.p, A.p, []),
        ("score", 0.5 + A.p / 2, 0.5 + A.p / 2, ["guessed_scores"]),
        ("score", 1 - A.p, 1 - A.p, ["guessed_scores"]),
        ("y_proba", 1 - A.p, A.p, ["guessed_scores"]),
        ("score", A.p[::-1].to_numpy(), A.p[::-1], ["guessed_scores"]),
        ("rain_probability", A.p[::-1].to_numpy(), None, []),
        ("y_proba", A.p.where(A.row > 1), None, []),
    ],
)
def test_a_single_score_means_what_the_predictions_show(column, values, expected, doubts):
    found = read(PLAIN.assign(**{column: values}))
    y_score = found.predictions["a"].y_score
    assert y_score is None if expected is None else np.allclose(y_score[:, 1], expected)
    assert codes(found) == doubts


def test_a_score_goes_to_the_predicted_class_where_the_positive_one_is_a_guess():
    frame = PLAIN.replace({"no": "red", "yes": "white"}).assign(probability=1 - A.p)
    np.testing.assert_allclose(read(frame).predictions["a"].y_score[:, 1], A.p)


def test_the_user_can_overrule_the_meaning_of_a_score():
    for values, options in ((1 - A.p, {"positive": "yes"}), (CONFIDENCE, {"probabilities": True})):
        found = read(PLAIN.assign(s=values), score=("s",), options=options)
        np.testing.assert_allclose(found.predictions["a"].y_score[:, 1], values)


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (PLAIN.assign(c=100 * CONFIDENCE), "no probability"),
        (A[["truth"]].assign(c=CONFIDENCE), "needs predicted labels"),
        (PLAIN.assign(c=CONFIDENCE, truth=np.array(list("abc"))[A.row % 3]), "two classes"),
    ],
)
def test_a_confidence_that_gives_no_scores_is_refused(frame, cause):
    with pytest.raises(HarnessError, match=cause):
        read(frame, confidence="c")


def test_one_hot_copies_of_the_truth_are_no_scores():
    for prefix in ("", "truth is "):
        dummies = pd.get_dummies(A.truth, dtype=int).add_prefix(prefix.replace("truth", "it"))
        assert read(PLAIN.join(dummies)).predictions["a"].y_score is None


def test_minus_one_is_never_taken_for_no():
    with pytest.raises(HarnessError, match='predicts "-?1"'):
        read(PLAIN.assign(prediction=np.where(A.prediction == "yes", -1, 1)))


def test_training_rows_among_the_predictions_raise_a_caution():
    assert codes(read(PLAIN.assign(split=np.where(A.row < 30, "train", "test")))) == [
        "training_rows"
    ]


def stack(name, **columns):
    parts = [PLAIN.assign(**columns, **{name: at}) for at in range(5)]
    return pd.concat(parts, ignore_index=True)


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (
            stack("seed", id=A.row),
            '192 of its 240 rows repeat an id in "id"(.|\n)*--classifier seed',
        ),
        (stack("seed", row=A.row), "--classifier seed"),
        (stack("seed", example_id=A.row).rename_axis("id").reset_index(), '"example_id"'),
        (stack("x", customer_id=A.row).sample(frac=1, random_state=0), "--group customer_id"),
        (stack("x", text=TEXTS).sample(frac=1, random_state=0), '"text"'),
        (stack("x", **{"Unnamed: 0": A.row}), '"Unnamed: 0"'),
        (stack("iteration", row_ids=A.row), "--classifier iteration"),
        (stack("x"), 'same rows under each of the 5 values of "x"'),
        (stack("fold"), 'values of "fold"'),
        (stack("seed").sample(frac=1, random_state=0), 'values of "seed"'),
        (stack("seed")[1:], 'values of "seed"'),
        (stack("arch").sort_values(["arch", "truth"]), 'values of "arch"'),
        (stack("x", text=TEXTS)[7:], '"text"'),
        (PLAIN.assign(id=A.row.clip(2)), "1 of its 48 rows"),
    ],
)
def test_a_repeated_row_is_never_counted_as_a_new_one(frame, cause):
    with pytest.raises(HarnessError, match=cause):
        read(frame)


def test_repeated_rows_are_counted_once_when_the_user_says_what_they_are():
    frame = stack("seed", id=A.row)
    assert list(read(frame, classifier=("seed",)).predictions) == list("01234")
    assert len(read(frame, repeat="seed").partition.problem) == 48
    assert read(frame, group="id").partition.problem.units.max() == 47
    assert len(read(stack("fold", sample_id=A.row)).partition.problem) == 48


def test_signs_of_copies_that_prove_nothing_raise_a_caution():
    assert codes(read(stack("x").drop(columns="x"))) == ["duplicates"]
    assert codes(read(stack("model")[9:])) == ["duplicates"]
    assert codes(read(PLAIN.assign(patient_id=A.row // 3))) == ["hidden_groups"]


def test_stratified_folds_and_other_columns_are_no_copies():
    folds = (PLAIN.sample(frac=1, random_state=at).assign(fold=at) for at in range(3))
    by_class = pd.concat(fold.sort_values("truth") for fold in folds)
    frame = by_class.assign(index=np.tile(np.arange(48), 3), label_id=by_class.truth == "yes")
    found = read(frame.assign(store_id=np.arange(144) % 7, site=by_class.fold))
    assert (len(found.partition.problem), found.partition.scheme, codes(found)) == (
        144,
        "folds",
        [],
    )


@pytest.mark.parametrize("ids", [{}, {"id": A.row}, {"key": TEXTS}])
def test_a_column_of_models_is_found_with_or_without_ids(ids):
    parts = [f[["truth", "prediction"]].assign(**ids, model=n) for f, n in ((A, "x"), (B, "y"))]
    found = read(pd.concat(parts, ignore_index=True).reset_index())
    expected = [np.mean(frame.truth == frame.prediction) for frame in (A, B)]
    assert [accuracy(one) for one in found.predictions.values()] == expected


def sorted_by_label(name, values):
    frames = (f[["truth", "prediction"]].assign(**{name: values}) for f in (A, B))
    shuffled = (frame.sample(frac=1, random_state=at) for at, frame in enumerate(frames))
    return [frame.sort_values("truth", kind="stable") for frame in shuffled]


def test_files_that_are_sorted_by_label_are_paired_by_their_ids():
    results = harness.score(dict(zip("ab", sorted_by_label("example_id", A.row), strict=True)))
    a, b = (frame.truth == frame.prediction for frame in (A, B))
    expected = binomtest((a & ~b).sum(), (a != b).sum()).pvalue
    assert results.comparisons.query("deciding").p.iloc[0] == pytest.approx(expected)


def test_pairing_by_order_is_refused_where_a_shared_column_disagrees():
    with pytest.raises(HarnessError, match="--row text"):
        read(*sorted_by_label("text", TEXTS.where(A.row > 2, "the same")))
    frames = sorted_by_label("text", TEXTS)
    with pytest.raises(HarnessError, match="--row text"):
        read(*frames)
    assert len(read(*frames, row="text").partition.problem) == 48
    one, other = sorted_by_label("example_id", A.row)
    with pytest.raises(HarnessError, match='"example_id"'):
        read(one, other.assign(example_id=other.example_id + 100))


def test_columns_that_differ_by_classifier_leave_the_pairing_by_order_alone():
    one = PLAIN.assign(rank=A.p.rank(method="first"), request_id=A.row, index=A.row * 3)
    other = PLAIN.assign(rank=one["rank"][::-1].to_numpy(), request_id=A.row + 99, index=A.row)
    a, b = read(one, other).predictions.values()
    np.testing.assert_array_equal(a.y_pred, b.y_pred)


ANSWERS = pd.DataFrame({"PassengerId": A.row, "Survived": A.truth, "Usage": "Public"})[::-1]


@pytest.mark.parametrize(
    ("outputs", "has_labels", "has_scores"),
    [
        ({"Survived": A.prediction}, True, False),
        ({"Survived": A.p}, False, True),
        ({"prediction": A.p}, False, True),
        ({"Survived": A.prediction, "prob_0": 1 - A.p, "prob_1": A.p}, True, True),
        ({"no": 1 - A.p, "yes": A.p}, True, True),
        ({"Survived": A.prediction, "yes_proba": A.p, "no_proba": 1 - A.p}, True, True),
    ],
)
def test_a_submission_is_joined_to_its_answers(outputs, has_labels, has_scores):
    submission = pd.DataFrame({"PassengerId": A.row, **outputs}).sample(frac=1, random_state=0)
    found = read(submission, truth_file=ANSWERS)
    predictions = found.predictions["a"]
    np.testing.assert_array_equal(predictions.y_true, A.truth == "yes")
    assert np.array_equal(predictions.y_pred, A.p > 0.5 if has_labels else None)
    assert (
        np.allclose(predictions.y_score[:, 1], A.p) if has_scores else predictions.y_score is None
    )
    assert codes(found) == []


def test_answers_without_shared_ids_are_matched_by_order_with_a_caution():
    found = read(A[["prediction"]], truth_file=A[["truth"]])
    assert accuracy(found.predictions["a"]) == np.mean(A.truth == A.prediction)
    assert codes(found) == codes(read(ANSWERS, truth_file=ANSWERS, truth="Survived"))
    assert codes(found) == ["guessed_truth"]


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        (pd.concat([ANSWERS, ANSWERS[:1]]), "row 48 twice"),
        (ANSWERS.assign(PassengerId=A.row + 100), "do not match"),
        (ANSWERS[["Survived"]][1:], "share no ids"),
        (ANSWERS.rename(columns={"Survived": "alive"}).assign(age=1), "--truth"),
        (pd.concat([ANSWERS, ANSWERS[:2].assign(PassengerId=[70, 71])]), "2 of 50(.|\n)*--missing"),
    ],
)
def test_answers_that_do_not_fit_are_refused(answers, cause):
    with pytest.raises(HarnessError, match=cause):
        read(pd.DataFrame({"PassengerId": A.row, "Survived": A.prediction}), truth_file=answers)


def test_the_answers_give_the_truth_that_the_submission_names_and_their_groups():
    usage = np.where(A.row > 8, "Private", "Ignored")
    answers = ANSWERS[::-1].assign(outcome=B.prediction, group=A.row // 2, Usage=usage)
    found = read(pd.DataFrame({"PassengerId": A.row, "Survived": A.prediction}), truth_file=answers)
    assert accuracy(found.predictions["a"]) == np.mean((A.truth == A.prediction)[8:])
    assert (found.partition.problem.units.max(), codes(found)) == (20, ["missing_target"])


NOISE = A.p[::-1].to_numpy()
LOGIT = np.log(A.p / (1 - A.p))


@pytest.mark.parametrize(
    "columns",
    [
        {"probability": A.p, "topic_no": 1 - NOISE, "topic_yes": NOISE},
        {"y_prob": A.p, "vote_no": 1 - NOISE, "vote_yes": NOISE},
        {"prob_not_yes": 1 - A.p},
        {"logit_no": 9 * NOISE, "logit_yes": 9 * NOISE + LOGIT},
        {"prob_malignant": A.p, "prob_benign": 1 - A.p},
    ],
)
def test_columns_that_are_named_after_classes_are_held_against_the_predictions(columns):
    y_score = read(PLAIN.assign(**columns)).predictions["a"].y_score
    np.testing.assert_allclose(y_score[:, 1], A.p)


def test_scores_that_may_be_the_wrong_columns_raise_a_caution():
    assert codes(read(PLAIN.assign(score_no=NOISE, score_yes=1 - NOISE))) == ["guessed_scores"]
    assert codes(read(A[["truth"]].assign(score=A.row, y_prob=A.p))) == ["guessed_scores"]
    wide = PLAIN.assign(other=np.where(NOISE > 0.5, "yes", "no"), p=A.p, q=NOISE)
    for scores, expected in ((("p", "q"), set()), (("q", "p"), {"guessed_scores"})):
        assert set(codes(read(wide, prediction=("prediction", "other"), score=scores))) == expected


@pytest.mark.parametrize(
    "columns",
    [
        {"Obs": A.row, "label": A.truth, "pred": A.prediction},
        {"gold": A.row % 4, "target": A.truth, "pred": A.prediction},
        {"truth": A.truth, "response": B.prediction, "predicted_label": A.prediction},
        {"actual_churn": A.truth, "predicted_churn": A.prediction, "classification": A.row % 5},
    ],
)
def test_a_feature_with_a_usual_name_does_not_win_by_it(columns):
    truth = "actual_churn" if "actual_churn" in columns else None
    found = read(pd.DataFrame(columns), truth=truth)
    assert accuracy(found.predictions["a"]) == np.mean(A.truth == A.prediction)


def test_missing_values_are_found_in_the_truth(write):
    frame = PLAIN.replace({"no": "red", "yes": "white"}).assign(
        size=np.where(A.row == 9, "NA", "1")
    )
    frame.loc[:3, "truth"] = "NA"
    assert read(write(frame)).partition.problem.class_counts.sum() == 44
    marked = read(
        PLAIN.assign(truth=A.truth.where(A.row > 3, "9")), options={"missing": {"truth": [9]}}
    )
    assert (len(marked.partition.problem), codes(marked)) == (45, ["missing_target"])
    with pytest.raises(HarnessError, match='no column "bmi"'):
        read(PLAIN, options={"missing": {"bmi": [0]}})


def test_scores_that_mix_percentages_and_shares_are_refused():
    scores = A.p.astype(str).mask(A.row == 3, "85%")
    with pytest.raises(HarnessError, match="mixes percentages with cells such as"):
        read(A[["truth"]].assign(score=scores))


@pytest.mark.parametrize("prefix", [None, "logit_"])
@pytest.mark.parametrize("are_logits", [True, False])
def test_columns_named_logit_give_the_probabilities_however_they_are_found(prefix, are_logits):
    p = A.p.clip(0.01, 0.99)
    no, yes = (np.log(1 - p) + A.row, np.log(p) + A.row) if are_logits else (1 - p, p)
    found = read(A[["truth"]].assign(logit_no=no, logit_yes=yes), score_prefix=prefix)
    assert found.predictions["a"].y_score[:, 1] == pytest.approx(p)


def test_ignored_answers_are_dropped_from_a_multilabel_problem():
    labels = pd.DataFrame({"a": [0, 1, 1, 0] * 5, "b": [1, 1, 0, 0] * 5})
    answers = labels.add_prefix("truth_").assign(id=range(20), Usage=["Ignored", *["Public"] * 19])
    found = read(labels.add_prefix("prediction_").assign(id=range(20)), truth_file=answers)
    assert len(found.partition.problem) == 19


def test_iterations_may_have_a_decimal_comma():
    frame = PLAIN.assign(row=A.row, iteration=np.where(A.row % 2, "1,0", "2,0"))
    assert read(frame).partition.description == "2-fold"
