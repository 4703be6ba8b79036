"""Listing a run's final models under Models, as far as the MLflow store supports that.

A model's files are also among its run's artifacts, where `runs:/RUN/models/NAME` finds them.
"""

import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from mlflow import MlflowClient
from mlflow.entities import LoggedModelOutput, Run
from mlflow.exceptions import MlflowException

from harness.text import truncate_text
from harness.tracking import descriptions, internals
from harness.tracking.causes import list_causes
from harness.tracking.links import Links
from harness.tracking.names import make_param_key, model_folder
from harness.tracking.payload import LONGEST_VALUE, MLMODEL, Payload, RunPayload, Tag

_TAGS = ("classifier", "estimator", "dataset", "protocol", "verdict", "gate", "fitted_on", Tag.USER)
_UNSUPPORTED = (404, 405, 501)


@dataclass(frozen=True)
class ModelWriter:
    """Logs the models of one run.

    Attributes:
        before_upload: Called with the bytes and the number of files that are sent next.
    """

    client: MlflowClient
    links: Links
    run_id: str
    before_upload: Callable[[int, int], None]

    def log_models(self, folder: Path, payload: Payload) -> dict[str, str]:
        """Log the payload's models, and return each logged model's id by its folder's name."""
        names = [
            path.parts[1]
            for path in map(Path, payload.files)
            if path.parts[::2] == ("models", MLMODEL) and (folder / path).is_file()
        ]
        ids = {}
        for name in names:
            children = (run for run in payload.children if name_model(run) == name)
            classifier = next(children, RunPayload(name=name))
            mlmodel = _read_mlmodel(folder / "models" / name)
            model_id = self._create(name, classifier, _list_params(classifier, mlmodel))
            if model_id is None:
                self._list_for_mlflow_2(folder, names)
                break
            ids[name] = model_id
            self.client.log_outputs(self.run_id, [LoggedModelOutput(model_id, step=0)])
            note = descriptions.describe_model(
                classifier, mlmodel, self.links, self.run_id, model_id
            )
            self.client.set_logged_model_tags(model_id, {Tag.NOTE: note})
            files = [path for path in payload.files if path.startswith(f"models/{name}/")]
            self._upload(model_id, folder / "models" / name, [folder / path for path in files])
            self.client.finalize_logged_model(model_id, "READY")
        return ids

    def _create(self, name: str, classifier: RunPayload, params: dict[str, str]) -> str | None:
        """Return the new model's id, or None if the store has no logged models."""
        tags = {key: classifier.tags[key] for key in _TAGS if key in classifier.tags}
        self.before_upload(0, 0)
        try:
            model = self.client.create_logged_model(
                self.links.experiment_id, name, self.run_id, tags, params, "classifier"
            )
        except NotImplementedError:  # The store is a plugin.
            return None
        except MlflowException as error:
            if internals.find_http_status(list_causes(error)) in _UNSUPPORTED:
                return None
            raise
        return str(model.model_id)

    def _upload(self, model_id: str, source: Path, files: list[Path]) -> None:
        """Upload a copy whose MLmodel file names the logged model and its run."""
        with tempfile.TemporaryDirectory() as scratch:
            for file in filter(Path.is_file, files):
                copy = scratch / file.relative_to(source)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
            mlmodel = _read_mlmodel(source) | {"model_id": model_id, "run_id": self.run_id}
            Path(scratch, MLMODEL).write_text(yaml.safe_dump(mlmodel), encoding="utf-8")
            copies = [path for path in Path(scratch).rglob("*") if path.is_file()]
            self.before_upload(sum(path.stat().st_size for path in copies), len(copies))
            self.client.log_model_artifacts(model_id, scratch)

    def _list_for_mlflow_2(self, folder: Path, names: list[str]) -> None:
        models = [
            _read_mlmodel(folder / "models" / name)
            | {"run_id": self.run_id, "artifact_path": f"models/{name}"}
            for name in names
        ]
        key, history = internals.make_model_history(models)
        while len(history) > LONGEST_VALUE:  # MLflow would cut a longer tag, and leave broken JSON.
            models.pop()
            key, history = internals.make_model_history(models)
        self.client.set_tag(self.run_id, key, history)


def name_model(classifier: RunPayload) -> str:
    """Return the name of the final model that a classifier's run would have."""
    return model_folder(classifier.tags.get("classifier", classifier.name))


def _list_params(classifier: RunPayload, mlmodel: dict[str, Any]) -> dict[str, str]:
    """Return a classifier's params, with what tuning chose for this model and not on the splits."""
    chosen = mlmodel["metadata"].get("best_params", {})
    own = {make_param_key(name): truncate_text(str(v), LONGEST_VALUE) for name, v in chosen.items()}
    return classifier.params | classifier.tuned | own


def delete_models(client: MlflowClient, run: Run) -> None:
    """Delete the models that a half-written run has logged."""
    for output in run.outputs.model_outputs if run.outputs else ():
        with suppress(MlflowException):  # It has been deleted already.
            client.delete_logged_model(output.model_id)


def _read_mlmodel(model: Path) -> dict[str, Any]:
    return dict(yaml.safe_load((model / MLMODEL).read_bytes()))
