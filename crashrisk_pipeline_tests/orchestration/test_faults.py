"""The real command, in real processes."""

import os
import random
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import duckdb
import pytest
from distributed import Client

KILLS = int(os.environ.get("CRASHRISK_KILLS", "4"))


def test_a_mistake_is_one_line_and_a_failing_status(new_region):
    region = new_region()
    region.edit("crashrisk.toml", "workers", "wrokers")
    finished = region.cli()
    assert finished.returncode == 1
    assert finished.stderr == "Error: crashrisk.toml: unknown setting 'wrokers'. Did you mean 'workers'?\n"


def test_killed_runs_leave_whole_outputs_and_the_next_gives_the_same_results(region):
    moments, expected = random.Random(0), {}
    for has_2022 in (True, False):
        region.add_year(2022) if has_2022 else region.file(2022).unlink()
        start = time.monotonic()
        region.refresh()
        duration, expected[has_2022] = time.monotonic() - start, region.results()
    for turn in range(KILLS):
        has_2022 = turn % 2 == 0
        region.add_year(2022) if has_2022 else region.file(2022).unlink()
        with subprocess.Popen(region.command("run"), stdout=subprocess.PIPE) as process:
            process.stdout.readline()  # the first stage has begun
            time.sleep(moments.uniform(0, duration))
            process.kill()
        assert region.results() in expected.values()
        assert (region.folder / "output/report/index.html").read_text(encoding="utf-8").rstrip().endswith("</html>")
        region.refresh()
        assert (region.failures, region.results()) == ({}, expected[has_2022])
        assert not list(region.folder.rglob(".draft-*"))


def test_ctrl_c_stops_a_run_without_a_traceback(region):
    region.add_year(2022)
    with subprocess.Popen(
        region.command("run"),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # the tests may be a background job
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130


def test_two_runs_at_once_and_an_open_reader_harm_nothing(region):
    region.add_year(2022)
    with duckdb.connect(region.folder / "output/crashrisk.duckdb", read_only=True) as reader:
        runs = [subprocess.Popen(region.command("run"), stdout=subprocess.PIPE, text=True) for _ in range(2)]
        said = [run.communicate()[0] for run in runs]
        assert reader.sql("select count(*) from crashes").fetchall() == [(480,)]
    assert [run.returncode for run in runs] == [0, 0]
    assert sorted("Nothing has changed" in text for text in said) == [False, True]
    assert region.query("select count(*) from crashes") == [(720,)]


def test_a_full_disk_is_one_line_and_loses_nothing(region):
    """A limit on the size of files stands in for the disk."""
    resource = pytest.importorskip("resource")
    before = region.results()
    region.add_year(2022)
    finished = region.cli(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)))
    assert finished.returncode == 1
    assert "Traceback" not in finished.stderr
    assert region.results() == before
    region.refresh()
    assert region.query("select count(*) from crashes") == [(720,)]


def dask(stack, *arguments):
    process = subprocess.Popen([sys.executable, "-m", "dask", *arguments], stderr=subprocess.DEVNULL)
    stack.callback(process.wait)
    stack.callback(process.kill)
    return process


def test_a_dask_cluster_gives_the_same_results_and_survives_a_killed_worker(built_once, new_region, free_port):
    region, address = new_region(), f"tcp://127.0.0.1:{free_port}"
    region.edit("crashrisk.toml", "workers = 1", f'dask_scheduler = "{address}"')
    region.refresh()
    assert "no scheduler answers" in region.failures["segment_risk"]
    with ExitStack() as stack:
        quiet = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        dask(stack, "scheduler", "--port", str(free_port), *quiet)
        workers = [dask(stack, "worker", address, "--nthreads", "1", "--no-nanny", *quiet) for _ in range(2)]
        with Client(address, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)

        def kill_a_worker_mid_grid(asset, done):
            if (asset, done) == ("segment_risk/grid", 1):
                workers[0].kill()

        region.refresh(watch=kill_a_worker_mid_grid)
    assert region.failures == {}
    assert region.results() == built_once.results()
