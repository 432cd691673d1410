import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from crashrisk_pipeline.config import load_project
from crashrisk_pipeline.store import connect

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, which are not ours to ship."""
    folder = Path(os.environ.get("CRASHRISK_REAL_DATA", "unset"))
    if not folder.is_dir():
        pytest.skip("CRASHRISK_REAL_DATA does not name a folder")
    return folder.resolve()


@pytest.fixture
def db():
    with connect() as connection:
        yield connection


@pytest.fixture
def make_project(tmp_path):
    """Write `crashrisk.toml` and raw files (name to text or bytes), and load the project."""

    def make(toml="", files=None):
        for name, content in (files or {}).items():
            path = tmp_path / "raw" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        (tmp_path / "crashrisk.toml").write_text(toml, encoding="utf-8")
        return load_project(tmp_path)

    return make


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])


@pytest.fixture(scope="session")
def demo_project(tmp_path_factory):
    """Write the simulated region, with more settings at the end of its `crashrisk.toml`."""
    from crashrisk_pipeline.simulate import write_demo

    def make(more_toml=""):
        folder = tmp_path_factory.mktemp("demo")
        write_demo(folder)
        settings = folder / "crashrisk.toml"
        settings.write_text(f"workers = 1\n{settings.read_text(encoding='utf-8')}\n{more_toml}", encoding="utf-8")
        return load_project(folder)

    return make


@pytest.fixture(scope="session")
def run_study():
    """Build a study as far as one of its steps, without Dagster, and return a database of the tables so far."""
    from crashrisk_pipeline.orchestration.pipeline import Pipeline

    def run(project, name, until="page"):
        pipeline, last = Pipeline(project), f"{name}/{until}"
        database = pipeline.reach(last)
        assert (skipped := pipeline.store.record(last).skipped) is None, skipped
        return database

    return run
