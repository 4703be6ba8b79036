"""`main` can be called again and again in one process."""

import logging
import os
import signal
import sys

import pytest
from hydra.core.config_store import ConfigStore
from hydra.core.plugins import Plugins
from omegaconf import OmegaConf

from harness.cli.invocation import Invocation
from tests.command import INLINE, run

TINY = ["dataset=iris", "protocol=holdout", "metrics=[accuracy]", INLINE]


def describe_process():
    plugins = [plugin.__name__ for plugin in Plugins.instance().discover()]
    return {
        "handlers": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "argv": list(sys.argv),
        "path": list(sys.path),
        "environment": dict(os.environ),
        "plugins": sorted(plugins),
        "configs": ConfigStore.instance().list(""),
        "resolver": OmegaConf.has_resolver("folder_name"),
        "logging": (logging.root.level, list(logging.root.handlers)),
        "invocation": Invocation.current,
    }


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["experiment=imbalance", "final_model=best", *TINY], 0),
        (["experiment=imbalance", "levle=0.9"], 2),
        (["--cfg", "job"], 0),
        (["--info", "defaults", "dataset.path=https://ann:secret@127.0.0.1/a.csv"], 0),
    ],
)
def test_it_leaves_the_process_as_it_was(tmp_path, arguments, status):
    before = describe_process()
    run(tmp_path, *arguments, status=status)
    assert describe_process() == before
    assert (before["resolver"], "schema.yaml" in before["configs"]) == (False, False)


def test_an_experiments_classifier_is_unknown_to_the_next_command(tmp_path):
    shown = run(tmp_path, "--cfg", "job", "experiment=imbalance", "classifiers=[weighted]")
    assert "class_weight: balanced" in shown.out
    assert 'unknown classifier "weighted"' in run(tmp_path, "classifiers=[weighted]", status=2).err


def test_each_command_imports_the_users_modules_anew(tmp_path):
    (tmp_path / "mine").mkdir()
    for value in (0.5, 0.25):
        (tmp_path / "mine/scores.py").write_text(f"def fixed(y_true, y_pred): return {value}")
        ran = run(tmp_path, *TINY, "classifiers=[tree]", "metrics=[accuracy,mine.scores.fixed]")
        assert ran.table("estimates").query("metric == 'fixed'").value.item() == value
    assert [name for name in sys.modules if name.partition(".")[0] == "mine"] == []
