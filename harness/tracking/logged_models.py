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

from harness.tracking import internals
from harness.tracking.causes import list_causes
from harness.tracking.names import model_folder
from harness.tracking.payload import Payload, RunPayload, Tag

_DESCRIPTION = "MLmodel"
_TAGS = ("classifier", "estimator", "dataset", "protocol", "verdict", "fitted_on", Tag.USER)
_UNSUPPORTED = (404, 405, 501)


@dataclass(frozen=True)
class ModelWriter:
    """Logs the models of one run.

    Attributes:
        before_upload: Called with the number of bytes that the next request sends.
    """

    client: MlflowClient
    experiment_id: str
    run_id: str
    before_upload: Callable[[int], None]

    def log_models(self, folder: Path, payload: Payload) -> dict[str, str]:
        """Log the payload's models, and return each logged model's id by its folder's name."""
        names = [
            path.parts[1]
            for path in map(Path, payload.files)
            if path.parts[::2] == ("models", _DESCRIPTION) and (folder / path).is_file()
        ]
        ids = {}
        for name in names:
            children = (run for run in payload.children if name_model(run) == name)
            model_id = self._create(name, next(children, RunPayload(name=name)))
            if model_id is None:
                self._list_for_mlflow_2(folder, names)
                break
            ids[name] = model_id
            self.client.log_outputs(self.run_id, [LoggedModelOutput(model_id, step=0)])
            files = [path for path in payload.files if path.startswith(f"models/{name}/")]
            self._upload(model_id, folder / "models" / name, [folder / path for path in files])
            self.client.finalize_logged_model(model_id, "READY")
        return ids

    def _create(self, name: str, classifier: RunPayload) -> str | None:
        """Return the new model's id, or None if the store has no logged models."""
        tags = {key: classifier.tags[key] for key in _TAGS if key in classifier.tags}
        self.before_upload(0)
        try:
            model = self.client.create_logged_model(
                self.experiment_id, name, self.run_id, tags, classifier.params, "classifier"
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
            description = _read_description(source) | {"model_id": model_id, "run_id": self.run_id}
            Path(scratch, _DESCRIPTION).write_text(yaml.safe_dump(description), encoding="utf-8")
            copies = [path for path in Path(scratch).rglob("*") if path.is_file()]
            # Each file is a request of its own, which is worth a second at the slowest speed.
            self.before_upload(sum(path.stat().st_size + 250_000 for path in copies))
            self.client.log_model_artifacts(model_id, scratch)

    def _list_for_mlflow_2(self, folder: Path, names: list[str]) -> None:
        models = [
            _read_description(folder / "models" / name)
            | {"run_id": self.run_id, "artifact_path": f"models/{name}"}
            for name in names
        ]
        key, history = internals.make_model_history(models)
        while len(history) > 5000:  # MLflow would cut a longer tag, and leave broken JSON.
            models.pop()
            key, history = internals.make_model_history(models)
        self.client.set_tag(self.run_id, key, history)


def name_model(classifier: RunPayload) -> str:
    """Return the name of the final model that a classifier's run would have."""
    return model_folder(classifier.tags.get("classifier", classifier.name))


def delete_models(client: MlflowClient, run: Run) -> None:
    """Delete the models that a half-written run has logged."""
    for output in run.outputs.model_outputs if run.outputs else ():
        with suppress(MlflowException):  # It has been deleted already.
            client.delete_logged_model(output.model_id)


def _read_description(model: Path) -> dict[str, Any]:
    return dict(yaml.safe_load((model / _DESCRIPTION).read_bytes()))
