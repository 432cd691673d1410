"""The command line and a Dagster run, on the demo and on every example: time, peak memory and the report's pages.

CRASHRISK_REAL_DATA=... python benchmarks/commands.py [CASE ...] [--keep FOLDER]
"""

import argparse
import shutil
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import CRASHRISK, EXAMPLES, example, measure, real_data
from playwright.sync_api import sync_playwright

from crashrisk_pipeline.simulate import write_demo


def open_pages(project: Path) -> None:
    """Print the largest page, and the slowest to show its first screen."""
    pages, seconds = sorted((project / "output" / "report").glob("*.html")), {}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for path in pages:
            page, start = browser.new_page(), time.perf_counter()
            page.goto(path.as_uri())
            page.evaluate("new Promise(done => requestAnimationFrame(() => requestIdleCallback(done)))")
            seconds[path.name] = time.perf_counter() - start
            page.close()
    largest, slowest = max(pages, key=lambda path: path.stat().st_size), max(seconds, key=seconds.get)
    size = largest.stat().st_size / 1e6
    print(f"  largest page: {largest.name}, {size:.1f} MB; slowest: {slowest}, {seconds[slowest]:.1f} s", flush=True)


def run_twice(project: Path) -> None:
    measure(f"{project.name}: run", CRASHRISK, "run", project)
    measure(f"{project.name}: run, nothing changed", CRASHRISK, "run", project)
    open_pages(project)


def time_demo(parent: Path) -> None:
    project = parent / "demo"
    measure("--help", CRASHRISK, "--help")
    measure("demo", CRASHRISK, "demo", project)
    measure("demo: run, nothing changed", CRASHRISK, "run", project)
    open_pages(project)
    measure("demo: check", CRASHRISK, "check", project)
    measure("demo: predict site_risk", CRASHRISK, "predict", project, "site_risk", project / "raw" / "inspections.csv")
    (project / "crashrisk.toml").rename(project / "demo.toml")
    measure("demo: init", CRASHRISK, "init", project)
    (project / "demo.toml").replace(project / "crashrisk.toml")


def time_dagster(parent: Path) -> None:
    project = parent / "dagster"
    write_demo(project)
    job = (CRASHRISK.with_name("dagster"), "job", "execute", "-m", "crashrisk_pipeline.definitions", "-j", "refresh")
    (quiet := parent / "quiet.yaml").write_text("loggers: {console: {config: {log_level: ERROR}}}", encoding="utf-8")
    measure("demo: Dagster's refresh job", *job, "-c", quiet, CRASHRISK_PROJECT=str(project))


def time_example(name: str, parent: Path) -> None:
    run_twice(example(name, parent))


def time_all_of_washington(parent: Path) -> None:
    project = example("washington", parent / "all").rename(parent / "all-washington")
    settings = project / "crashrisk.toml"
    settings.write_text(settings.read_text(encoding="utf-8").partition("[studies.")[0], encoding="utf-8")
    run_twice(project)


def time_taipei_map(parent: Path) -> None:
    measure("taipei: run --only data", CRASHRISK, "run", example("taipei", parent / "map"), "--only", "data")


def time_brazil_tenfold(parent: Path) -> None:
    """Each copy of a crash gets an id of its own, and is moved by a few hundred metres."""
    costs, random = [], np.random.default_rng(0)
    for copies in (1, 10):
        project = parent / f"brazil-x{copies}"
        (project / "raw").mkdir(parents=True)
        (project / "crashrisk.toml").write_text('[[sources]]\npreset = "brazil-prf"\npath = "raw"\n', encoding="utf-8")
        for path in (real_data() / "brazil-prf").glob("datatran*"):
            crashes = pd.read_csv(path, sep=";", encoding="latin-1", dtype=str)
            crashes = pd.concat(crashes.assign(id=f"{copy}-" + crashes["id"]) for copy in range(copies))
            for name, spread in {"latitude": 0.002, "longitude": 0.002, "km": 0.2}.items():
                place = pd.to_numeric(crashes[name].str.replace(",", "."), errors="coerce")
                moves = random.normal(0, spread, len(crashes)) * ~crashes["id"].str.startswith("0-")
                crashes[name] = (place + moves).round(1 if name == "km" else 6)
            crashes.to_csv(project / "raw" / f"{path.stem}.csv", sep=";", encoding="latin-1", index=False)
        costs.append(measure(f"{project.name}: run --only data", CRASHRISK, "run", project, "--only", "data"))
    print(f"  ten times the rows take {costs[1].seconds / costs[0].seconds:.1f} times as long")
    open_pages(project)


CASES = {
    "demo": time_demo,
    "dagster": time_dagster,
    **{folder.name: partial(time_example, folder.name) for folder in sorted(EXAMPLES.glob("*/"))},
    "all-washington": time_all_of_washington,
    "taipei-map": time_taipei_map,
    "brazil-tenfold": time_brazil_tenfold,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the projects")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for case in options.cases or CASES:
            CASES[case](options.keep or Path(scratch))


if __name__ == "__main__":
    main()
