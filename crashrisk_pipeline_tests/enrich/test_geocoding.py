import dataclasses
import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import unquote_plus

import pytest

from crashrisk_pipeline import enrich
from crashrisk_pipeline.config import Geocoder, Project, validate
from crashrisk_pipeline.enrich import geocoding
from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline_tests.enrich.ground import at, column, metres, town

HOME = at(0)
KEY = "not-a-real-key"


def house(point=HOME, **more):
    return {
        "display_name": "",
        "lat": point["latitude"],
        "lon": point["longitude"],
        "class": "building",
        "place_rank": 30,
        **more,
    }


def addresses(count):
    return [{"address": f"{number} Main St"} for number in range(1, count + 1)]


@pytest.fixture
def service(monkeypatch):
    """A stand-in geocoder on loopback. `reply` maps a request to a status or a body; the clock moves only in sleep."""
    state = SimpleNamespace(reply=lambda request: [house()], requests=[], sleeps=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(unquote_plus(self.path))
            reply = state.reply(state.requests[-1])
            status, body = (reply, {"refused": self.path}) if isinstance(reply, int) else (200, reply)
            self.send_response(status)
            self.send_header("Retry-After", "40")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv(geocoding.KEY_VARIABLE, KEY)
    monkeypatch.setattr(
        geocoding, "time", SimpleNamespace(sleep=state.sleeps.append, monotonic=lambda: sum(state.sleeps))
    )
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        state.settings = lambda provider="nominatim", **more: {"geocoder": {"provider": provider, "url": url, **more}}
        yield state
        server.shutdown()


@pytest.fixture
def is_pending(tmp_path, service):
    return lambda: enrich.lookups_pending(Project(folder=tmp_path, **service.settings()))


def test_only_what_remains_is_asked_for_and_only_once(locate, service, is_pending):
    service.reply = lambda request: [] if "2 Main" in request else [house()]
    crashes = [*addresses(2), {"address": "1 MAIN STREET"}, {"address": "9 Oak Ave"}, at(900, address="9 Oak Ave")]
    crashes += [{"street": "Main St"}, {"address": "Main St & Oak Ave"}]
    first, again = (locate(crashes, service.settings(region="New York")) for _ in range(2))
    assert column(first["crashes"], "located_by") == [
        "geocoder",
        None,
        "geocoder",
        "same place",
        "coordinates",
        None,
        None,
    ]
    assert metres(first["crashes"][0], HOME) < 0.1
    assert "cannot search for junctions" in first["unlocated"][-1]["reason"]
    assert len(service.requests) == 2
    assert "1 Main St, New York" in service.requests[0]
    assert again == first
    assert not is_pending()


@pytest.mark.parametrize("failure", [500, 503, 429, 403, ["not a result"]])
def test_an_outage_is_not_an_answer_and_the_next_run_resumes(locate, service, is_pending, failure):
    service.reply = lambda request: [house()] if len(service.requests) <= 2 else failure
    located = locate(addresses(8), service.settings())
    assert len(located["unlocated"]) == 6
    assert "Not looked up yet" in located["unlocated"][0]["reason"]
    assert len(service.requests) <= 2 + geocoding.FAILURES_IN_A_ROW
    assert is_pending()

    service.requests.clear()
    service.reply = lambda request: [house()]
    assert locate(addresses(8), service.settings())["unlocated"] == []
    assert len(service.requests) == 6
    assert not is_pending()


def test_a_busy_service_is_given_the_time_it_asks_for(locate, service):
    service.reply = lambda request: 429 if len(service.requests) == 1 else [house()]
    assert locate(addresses(1), service.settings())["unlocated"] == []
    assert service.sleeps == [0, 40]


def test_the_public_service_s_policy_holds_and_deaths_go_first(locate, service, is_pending, monkeypatch):
    public = geocoding.PROVIDERS["nominatim"]
    monkeypatch.setitem(geocoding.PROVIDERS, "nominatim", dataclasses.replace(public, host="127.0.0.1"))
    crashes = [*addresses(8), {"address": "99 Oak Ave", "severity": "K"}]
    locate(crashes, service.settings(delay_s=1, minutes=1))
    assert service.sleeps == [0, 15, 15, 15, 15]
    assert "99 Oak Ave" in service.requests[0]
    assert is_pending()


@pytest.mark.parametrize(
    ("results", "reason"),
    [
        ([house(place_rank=26, **{"class": "highway"})], "only a street"),
        ([house(), house(at(5000))], "more than one"),
        ([house({"latitude": 48.8, "longitude": 2.3})], "Far from all"),
    ],
)
def test_doubtful_answers_are_refused(locate, service, results, reason):
    service.reply = lambda request: results
    (unlocated,) = locate(addresses(1) + town(), service.settings())["unlocated"]
    assert reason in unlocated["reason"]


def arcgis(kind):
    where = {"x": HOME["longitude"], "y": HOME["latitude"]}
    return {"candidates": [{"address": "", "location": where, "score": 100, "attributes": {"Addr_type": kind}}]}


def google(kind):
    where = {"location": {"lng": HOME["longitude"], "lat": HOME["latitude"]}, "location_type": "GEOMETRIC_CENTER"}
    return {"status": "OK", "results": [{"formatted_address": "", "geometry": where, "types": [kind]}]}


def feature(**properties):
    where = {"coordinates": [HOME["longitude"], HOME["latitude"]]}
    return {"features": [{"place_name": "", "geometry": where, "properties": properties}]}


@pytest.mark.parametrize(
    ("provider", "place", "exact", "street"),
    [
        ("arcgis", "Main St & Oak Ave", arcgis("StreetInt"), arcgis("StreetName")),
        ("google", "Main St & Oak Ave", google("intersection"), google("route")),
        ("mapbox", "Main St & Oak Ave", feature(accuracy="intersection"), feature(accuracy="street")),
        ("photon", "1 Oak Ave", feature(housenumber="1"), feature(name="Elm Rd")),
    ],
)
def test_the_middle_of_a_street_is_never_accepted(locate, service, provider, place, exact, street):
    service.reply = lambda request: exact if "Oak" in request else street
    crashes = [{"address": place}, {"address": place.replace("Oak Ave", "Elm Rd")}]
    located = locate(crashes, service.settings(provider))
    assert column(located["crashes"], "located_by") == ["geocoder", None]
    assert "only a street" in located["unlocated"][0]["reason"]


@pytest.mark.parametrize("status", [401, 500])
def test_the_key_is_sent_and_never_shown_or_stored(locate, service, caplog, tmp_path, status):
    caplog.set_level(logging.DEBUG)
    service.reply = lambda request: status
    located = locate(addresses(1), service.settings("google"))
    assert KEY in service.requests[0]
    assert KEY not in f"{located} {caplog.text}"
    assert not any(KEY.encode() in file.read_bytes() for file in tmp_path.rglob("*.sqlite"))


def test_a_missing_key_names_its_variable(locate, service, monkeypatch):
    monkeypatch.delenv(geocoding.KEY_VARIABLE)
    with pytest.raises(UserError, match=geocoding.KEY_VARIABLE):
        locate(addresses(1), service.settings("google"))


def test_a_key_in_the_settings_is_refused_without_being_repeated():
    for given in ({"api_key": KEY}, {"url": f"http://127.0.0.1/?key={KEY}"}):
        with pytest.raises(UserError) as error:
            validate(Geocoder, {"provider": "google", **given})
        assert KEY not in str(error.value)
