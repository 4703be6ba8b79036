"""Hydra's interpolations in overrides, and the folder that a sweep's jobs share."""

import pytest
import yaml

import harness
from tests.command import INLINE, run

TINY = ["dataset=iris", "protocol=holdout", "metrics=[accuracy]", "classifiers=[tree]", INLINE]
DEPTHS = "classifiers.tree.estimator.max_depth=1,2"


def list_jobs(ran):
    return [harness.load(ran.folder / job["folder"]) for job in ran.index["jobs"]]


def list_run_folders(cwd):
    return [path for path in cwd.glob("outputs/*/*") if path.parent.name != "cache"]


@pytest.mark.parametrize("number", ["${hydra.job.num}", "${hydra:job.num}"])
def test_each_job_gets_its_own_number(tmp_path, number):
    ran = run(tmp_path, "-m", *TINY, DEPTHS, f"seed={number}", f"name=try{number}")
    assert [(job.options.seed, job.options.name) for job in list_jobs(ran)] == [
        (0, "try0"),
        (1, "try1"),
    ]
    assert list_run_folders(tmp_path) == [ran.folder]


def test_a_sweep_with_numbered_jobs_runs_again_from_its_config(tmp_path):
    ran = run(tmp_path, "-m", *TINY, DEPTHS, "seed=${hydra.job.num}")
    again = run(tmp_path, "--config-dir", ran.folder)
    assert [job.options.seed for job in list_jobs(again)] == [0, 1]
    assert again.table("estimates").equals(ran.table("estimates"))


def test_hydras_own_folders_take_the_number(tmp_path):
    ran = run(tmp_path, "-m", *TINY, DEPTHS, "hydra.sweep.subdir=job${hydra.job.num}")
    assert [job["folder"] for job in ran.index["jobs"]] == ["job0", "job1"]
    assert sorted(path.name for path in ran.folder.glob("*job*")) == ["job0", "job1"]


@pytest.mark.parametrize("folder", [[], ["hydra.sweep.dir=outputs/${name}/${now:%H%M%S%f}"]])
def test_jobs_stay_in_the_sweeps_folder_when_its_name_is_swept(tmp_path, folder):
    ran = run(tmp_path, "-m", *TINY, "name=one,two", *folder)
    assert [job.options.name for job in list_jobs(ran)] == ["one", "two"]
    assert list_run_folders(tmp_path) == [ran.folder]


def test_a_file_may_refer_to_hydras_settings(tmp_path):
    (tmp_path / "experiments").mkdir()
    (tmp_path / "experiments/numbered.yaml").write_text("seed: ${hydra.job.num}")
    ran = run(tmp_path, "-m", "experiment=numbered", *TINY, DEPTHS)
    assert [job.options.seed for job in list_jobs(ran)] == [0, 1]


def test_a_single_study_resolves_them_too(tmp_path):
    name = "name=${hydra.job.name}-${hydra.runtime.choices.dataset}-${seed}"
    ran = run(tmp_path, *TINY, name, "seed=7")
    assert ran.index["name"] == ran.folder.parent.name == "harness-iris-7"
    shown = run(tmp_path, *TINY, name, "seed=7", "--cfg", "job", "--resolve")
    assert yaml.safe_load(shown.out)["name"] == "harness-iris-7"


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("name=try${hydra.job.num}", "Only the jobs of a sweep have a number"),
        ("seed=${hydra:job.nmu}", "hydra.job.nmu has no value"),
        ("seed=${oc.env:NO_SUCH_VARIABLE}", "'NO_SUCH_VARIABLE' not found"),
        ("hydra.run.dir=outputs/a/${hydra.job.num}", "hydra.job.num"),
    ],
)
def test_a_setting_without_a_value_is_refused_and_leaves_no_folder(tmp_path, override, message):
    assert message in run(tmp_path, *TINY, override, status=2).err
    assert list(tmp_path.glob("outputs/*")) == []
