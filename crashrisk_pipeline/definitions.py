"""What `workspace.yaml` loads: the project in $CRASHRISK_PROJECT, or else the demo."""

import os
from pathlib import Path

from crashrisk_pipeline.orchestration.build import build_definitions
from crashrisk_pipeline.simulate import write_demo

folder = Path(os.environ.get("CRASHRISK_PROJECT", "data/demo"))
if "CRASHRISK_PROJECT" not in os.environ and not folder.exists():
    write_demo(folder)

defs = build_definitions(folder)
