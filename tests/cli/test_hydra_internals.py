"""Each of these fails if Hydra changes a part that harness uses and its manual does not promise."""

import pytest
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException
from omegaconf import OmegaConf

from harness.cli.hydra_internals import (
    ParsedOverride,
    parse_override,
    quote_text,
    restored_global_state,
)
from tests.command import run


@pytest.mark.parametrize(
    ("word", "parsed"),
    [
        ("++a.b=1", ParsedOverride("a.b", 1, "1", is_sweep=False)),
        ("a=null", ParsedOverride("a", None, "null", is_sweep=False)),
        ("a=[['c d']]", ParsedOverride("a", [["c d"]], "[['c d']]", is_sweep=False)),
        ("a=1,'b c',['d']", ParsedOverride("a", [1, "b c", ["d"]], "", is_sweep=True)),
        ("a=range(1,3)", ParsedOverride("a", None, "", is_sweep=True)),
    ],
)
def test_overrides_are_parsed(word, parsed):
    assert parse_override(word) == parsed


def test_a_malformed_override_is_refused():
    with pytest.raises(HydraException):
        parse_override("a=(")


@pytest.mark.parametrize("text", ["it's", "a,b=c", "é", "C:\\data\\", "1", ""])
def test_quoted_text_is_read_back_as_it_was(text):
    assert parse_override(f"a={quote_text(text)}").value == text


def test_global_state_is_restored():
    with restored_global_state():
        ConfigStore.instance().store("passing", {"a": 1})
        OmegaConf.register_new_resolver("passing", lambda: 1)
    assert "passing.yaml" not in ConfigStore.instance().list("")
    assert not OmegaConf.has_resolver("passing")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["levle=0.9"], 'Did you mean "level"?'),
        (["seed=1,2"], '"seed=1,2" holds several values'),
        (["--resolve"], "Leave out one of the flags"),
        (["-m", "--cfg", "job"], "Leave out one of the flags"),
        (["--config-name", "absent"], "Cannot find primary config 'absent'"),
    ],
)
def test_hydras_errors_are_recognised(tmp_path, arguments, message):
    printed = run(tmp_path, *arguments, status=2).err
    assert message in printed
    assert len(printed.splitlines()) == 2
    assert "search path:" not in printed
