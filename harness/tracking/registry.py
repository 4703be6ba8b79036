"""Adding a logged final model to MLflow's model registry, once."""

from typing import Any

from mlflow.exceptions import MlflowException

from harness.tracking import internals
from harness.tracking.finder import RunFinder
from harness.tracking.payload import Registration, Tag


class RegistrationFailed(Exception):
    """The run is logged, but its model is not registered. The cause says why."""


def register_model(finder: RunFinder, run_id: str, registration: Registration) -> str:
    """Make a version of a finished run's model unless one exists, and say which version it is."""
    finder.watchdog.begin_step()
    try:
        found = _find_version(finder, registration)
        version = (found or _create_version(finder, run_id, registration)).version
    except Exception as error:
        raise RegistrationFailed from error
    name, verb = registration.name, "was already" if found else "is"
    return (
        f"{registration.tags['classifier']} {verb} registered as {name}, version {version} "
        f"(models:/{name}/{version})"
    )


def _find_version(finder: RunFinder, registration: Registration) -> Any:
    """Return the latest version of equal results. One whose run was deleted may lose its files."""
    equal = finder.client.search_model_versions(
        f"tags.`{Tag.DIGEST}` = '{registration.tags[Tag.DIGEST]}'"
    )
    own = [one for one in equal if one.name == registration.name]
    own.sort(key=lambda one: int(one.version), reverse=True)
    return next((one for one in own if one.run_id and finder.find_whole_run(one.run_id)), None)


def _create_version(finder: RunFinder, run_id: str, registration: Registration) -> Any:
    client, run = finder.client, finder.client.get_run(run_id)
    logged = map(client.get_logged_model, run.data.tags.get(Tag.MODELS, "").split())
    model_id = next((one.model_id for one in logged if one.name == registration.model), None)
    # An MLflow 2 server has no logged models, and takes the run's copy of the files.
    source = f"{run.info.artifact_uri}/models/{registration.model}"
    finder.watchdog.begin_step()
    try:
        client.create_registered_model(registration.name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    finder.watchdog.begin_step()
    version = client.create_model_version(
        registration.name,
        f"models:/{model_id}" if model_id else source,
        run_id,
        tags=registration.tags,
        description=registration.description,
        await_creation_for=0,
        model_id=model_id,
    )
    if model_id:
        tags = client.get_logged_model(model_id).tags
        listed = internals.add_model_version(tags, registration.name, str(version.version))
        client.set_logged_model_tags(model_id, listed)
    return version
