"""Every benchmark, one after another. Leave the machine alone meanwhile.

CRASHRISK_REAL_DATA=... python benchmarks/everything.py
"""

import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    for name in ("commands", "grid", "screening", "ingest", "detectors", "weka"):
        print(f"\n{name}", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
