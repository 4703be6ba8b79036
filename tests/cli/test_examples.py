"""The manual's example files."""

from harness.examples import make_example_files
from tests.command import run


def test_the_files_are_those_that_the_source_draws(tmp_path):
    files = make_example_files()
    for _ in range(2):
        assert run(tmp_path, "examples").out == "".join(f"Wrote {name}\n" for name in files)
    for name, frame in files.items():
        assert (tmp_path / name).read_text() == frame.to_csv(index=False, lineterminator="\n")


def test_a_file_of_the_users_is_never_replaced(tmp_path):
    (tmp_path / "new_customers.csv").write_text("mine")
    assert "new_customers.csv exists here already" in run(tmp_path, "examples", status=2).err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
