"""What the benchmarks share: a stopwatch for whole processes, and projects over the public data."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

EXAMPLES = Path(__file__).parents[1] / "data" / "examples"
CRASHRISK = Path(sys.executable).with_name("crashrisk")


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float  # the peak of the process and its workers together


def measure(label: str, *command: object, **environment: str) -> Cost:
    """Run a command, imports and all, and print what it cost."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, env=os.environ | environment)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
        with suppress(psutil.TimeoutExpired):
            process.wait(0.1)
    if process.wait():
        sys.exit(f"{label} failed.")
    cost = Cost(time.perf_counter() - start, peak / 1e9)
    print(f"{label:52}{cost.seconds:7.1f} s{cost.gigabytes:6.2f} GB", flush=True)
    return cost


def real_data() -> Path:
    return Path(os.environ["CRASHRISK_REAL_DATA"]).resolve()


def example(name: str, parent: Path) -> Path:
    """A new project with one of the examples' settings, over the public data."""
    folder = shutil.copytree(EXAMPLES / name, parent / name, ignore=shutil.ignore_patterns("raw", "output", ".*"))
    (folder / "raw").symlink_to(real_data())
    return folder
