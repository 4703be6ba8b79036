"""`harness ui`: MLflow's UI on loopback, with a link that opens the latest leaderboard."""

import sys
from contextlib import suppress

from harness.disk import OUTPUTS
from harness.errors import HarnessError, unknown
from harness.tracking import links, records
from harness.tracking.address import Address, resolve
from harness.tracking.lookup import Server, Unsure
from harness.tracking.records import Tag

_STUDIES = (
    f"tags.`{Tag.IDENTITY}` LIKE '%' AND tags.`{Tag.ROLE}` != 'job'"
    " AND attributes.status = 'FINISHED'"
)


def serve_ui(uri: str | None = None, port: int = 5000, name: str | None = None) -> None:
    """Serve a database until Ctrl-C or SIGTERM. For a server, only print the links.

    Args:
        port: The first one to try.
        name: The experiment whose latest study is linked. By default, the latest of all.
    """
    from harness.tracking.serving import serving

    address = resolve(uri)
    if address.kind == "http":
        try:
            _announce(Server(address, timeout=8), address, name)
        except Unsure as error:
            print(f"MLflow did not say which study is the latest ({error}).", file=sys.stderr)
            print(f"MLflow       {address.public}", flush=True)
        return
    _check(address, port)
    print("Starting MLflow...", file=sys.stderr, flush=True)
    with serving(address, port) as server:
        if server.port != port and port:
            print(f"Port {port} is busy, so this uses {server.port}.", file=sys.stderr)
        try:
            _announce(Server(resolve(server.url), timeout=60, direct=True), address, name)
        except Unsure as error:
            raise HarnessError(f"MLflow cannot read {address}: {error}.") from error
        with suppress(KeyboardInterrupt):  # It is how a server is meant to end.
            print("MLflow is ready. Stop it with Ctrl-C.", file=sys.stderr, flush=True)
            server.wait()


def _check(address: Address, port: int) -> None:
    if not 0 <= port < 2**16:
        raise HarnessError(f"there is no port {port}.", "Give a number from 1 to 65535.")
    if address.kind == "service":
        raise HarnessError(f"{address} has a UI of its own.", "Open it in the browser.")
    if address.file and not address.file.is_file():
        raise HarnessError(
            f"there is no MLflow store at {address} yet.",
            "Run a study in this folder first, or name a store with tracking.uri=...",
        )


def _announce(server: Server, store: Address, name: str | None) -> None:
    base = server.address.public
    experiments = server.experiments()
    if name is not None:
        known = [one["name"] for one in experiments]
        own = {"key": Tag.NAME, "value": name}
        experiments = [one for one in experiments if one["name"] == name or own in one["tags"]]
        if not experiments:
            raise unknown("experiment", name, known)
    # A rerun logs nothing new, yet it is the study that the user wants to see.
    filters = [f"{_STUDIES} AND attributes.run_id = '{run}'" for run in _last_run_here(store)]
    for where in [*filters, _STUDIES]:
        for run in server.runs(experiments, where, 1):
            experiment_id, run_id = run["info"]["experiment_id"], run["info"]["run_id"]
            print(f"Leaderboard  {base}/{links.leaderboard_link(experiment_id, run_id)}")
            print(f"Report       {base}/{links.run_link(experiment_id, run_id, records.REPORT)}")
            print(f"All runs     {base}/{links.runs_link(experiment_id)}", flush=True)
            return
    print(f"MLflow       {base}", flush=True)


def _last_run_here(store: Address) -> list[str]:
    with suppress(OSError, ValueError):
        last = max(OUTPUTS.glob(f"*/*/{records.REPORT}"), key=lambda path: path.stat().st_mtime)
        if (receipt := records.read_receipt(last.parent)) and receipt.store == store.public:
            return [receipt.run_id]
    return []
