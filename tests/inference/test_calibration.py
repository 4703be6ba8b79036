"""The simulation's own parts, and a quick, seeded slice that fails if a term is taken out."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from calibration import cases, figure, rates, simulation, tables
from calibration.__main__ import main
from calibration.cases import Case
from calibration.decisions import cases as decision_cases
from calibration.decisions import tables as decision_tables
from calibration.decisions.judging import DECISIONS
from calibration.fitting import fit_draw
from calibration.judging import judge_draw
from calibration.learners import LEARNERS
from calibration.populations import Gaussian, RealRows
from tests.builders import evaluate, signal, value


def measure(case, n_draws, kind=simulation.STANDARD):
    rows = [row for i in range(n_draws) for row in kind.judge(case, i, kind.fit(case, i))]
    return rates.by_case(pd.DataFrame(rows))


def by_question(found):
    return found.set_index(["question", "method", "metric"]).rate.sort_index()


def test_an_unstable_learner_holds_its_rates_where_the_plain_methods_do_not():
    case = next(one for one in cases.CORE if one.name == "1-NN, balanced, n=100, signal 1")
    rate = by_question(measure(case, 100))
    assert rate["interval", "auto"].min() >= 90
    assert rate["interval", "t"].max() < 80
    assert rate["null", "auto"].max() <= 10
    assert rate["null", "paired_t"].min() > 25


def test_a_penalised_learner_holds_its_rates():
    rate = by_question(measure(Case("penalised logistic", Gaussian("balanced", 200, 1.5)), 100))
    assert rate["null", "auto"].max() <= 12  # With B and U alone, log loss has about 20.
    assert rate["interval", "auto"].min() >= 88


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("learner", "reference"),
    [
        ("logistic", LogisticRegression(tol=1e-10, max_iter=1000)),
        ("penalised logistic", LogisticRegression(C=0.01, tol=1e-10, max_iter=1000)),
        ("naive Bayes", GaussianNB()),
        ("1-NN", KNeighborsClassifier(1)),
        ("5-NN", KNeighborsClassifier(5)),
        ("stump", DecisionTreeClassifier(max_depth=1)),
        ("shallow tree", DecisionTreeClassifier(max_depth=3, random_state=0)),
    ],
)
def test_the_quick_learners_predict_as_scikit_learn_does(learner, reference, n_classes):
    X, y = signal(600, classes=n_classes)
    found, expected = (
        clone(model).fit(X[:500], y[:500]).predict_proba(X[500:])
        for model in (LEARNERS[learner], reference)
    )
    assert found == approx(expected, abs=1e-4)


@pytest.mark.parametrize("settings", [{}, {"threshold": "f1"}, {"miss_cost": 5}])
def test_a_draw_has_the_predictions_and_intervals_of_a_study(settings):
    case = Case("naive Bayes", Gaussian("25% positives", 80, 1.5), **settings)
    sample, draw = case.population.sample(2, False, case.random(3)), fit_draw(case, 3)
    costs = {"costs": {"fn": 5, "fp": 1}} if case.miss_cost else {}
    study = evaluate(
        sample.blocks[0],
        sample.y_true,
        {"a": GaussianNB()},
        seed=3,
        threshold=case.threshold,
        positive=1,
        **costs,
    )
    row = next(row for row in judge_draw(case, 3, draw) if row["metric"] == "f1")
    found = value(study, "a", "f1")
    assert (row["low"], row["high"]) == approx((found.low, found.high))


def test_real_rows_give_each_block_other_rows_of_the_same_class():
    population, random = RealRows("wine"), np.random.default_rng(0)
    pool, sample = population.fresh_rows(1000, random), population.sample(2, True, random)
    class_of = dict(zip(map(bytes, pool.blocks[0]), pool.y_true, strict=True))
    first, second, weaker = ([class_of[bytes(row)] for row in X] for X in sample.blocks)
    assert first == second == list(sample.y_true) != weaker
    assert np.mean(np.all(sample.blocks[0] == sample.blocks[1], axis=1)) < 0.1


def test_rates_count_coverage_of_the_right_target_and_misses_of_a_difference():
    def rate(question, **columns):
        place = {"protocol": "", "case": "", "published": False, "method": "auto", "metric": ""}
        empty = {"learner": ""} | dict.fromkeys(["found", "exact", "cautioned", "gave_way"])
        intervals = {"draw": range(4), "low": [0, 0, 0, 3], "high": [1, 1, 2, 4]}
        rows = pd.DataFrame(place | empty | intervals | {"question": question} | columns)
        return rates.by_case(rows).rate.item()

    truth = [0.5, 0.5, 1.5, 3.5]  # Their mean is 1.5.
    assert rate("interval", truth=truth) == 25
    assert rate("interval", truth=truth, exact=True) == 100
    assert rate("null", truth=truth) == 75
    assert rate("null", truth=np.nan, found=[True, False, False, False]) == 25


def test_every_kind_of_case_reaches_the_tables_and_the_figure(tmp_path):
    def smallest(suite):
        return min(suite, key=lambda case: case.population.n)

    kinds = [*cases.SUITES.values(), cases.OTHER_PROTOCOLS, cases.PUBLISHED]
    found = pd.concat([measure(smallest(suite), 2) for suite in kinds])
    text = tables.for_the_manual(found)
    for words in [*cases.SUITES, "`influence`", "`conservative_z`", "`nested_cv`", "kfold"]:
        assert f"| {words} " in text
    figure.draw(tables.select(found, cases.CORE), tmp_path / "figure.png")
    assert (tmp_path / "figure.png").stat().st_size > 10_000


def test_every_kind_of_decision_case_reaches_its_tables():
    found = pd.concat(measure(suite[-1], 2, DECISIONS) for suite in decision_cases.SUITES.values())
    text = decision_tables.tabulate(found, decision_cases.SUITES)
    for words in [*list(decision_cases.SUITES)[:5], "coverage of its gap", "studies with a false"]:
        assert f"| {words} " in text


@pytest.mark.parametrize(
    ("suite", "index", "metric"),
    [
        ("costs by row", 2, "cost"),  # A normal interval misses the rare, costly rows.
        ("sampling weights", 1, "accuracy"),  # So does one that counts rows, and not their weights.
        ("metrics for decisions", 2, "recall_at_fpr_0.05"),
    ],
)
def test_the_intervals_of_metrics_for_decisions_cover(suite, index, metric):
    case = replace(decision_cases.TUNING[suite][index], metrics=(metric,))
    assert by_question(measure(case, 100, DECISIONS))["interval", "auto", metric] >= 90


def test_no_reported_case_was_tuned_on():
    def list_names(suites):
        return {case.name for suite in suites.values() for case in suite}

    assert not list_names(cases.SUITES) & {case.name for case in cases.TUNING}
    assert not list_names(decision_cases.SUITES) & list_names(decision_cases.TUNING)


def test_a_run_resumes_from_the_draws_that_were_kept(tmp_path, monkeypatch):
    case = Case("naive Bayes", Gaussian("balanced", 40, 1.0))
    monkeypatch.setattr(simulation, "CHUNK", 2)
    first = simulation.simulate([case], 2, tmp_path, workers=1)
    for judged in tmp_path.rglob("*.parquet"):
        judged.unlink()
    fitted = []
    counted = replace(
        simulation.STANDARD, fit=lambda *place: fitted.append(place) or fit_draw(*place)
    )
    other = replace(case, gap=True)
    second = simulation.simulate([case, other], 4, tmp_path, workers=1, simulation=counted)
    assert fitted == [(case, 2), (case, 3), *((other, draw) for draw in range(4))]
    pd.testing.assert_frame_equal(second[: len(first)], first, check_dtype=False)


def test_the_rates_on_a_given_file(tmp_path, capsys):
    X, y = signal(80)
    path, folder = tmp_path / "table.csv", str(tmp_path / "draws")
    pd.DataFrame(X, columns=list("abcd")).assign(kind=y).to_csv(path, index=False)
    main([str(path), "--target", "kind", "--draws", "2", "--folder", folder])
    assert f"| {path} (5) | coverage | " in capsys.readouterr().out
    with pytest.raises(SystemExit, match="--target kind"):
        main([str(path), "--target", "knid", "--folder", folder])
    with pytest.raises(SystemExit, match=r"missing\.csv"):
        main([str(tmp_path / "missing.csv"), "--folder", folder])
