"""The opening of every output, and its agreement with the tests, the gate and the cautions."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, confusion_matrix, log_loss
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import harness
from harness.cautions import Caution
from harness.examples import make_customers
from harness.inference.intervals import INTERVAL_METHODS
from harness.inference.paired_tests import PAIRED_TESTS
from harness.reporting import describe_run, escape_markdown, write_summary
from harness.text import escape_controls
from tests.builders import codes, evaluate, noise, signal, value
from tests.command import INLINE, run

QUICK = {"protocol": {"folds": 4, "repeats": 2}}


def opening(results):
    return repr(results).split("\n\n")[1]


def churn(classifiers=("majority", "logistic", "tree"), **options):
    return evaluate(make_customers(600), "churned", list(classifiers), **QUICK | options)


def test_every_output_opens_with_it_and_it_names_no_method(made, kind, page, tmp_path):
    results = made(kind)
    advice, *_ = lines = opening(results).splitlines()
    assert re.match("Use |Do not use |No classifier ", advice)
    assert [line.strip() for line in page(kind).texts("p")[1 : len(lines) + 1]] == lines
    write_summary(results, tmp_path)
    summary = (tmp_path / "summary.md").read_text(encoding="utf-8")
    assert summary.split("## Recommendation\n\n")[1].startswith(escape_markdown(advice))
    assert escape_markdown(advice) in describe_run(results).verdict
    methods = {*PAIRED_TESTS, *INTERVAL_METHODS, "Holm", "Wilcoxon", "Friedman", "bbc_cv"} - {"t"}
    assert not methods & set(re.findall(r"[\w']+", " ".join(lines)))


def test_it_never_advises_a_classifier_that_is_beaten_or_fails_the_gate(made, kind):
    results = made(kind)
    advice = opening(results).splitlines()[0]
    parts = results.rankings or results.leaderboards
    if not advice.startswith("Use ") or len(parts) > 1:
        return
    (ranks,) = parts
    listed = re.split(r" to tell | to predict | on data like |, though it is |\.$", advice[4:])[0]
    names = {escape_controls(name): name for name in ranks.ranked}
    advised = [listed] if listed in names else re.split(", | or ", listed)
    for name in map(names.__getitem__, advised):
        standing = ranks.standing(name, ranks.ranked[0])
        assert standing is None or standing.relation != "worse" or standing.fragile
        assert not results.gate or results.gate.passed or name != results.gate.candidate


def check_cautions(results):
    """No caution advises a setting that the run has, or denies what a test has shown."""
    for caution in results.cautions:
        for key, advised in re.findall(r"([a-z_.]+)=(\w+)", caution.message):
            current = results.config
            for part in key.split("."):
                current = current.get(part) if isinstance(current, dict) else None
            current = current.get("name") if isinstance(current, dict) else current
            in_use = {one.rank_by for one in results.leaderboards} if key == "rank_by" else ()
            assert advised != current, caution
            assert advised not in in_use, caution
        if "dataset.costs" in caution.message:
            assert all(benchmark.problem.costs is None for benchmark in results.benchmarks)
        if "compare.baseline" in caution.message:
            assert results.options.compare.baseline is None
        if flattered := re.search(r"flatters its ([\d.]+)\. Report ([\d.]+),", caution.message):
            assert flattered[1] != flattered[2]
    for leaderboard in results.leaderboards[:1] if len(results.leaderboards) == 1 else ():
        is_denied = any("none is shown to beat" in one.message for one in results.cautions)
        assert is_denied == ("No classifier is shown to beat" in leaderboard.verdict)
        assert is_denied == opening(results).startswith("No classifier here is shown to do better")


def test_no_caution_contradicts_any_kind_of_run(made, kind):
    check_cautions(made(kind))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"rank_by": "balanced_accuracy"},
        {"rank_by": "roc_auc"},
        {"rank_by": "f1"},
        {"costs": {"fn": 9, "fp": 1}},
        {"costs": {"fn": 9, "fp": 1}, "rank_by": "accuracy"},
        {"threshold": {"recall": 0.8}},
        {"compare": {"test": "corrected_t", "baseline": "dummy", "alternative": "better"}},
        {"race": True},
    ],
    ids=str,
)
@pytest.mark.parametrize("strength", [0, 2])
def test_no_caution_contradicts_a_study_of_a_rare_class(options, strength):
    X, _ = noise(200)
    y = np.arange(200) % 8 == 0
    learners = {"dummy": DummyClassifier(), "nb": GaussianNB(), "lr": LogisticRegression()}
    results = evaluate(X + strength * y[:, None], y, learners, **QUICK | options)
    check_cautions(results)
    assert ("imbalance" in codes(results)) == (results.leaderboards[0].rank_by == "accuracy")
    assert opening(results).startswith("Use ") == bool(strength) or "threshold" in options


@pytest.mark.parametrize("experiment", ["imbalance", "tree_depth"])
def test_the_shipped_experiments_get_no_idle_advice(tmp_path, experiment):
    results = harness.load(run(tmp_path, f"experiment={experiment}", INLINE).folder)
    check_cautions(results)
    assert not codes(results) & {"imbalance", "no_better_than_majority", "selection"}


@pytest.mark.parametrize(("n_datasets", "can_help"), [(4, False), (7, True)])
def test_a_baseline_is_advised_only_where_it_could_decide_a_pair(n_datasets, can_help):
    scores = pd.DataFrame(np.random.default_rng(0).random((n_datasets, 4)), columns=list("abcd"))
    (caution,) = harness.compare(datasets=scores).cautions
    assert ("compare.baseline" in caution.message) == can_help


def test_a_wide_gap_on_three_folds_says_what_would_settle_it():
    scores = pd.DataFrame({"a": [0.998, 0.999, 0.997], "b": [0.91, 0.84, 0.776]})
    assert "More repeats might settle it" in opening(harness.compare(folds=scores))


def test_a_win_has_its_target_score_lead_and_baseline_in_words():
    results = churn(["majority", "logistic", "tree"])
    own, truth = value(results, "logistic"), make_customers(600).churned
    pair = results.comparisons.query("deciding and metric == 'accuracy' and a == 'logistic'").iloc[
        0
    ]
    assert opening(results).splitlines()[:2] == [
        "Use logistic to predict churned.",
        f"logistic is right for about {100 * own.value:.0f} of 100 rows "
        f"(95% CI {100 * own.low:.0f} to {100 * own.high:.0f}). "
        f"It beats tree by {100 * pair.difference:.1f} points (95% CI "
        f"{100 * pair.low:.1f} to {100 * pair.high:.1f}), which is more than chance explains. It "
        f'also beats always answering "no" ({100 * (truth == "no").mean():.0f} of 100).',
    ]


def test_costs_give_the_rule_and_the_mistakes_in_1000_rows():
    results = churn(costs={"fn": 5, "fp": 1}, protocol={"folds": 4, "repeats": 3})
    rows = results.predictions.query("classifier == 'logistic'")
    (_, alarms), (missed, found) = 1000 * confusion_matrix(rows.truth, rows.prediction) / len(rows)
    assert opening(results).splitlines()[-1] == (
        'logistic answers "yes" where its probability is 0.167 or more, which your costs call for. '
        f'In 1,000 rows, it misses {missed:.0f} of the {missed + found:.0f} that are "yes", and '
        f"raises {alarms:.0f} false alarms."
    )
    assert 'Costs: a missed "yes" costs 5, and a false alarm 1.' in repr(results)


def test_it_says_so_if_nothing_beats_the_cheapest_constant():
    learners = {"dummy": DummyClassifier(), "lr": LogisticRegression()}
    options = {"costs": {"fn": 20, "fp": 1}, "threshold": "model"}
    X, y = signal(300, classes=3, strength=1.5)
    results = evaluate(X, y == 0, learners, **QUICK, **options)
    assert "beats dummy" in results.verdict
    assert 'No classifier is shown to beat always answering "True".' in results.verdict
    assert 'do better than always answering "True" (0.667 a row)' in opening(results)
    assert "no_cheaper_than_constant" in codes(results)


def test_a_tie_names_the_quickest():
    results = evaluate(*signal(), {"nb": GaussianNB(), "lr": LogisticRegression()}, **QUICK)
    (leaderboard,) = results.leaderboards

    def with_seconds(**seconds):
        timed = {
            name: replace(one, fits=tuple(replace(fit, seconds=seconds[name]) for fit in one.fits))
            for name, one in leaderboard.benchmark.classifiers.items()
        }
        benchmark = replace(leaderboard.benchmark, classifiers=timed)
        return opening(replace(results, leaderboards=(replace(leaderboard, benchmark=benchmark),)))

    assert "lr is the quicker to fit." in with_seconds(nb=3, lr=1)
    assert "nb is the quicker to fit." in with_seconds(nb=1, lr=3)
    assert "They take about as long to fit." in with_seconds(nb=1, lr=1.2)
    assert "The 120 tested rows cannot separate" in opening(results)


def test_a_failed_gate_and_a_leak_come_before_the_score():
    results = churn(compare={"at_least": {"accuracy": 0.99}})
    leaky = replace(results, cautions=(Caution("leak", "It leaks."),))
    assert opening(leaky).splitlines()[:2] == [
        "Do not use logistic to predict churned yet: it has the best score, but fails the gate.",
        "Read the cautions first: a feature may give the answer away.",
    ]


def test_of_two_that_tie_only_the_one_that_passed_the_gate_is_advised():
    learners = {"nb": GaussianNB(), "lr": LogisticRegression()}
    for name in learners:
        compare = {"gate": name, "at_least": {"accuracy": 0.5}}
        results = evaluate(*signal(), learners, compare=compare, **QUICK)
        assert opening(results).startswith(f"Use {name} to tell")


def test_a_nearly_perfect_score_is_not_rounded_to_100():
    truth = np.arange(2000) % 2
    frame = pd.DataFrame({"truth": truth, "prediction": np.where(np.arange(2000), truth, 1)})
    assert "right for about 99.95 of 100 rows" in opening(harness.score({"model": frame}))


def test_train_is_the_ranking_metric_on_training_rows():
    tree = DecisionTreeClassifier(max_depth=2)
    results = evaluate(*signal(), {"tree": tree}, rank_by="roc_auc", **QUICK)
    assert f"]  {value(results, 'tree', 'roc_auc').train:.3f}  " in repr(results)
    assert "train: roc_auc on training rows" in repr(results)


HEDGE = ", though it is not shown to be the best."


def pair(**options):
    """Two classifiers that tie, beside a dummy."""
    learners = {"dummy": DummyClassifier(), "nb": GaussianNB(), "lr": LogisticRegression()}
    return evaluate(*signal(), learners, **QUICK | options)


def test_a_lead_that_no_test_looks_at_is_no_reason_for_plain_advice():
    text = opening(pair(compare={"baseline": "dummy"}))
    assert text.splitlines()[0].endswith(HEDGE)
    assert "No test shows that it is better than" in text


def test_a_one_sided_test_that_looks_away_makes_no_tie():
    scores = pd.DataFrame({"a": [0.9, 0.91, 0.92, 0.9], "b": [0.5, 0.52, 0.51, 0.49]})
    results = harness.compare(folds=scores, compare={"baseline": "b", "alternative": "worse"})
    assert opening(results).splitlines()[0] == f"Use a{HEDGE}"
    assert "cannot separate" not in opening(results)


def test_a_win_whose_interval_holds_0_is_not_called_more_than_chance():
    scores = pd.DataFrame({"a": [0.80, 0.84, 0.82, 0.86], "b": [0.775] * 4})
    results = harness.compare(folds=scores, compare={"baseline": "b", "alternative": "better"})
    assert "which the chosen test counts as a win" in opening(results)


def test_a_fragile_win_is_called_neither_a_tie_nor_a_win():
    results = churn(compare={"test": "corrected_t"})
    deciding = results.leaderboards[0].deciding
    deciding.fragile[:] = np.isin(deciding.verdict, ["a_better", "b_better"])
    text = opening(results)
    assert re.search(r"logistic leads tree by .*, but a stricter test does not confirm that", text)
    assert 'A stricter test does not confirm its win over always answering "no"' in text
    assert "cannot separate" not in text


def test_the_score_and_the_mistakes_are_those_of_the_advised_classifier():
    rival = next(name for name in pair().leaderboards[0].ranked[1:] if name != "dummy")
    lines = opening(pair(compare={"gate": rival, "at_least": {"accuracy": 0.5}})).splitlines()
    assert lines[0].startswith(f"Use {rival} to tell")
    assert lines[1].startswith(f"{rival} passes the gate, and is right for")
    assert lines[-1].startswith(f"{rival} answers")


@pytest.mark.parametrize(
    ("floor", "remark"),
    [
        (0.1, "dummy passes the gate, which lr has not been through."),
        (0.99, "dummy fails the gate, and no other has been through it."),
    ],
)
def test_it_says_so_if_the_advised_classifier_never_met_the_gate(floor, remark):
    assert remark in opening(pair(compare={"gate": "dummy", "at_least": {"accuracy": floor}}))


def test_a_classifier_that_ties_with_guessing_too_is_no_alternative():
    truth = np.arange(400) % 2
    wrong = {"a": np.arange(400) < 172, "b": np.arange(400) >= 208}
    results = harness.score(
        {n: pd.DataFrame({"truth": truth, "prediction": truth ^ x}) for n, x in wrong.items()}
    )
    assert "cannot separate a from b" in opening(results)
    assert opening(results).splitlines()[0].endswith(HEDGE)


@pytest.mark.parametrize(
    ("metric", "guess"),
    [
        ("f1", 'always answering "True" (0.571)'),
        ("precision", 'always answering "True" (40 of 100)'),
        ("average_precision", "chance (0.400)"),
        ("log_loss", "chance (0.673)"),
    ],
)
def test_noise_is_held_against_the_best_guess_for_the_metric(metric, guess):
    learners = {"dummy": DummyClassifier(), "tree": DecisionTreeClassifier()}
    y = np.arange(300) % 5 < 2
    results = evaluate(noise(300)[0], y, learners, rank_by=metric, **QUICK)
    assert opening(results).startswith(f"No classifier here is shown to do better than {guess}.")


@pytest.mark.parametrize("metric", ["recall", "specificity"])
def test_a_rate_on_which_a_constant_is_perfect_has_no_guess_to_beat(metric):
    results = pair(rank_by=metric)
    assert f"Guessing can score as well on {metric}" in opening(results)
    assert "always answering" not in opening(results)
    assert "no_better_than_majority" not in codes(results)


def test_a_constant_that_breaks_the_constraint_is_not_held_against_a_classifier():
    y = np.arange(200) % 8 == 0
    X, options = noise(200)[0] + 0.8 * y[:, None], {"threshold": {"recall": 0.95}}
    results = evaluate(X, y, {"lr": LogisticRegression()}, rank_by="accuracy", **QUICK, **options)
    assert value(results, "lr").value < 7 / 8
    assert opening(results).startswith("Use lr")


def test_classifiers_that_were_stopped_are_counted_if_many_and_else_named(made):
    n_stopped = len(made("race").benchmarks[0].stopped)
    assert f" {n_stopped} others could not be judged, since they were stopped early." in opening(
        made("race")
    )
    assert " unlucky could not be judged, since it was stopped early." in opening(made("stopped"))


def test_leaders_that_differ_by_chance_are_not_put_down_to_the_setting(made):
    assert opening(made("protocols")).splitlines()[1].endswith("could be chance.")


def test_ranks_over_data_sets_of_noise_advise_nothing():
    learners, X = {"nb": GaussianNB(), "lr": LogisticRegression()}, noise(120)[0]
    runs = [
        evaluate(X + n, np.arange(120) % n == 0, learners, dataset={"name": f"d{n}"}, **QUICK)
        for n in (3, 4)
    ]
    assert opening(harness.compare(*runs)).startswith("No classifier is shown to do better than")


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("metric", ["log_loss", "brier"])
def test_chance_is_the_loss_of_predicting_the_classes_shares(metric, classes):
    X, _ = noise(200)
    y = np.minimum(np.arange(200) % 5, classes - 1)
    results = evaluate(X, y, {"nb": GaussianNB()}, rank_by=metric, **QUICK)
    loss = log_loss if metric == "log_loss" else brier_score_loss
    expected = loss(y, DummyClassifier().fit(X, y).predict_proba(X))
    assert f"shown to do better than chance ({expected:.3f})" in opening(results)


def test_a_sweep_says_who_has_been_through_its_gate(tmp_path):
    keys = ["classifiers=[logistic,tree]", "classifiers.tree.estimator.max_depth=1,2", INLINE]
    gate = ["compare.gate=tree", "compare.at_least={accuracy: 0.5}", "protocol.repeats=1"]
    ran = run(tmp_path, "-m", *keys, *gate)
    assert "gate" in ran.out.split("\n\n")[1]
    assert ran.out.split("\n\n")[1] == opening(harness.load(ran.folder))
