"""A script that runs MLflow's server, and starts it again at once after it has been killed.

`mlflow server` would spend many seconds on imports at each start. This imports the same application
once. For each line of its input, it serves in a copy of itself and prints that copy's process id.
Its arguments are the SQLite file and the port.
"""

import os
import sys
from pathlib import Path

if __name__ == "__main__":
    database, port = Path(sys.argv[1]), int(sys.argv[2])
    # These are the settings that `mlflow server` hands to its workers.
    os.environ.update(
        _MLFLOW_SERVER_FILE_STORE=f"sqlite:///{database}",
        _MLFLOW_SERVER_SERVE_ARTIFACTS="true",
        _MLFLOW_SERVER_ARTIFACT_ROOT="mlflow-artifacts:/",
        _MLFLOW_SERVER_ARTIFACT_DESTINATION=(database.parent / "mlartifacts").as_uri(),
        MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
        MLFLOW_ENABLE_AI_GATEWAY="false",
    )
    import mlflow.store.tracking.sqlalchemy_store  # noqa: F401
    import uvicorn
    from mlflow.server.fastapi_app import app

    for _ in sys.stdin:
        if (pid := os.fork()) == 0:
            try:
                uvicorn.run(app, host="127.0.0.1", port=port, log_level="critical")
            finally:
                os._exit(1)
        print(pid, flush=True)
        os.waitpid(pid, 0)
