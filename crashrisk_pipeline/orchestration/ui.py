"""Dagster's web server and daemon, on the project's own instance."""

import os
import runpy
import signal
import sys

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.orchestration.build import build_definitions
from crashrisk_pipeline.orchestration.instance import dagster_home

WORKSPACE = "load_from: [{python_module: {module_name: crashrisk_pipeline.definitions, location_name: crashrisk}}]"


def serve(project: Project, host: str, port: int) -> None:
    build_definitions(project.folder)  # a mistake in the settings is one line here, and a stack trace in the UI
    home = dagster_home(project)
    os.environ.update(DAGSTER_HOME=str(home), CRASHRISK_PROJECT=str(project.folder))
    os.chdir(home)
    (home / "workspace.yaml").write_text(WORKSPACE, encoding="utf-8")
    # Dagster treats a stop signal as Ctrl-C, which a shell tells its background jobs to ignore.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # In this process, so that a service manager's stop signal reaches Dagster, which stops its children.
    sys.argv = ["dagster", "dev", "-w", "workspace.yaml", "--host", host, "--port", str(port)]
    runpy.run_module("dagster", run_name="__main__")
