import shutil
import site
import subprocess
import sys
from io import StringIO

import numpy as np
import pandas as pd
from mlflow import MlflowClient
from sklearn.linear_model import LogisticRegression

from harness.tracking import model_folder
from harness.tracking.models import save_models
from harness.tracking.records import read_receipt
from tests.builders import evaluate, signal
from tests.tracking.helpers import command

OWN = """
from sklearn.linear_model import LogisticRegression
from .settings import STRENGTH

class Own(LogisticRegression):
    def fit(self, X, y):
        self.C = STRENGTH
        return super().fit(X, y)
"""

# With -S no .pth file is read, so that an editable harness is out of sight.
LOAD = """
import sys
sys.path += sys.argv[1:]
import mlflow.pyfunc, pandas
model = mlflow.pyfunc.load_model("model")
print(model.predict(pandas.read_csv("new.csv")).to_csv(index=False))
"""


def test_a_logged_model_predicts_from_raw_columns_with_neither_harness_nor_the_users_code(
    database, here, tmp_path_factory
):
    rng = np.random.default_rng(0)
    age = rng.normal(40, 10, 120).round()
    table = pd.DataFrame({"age": age, "town": rng.choice(["Ely", "Rye"], 120)})
    table["income"] = np.where(age + rng.normal(0, 4, 120) > 44, ">50K", "<=50K")
    table.to_csv("people.csv", index=False)
    (here / "mine").mkdir()
    (here / "mine/__init__.py").touch()
    (here / "mine/own.py").write_text(OWN)
    (here / "mine/settings.py").write_text("STRENGTH = 0.5")
    done = command(
        here,
        *["dataset=file", "dataset.path=people.csv", "dataset.target=income", "protocol=holdout"],
        *["classifiers=[custom]", "classifiers.custom.estimator._target_=mine.own.Own"],
        *["final_model=best", "threshold=0.2", "metrics=[accuracy]"],
    )
    assert done.returncode == 0, done.stderr
    assert "mlflow" not in done.stderr.lower()
    (folder,) = (here / "outputs/demo").iterdir()

    elsewhere = tmp_path_factory.mktemp("elsewhere")
    client = MlflowClient(f"sqlite:///{database}")
    logged = client.download_artifacts(read_receipt(folder).run_id, "models/custom", str(elsewhere))
    shutil.move(logged, elsewhere / "model")
    shutil.rmtree(here / "mine")
    new = pd.DataFrame({"town": "Ely", "age": np.arange(20.0, 70)})
    new.loc[len(new)] = ["Unheard", np.nan]
    new.to_csv(elsewhere / "new.csv", index=False)
    loading = [sys.executable, "-S", "-c", LOAD, *site.getsitepackages()]
    said = pd.read_csv(StringIO(subprocess.check_output(loading, cwd=elsewhere, text=True)))

    assert list(said) == ["prediction", "score_<=50K", "score_>50K"]
    assert list(said.prediction == ">50K") == list(said["score_>50K"] >= 0.2)
    assert said["score_>50K"].between(0.2, 0.5).any()
    assert said["score_>50K"][:-1].is_monotonic_increasing
    requirements = (elsewhere / "model/requirements.txt").read_text()
    assert "scikit-learn==" in requirements
    assert "harness" not in requirements


def test_saved_models_give_what_the_fitted_ones_give(here):
    import mlflow.pyfunc
    from lightgbm import LGBMClassifier

    X, y = signal(classes=3)
    classifiers = {"a/b": LogisticRegression(), "A/B": LGBMClassifier(n_estimators=5, verbose=-1)}
    results = evaluate(X, y + 10, classifiers, protocol="holdout", final_model="all")
    save_models(results.models, here / "staged")
    (here / "staged").rename("models")
    for name in classifiers:
        loaded = mlflow.pyfunc.load_model(f"models/{model_folder(name)}")
        pd.testing.assert_frame_equal(loaded.predict(X), results.models[name].predict(X))
    assert "lightgbm==" in (here / "models" / model_folder("A/B") / "requirements.txt").read_text()
    assert [path.name for path in here.iterdir()] == ["models"]
