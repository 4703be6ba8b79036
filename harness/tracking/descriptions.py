"""The descriptions that MLflow shows on the pages of runs, models and experiments.

They hold links, so they can be made only once the runs have ids. The UI hides all but the first
four lines, so a failed gate and the links come first.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

from harness.text import join_words, truncate_text
from harness.tracking import internals
from harness.tracking.links import STUDIES_VIEW, Links
from harness.tracking.payload import LONGEST_VALUE, REPORT, Payload, Receipt, RunPayload

_LONGEST = 7800  # MLflow truncates a tag at 8,000 characters, even within a link.
_MAX_MODELS_LINKED = 3
_MAX_COLUMNS_NAMED = 20
_SWEEP_OPENING = "This is a job of [a sweep]"


def describe_experiment(links: Links) -> str:
    """Show the way to the runs, which MLflow 3 hides until its mode is switched."""
    link = f"Start with [all studies]({links.to_runs(STUDIES_VIEW)})."
    if links.is_mlflow_2:
        return link
    return f'Choose "Model training" at the top left to see the runs. {link}'


def describe_parent(
    payload: Payload,
    links: Links,
    run_id: str,
    jobs: Mapping[str, Receipt],
    model_ids: Mapping[str, str],
) -> str:
    """Give the links and the verdict, and then as many remarks and jobs as there is room for."""
    opening = [f"**{payload.alert}**"] if payload.alert else []
    if REPORT in payload.files:
        opening.append(_link_results(links, run_id))
    if models := list(model_ids.items())[:_MAX_MODELS_LINKED]:
        # A model is named after its folder, in which only an underscore could be taken for markup.
        named = (f"[`{name}`]({links.to_model(model_id)})" for name, model_id in models)
        opening.append(f"Model: {', '.join(named)}.")
    text = internals.adapt_markdown(f"{' '.join(opening)}\n{payload.verdict}".lstrip())
    text = truncate_text(text, _LONGEST)
    items = payload.remarks + [
        f"Job [{payload.jobs[name]}]({Links(job.experiment_id).to_run(job.run_id)})"
        for name, job in jobs.items()
    ]
    if items:
        text += "\n"
    for n_shown, item in enumerate(map(internals.adapt_markdown, items)):
        if len(text) + len(item) > _LONGEST:
            return f"{text}\n- and {len(items) - n_shown} more"
        text += f"\n- {item}"
    return text


def describe_child(payload: Payload, child: RunPayload, links: Links, parent_id: str) -> str:
    """Lead back to the whole study, and say how the classifier did in it."""
    opening = f"Open [its job]({links.to_run(parent_id)})."
    if REPORT in payload.files:
        opening = _link_results(links, parent_id)
    return truncate_text(internals.adapt_markdown(f"{opening}\n{child.summary}".strip()), _LONGEST)


def link_job_to_sweep(description: str, links: Links, sweep_id: str) -> str:
    """Open a job's description with the links of its sweep, in place of an earlier sweep's."""
    if description.startswith(_SWEEP_OPENING):
        description = description.partition("\n")[2]
    opening = f"{_SWEEP_OPENING}({links.to_run(sweep_id)}). {_link_results(links, sweep_id)}"
    return truncate_text(f"{opening}\n{description}", _LONGEST)


def describe_model(
    classifier: RunPayload, mlmodel: Mapping[str, Any], links: Links, run_id: str, model_id: str
) -> str:
    """Say how to load a model and which columns it takes, since its page shows no signature."""
    lines = [f'`model = mlflow.pyfunc.load_model("models:/{model_id}")`']
    for side, verb in (("inputs", "takes"), ("outputs", "returns")):
        columns = json.loads((mlmodel.get("signature") or {}).get(side) or "[]")
        if names := [_quote(str(column["name"])) for column in columns if "name" in column]:
            lines.append(f"`model.predict` {verb} {join_words(names, _MAX_COLUMNS_NAMED)}.")
    if "saved_input_example_info" in mlmodel:
        lines.append("The signature is in the artifact `MLmodel`, beside an input example.")
    if rows := classifier.tags.get("fitted_on"):
        lines.append(f"It was fitted on {rows}.")
    lines += ["", _link_results(links, run_id), classifier.summary]
    return truncate_text(internals.adapt_markdown("\n".join(lines).strip()), LONGEST_VALUE)


def _quote(name: str) -> str:
    """Make a name show as it is. The logger cannot afford to import `harness.reporting` for it."""
    return re.sub(r"[^\w ]|(?<![^\W_])_|_(?![^\W_])", lambda found: f"&#{ord(found[0])};", name)


def _link_results(links: Links, run_id: str) -> str:
    return (
        f"**[Open the report]({links.to_report(run_id)})**"
        f" or [the leaderboard]({links.to_runs(run_id)})."
    )
