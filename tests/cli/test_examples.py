"""The manual's example files."""

from harness.examples import make_customers, make_new_customers
from tests.command import run


def test_the_files_are_those_that_the_source_draws(tmp_path):
    for _ in range(2):
        assert run(tmp_path, "examples").out == "Wrote churn.csv\nWrote new_customers.csv\n"
    for name, make in {"churn": make_customers, "new_customers": make_new_customers}.items():
        drawn = make().to_csv(index=False, lineterminator="\n")
        assert (tmp_path / f"{name}.csv").read_text() == drawn


def test_a_file_of_the_users_is_never_replaced(tmp_path):
    (tmp_path / "new_customers.csv").write_text("mine")
    assert "new_customers.csv exists here already" in run(tmp_path, "examples", status=2).err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
