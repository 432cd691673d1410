"""The real web server and daemon, driven in Chromium."""

import re
import signal
import subprocess
import time

import dagster as dg
import requests
from playwright.sync_api import expect

from crashrisk_pipeline.config import load_project
from crashrisk_pipeline.orchestration.instance import open_instance

PATIENCE_S = 240


def is_up(address):
    try:
        return requests.get(f"{address}/server_info", timeout=5).ok
    except requests.RequestException:
        return False


def test_the_refresh_job_one_asset_the_sensor_and_the_schedule(new_region, browser, free_port):
    region, address = new_region(), f"http://127.0.0.1:{free_port}"
    instance = open_instance(load_project(region.folder))

    def has_succeeded(**tags):
        return instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.SUCCESS], **tags))

    def eventually(condition):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline
            page.wait_for_timeout(1000)  # a plain sleep would hold up the page's routed requests

    page = browser.new_page(viewport={"width": 1600, "height": 1000})
    page.route(lambda url: not url.startswith(address), lambda route: route.abort())
    page.add_init_script("localStorage.setItem('communityNux', '1')")  # Dagster's welcome dialog
    page.set_default_timeout(60_000)
    expect.set_options(timeout=60_000)
    server = subprocess.Popen(
        region.command("ui", "--port", str(free_port)),
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN),  # as in a shell's background job
    )
    try:
        eventually(lambda: is_up(address))
        page.goto(f"{address}/locations/crashrisk/jobs/refresh/playground")
        page.get_by_role("button", name="Launch Run").click()
        eventually(lambda: has_succeeded(job_name="refresh"))
        assert region.query("select count(*) from crashes") == [(480,)]

        page.goto(f"{address}/assets/report?view=lineage&lineageScope=upstream&lineageDepth=20")
        expect(page.get_by_text("parsed_crashes").first).to_be_attached()
        page.goto(f"{address}/assets/crashes")
        expect(page.get_by_text(re.compile(r"\b480\b")).first).to_be_visible()

        (region.folder / "output/report/index.html").unlink()
        page.goto(f"{address}/assets/report")
        expect(page.get_by_text("index.html").first).to_be_visible()
        page.get_by_role("button", name=re.compile("Materialize$")).first.click()
        eventually((region.folder / "output/report/index.html").exists)

        region.add_year(2022)
        eventually(lambda: has_succeeded(tags={"dagster/sensor_name": "raw_files"}))
        assert region.query("select count(*) from crashes") == [(720,)]

        region.edit("crashrisk.toml", "workers", 'nightly = "* * * * *"\nworkers')
        reload = 'mutation { reloadRepositoryLocation(repositoryLocationName: "crashrisk") { __typename } }'
        requests.post(f"{address}/graphql", json={"query": reload}, timeout=60).raise_for_status()
        eventually(lambda: has_succeeded(tags={"dagster/schedule_name": "nightly"}))
        assert len(has_succeeded(tags={"crashrisk/stage": "segment_risk"})) == 2  # the first build, and the new year
    finally:
        server.terminate()
        server.wait(60)
        page.close()
        instance.dispose()
