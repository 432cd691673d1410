"""Against a stand-in server on loopback."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pandas as pd
import pytest

from crashrisk_pipeline import ingest
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.ingest.downloads import http
from crashrisk_pipeline.ingest.downloads.fetch import fetch_files
from crashrisk_pipeline.ingest.presets import remotes_of

GOOD = "crash_id,date\n1,2020-01-01\n2,2020-01-02\n"


@pytest.fixture
def server(monkeypatch):
    """`answer(query, headers)` gives the status, headers and body; `asked` lists the requests."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            query = dict(parse_qsl(urlsplit(self.path).query))
            stand_in.asked.append((query, self.headers))
            status, headers, body = stand_in.answer(query, self.headers)
            self.send_response(status)
            for name, value in {"Content-Length": len(body.encode()), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    monkeypatch.setattr(http, "RETRY", http.RETRY.new(backoff_factor=0))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as stand_in:
        stand_in.asked, stand_in.address = [], f"http://127.0.0.1:{stand_in.server_port}"
        threading.Thread(target=stand_in.serve_forever, args=(0.01,)).start()
        yield stand_in
        stand_in.shutdown()


@pytest.fixture
def project(server, make_project, monkeypatch):
    monkeypatch.setenv("PORTAL_KEY", "s3cret")
    return make_project(f'[[sources]]\ntable = "crashes"\nurl = "{server.address}/all.csv?key=$PORTAL_KEY"')


def crash_ids(db, project):
    return list(ingest.load_table(db, project, "crashes")["crashes"].df()["crash_id"])


def test_a_file_is_fetched_once_and_then_only_if_it_changed(server, project, db):
    server.answer = lambda _, asked: (304, {}, "") if asked["If-None-Match"] == "v1" else (200, {"ETag": "v1"}, GOOD)
    assert fetch_files(project) == fetch_files(project) == {}
    assert [(query, asked["If-None-Match"]) for query, asked in server.asked] == [
        ({"key": "s3cret"}, v) for v in (None, "v1")
    ]
    assert crash_ids(db, project) == ["1", "2"]


@pytest.mark.parametrize(
    ("answer", "cause", "tries"),
    [
        ((200, {"Content-Length": 1000}, "x" * 400), "cut short", 1),
        ((404, {}, "gone"), "404", 1),
        ((503, {}, "busy"), "503", 4),
        ((200, {"Content-Type": "text/html"}, "<p>Sign in"), "web page", 1),
        ((200, {}, ""), "empty", 1),
    ],
)
def test_a_bad_download_is_named_and_never_replaces_a_good_one(server, project, db, answer, cause, tries):
    server.answer = lambda *_: answer
    with pytest.raises(UserError, match=rf"^all\.csv .*{cause}") as error:
        fetch_files(project)
    assert "s3cret" not in str(error.value)
    assert len(server.asked) == tries
    assert not [path for path in project.state.rglob("*") if path.is_file()]
    server.answer = lambda *_: (200, {}, GOOD)
    fetch_files(project)
    server.answer = lambda *_: answer
    assert cause in fetch_files(project)["all.csv"]
    assert crash_ids(db, project) == ["1", "2"]


def test_retry_after_is_respected(server, project, monkeypatch):
    answers, waits = iter([(429, {"Retry-After": 7}, ""), (200, {}, GOOD)]), []
    server.answer = lambda *_: next(answers)
    monkeypatch.setattr("urllib3.util.retry.time.sleep", waits.append)
    assert (fetch_files(project), waits) == ({}, [7])


def test_stats19_knows_its_publishers_addresses(make_project):
    (remote,) = remotes_of(make_project('[[sources]]\npreset = "stats19"\nperiods = [2023, 2024]'))
    assert len(remote.urls) == 6
    assert remote.urls[1].endswith(
        "dft.gov.uk/road-accidents-safety-data/dft-road-casualty-statistics-collision-2024.csv"
    )


def test_socrata_is_paged_in_order_past_the_servers_own_limit(server, make_project, db):
    header = "collision_id,crash_date,crash_time,number_of_persons_injured,number_of_persons_killed,location\n"
    rows = [f'{n},2021-03-04T00:00:00.000,9:35,0,0,"\n,  \n(40.6, -73.9)"\n' for n in range(7)]
    stamp = "Wed, 14 Oct 2020 19:54:15 GMT"

    def answer(query, asked):
        start = int(query["$offset"])
        page = header + "".join(rows[start : start + 3])
        return (304, {}, "") if asked["If-Modified-Since"] == stamp else (200, {"Last-Modified": stamp}, page)

    server.answer = answer
    project = make_project(f'[[sources]]\npreset = "nyc"\nsocrata = "{server.address}/resource/abcd-1234"')
    fetch_files(project)
    assert crash_ids(db, project) == list("0123456")
    assert {query["$order"] for query, _ in server.asked} == {":id"}
    server.asked.clear()
    assert (fetch_files(project), len(server.asked)) == ({}, 1)


def test_open_meteo_is_asked_once_for_each_grid_point_and_year(server, new_region):
    def answer(query, _):
        hours = pd.date_range(query["start_date"], periods=24 * 40, freq="h")
        return (
            200,
            {},
            (
                "latitude,longitude,elevation,utc_offset_seconds,timezone,timezone_abbreviation\n"
                f"{query['latitude']},{query['longitude']},0,0,GMT,GMT\n\ntime,precipitation (mm)\n"
                + "".join(f"{hour:%Y-%m-%dT%H:%M},{2.5 * (hour.hour == 13)}\n" for hour in hours)
            ),
        )

    server.answer, region = answer, new_region()
    region.file(2021).unlink()
    region.file(2020).write_text("date,time,latitude,longitude\n2020-01-09,12:30,52.37,4.9\n2020-01-09,15:30,52.3,4.95")
    source = f'[[sources]]\npreset = "open-meteo"\naround_crashes = 5\nurl = "{server.address}/v1/archive"\n'
    region.edit("crashrisk.toml", "[[sources]]", f'timezone = "UTC"\n{source}[[sources]]')
    region.refresh("data")
    assert region.refresh("data") == {}
    ((query, _),) = server.asked
    assert [query[name] for name in ("latitude", "longitude", "end_date", "timezone")] == [
        "52.25",
        "5.0",
        "2020-12-31",
        "GMT",
    ]
    assert region.query("select rain_hour_mm from crashes order by time") == [(2.5,), (0,)]
