import html
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.reports import write_report
from crashrisk_pipeline.store import connect
from crashrisk_pipeline_tests.reports.samples import fill

HOSTILE = "</script><img src=x onerror=alert(1)><a href='#'>$x$ %{y} &amp;"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    project = Project(folder=tmp_path_factory.mktemp("report"), name=HOSTILE, simulated=True)
    with connect() as db:
        fill(db, project, HOSTILE)
        write_report(db, project)
    return project.output / "report"


@pytest.fixture(scope="module")
def tab(browser):
    tab = browser.new_page()
    yield tab
    tab.close()


@pytest.fixture
def visit(tab):
    """Open a file. Any error, dialog or request to anything but a file or `allowed` fails the test."""
    faults, allowed = [], ["file:", "data:", "blob:"]
    listeners = {
        "console": lambda message: message.type == "error" and faults.append(message.text),
        "pageerror": lambda error: faults.append(error),
        "dialog": lambda dialog: (faults.append("dialog"), dialog.dismiss()),
        "request": lambda request: request.url.startswith(tuple(allowed)) or faults.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_file(path, width=1280, server=None):
        allowed.extend(filter(None, [server]))
        tab.set_viewport_size({"width": width, "height": 900})
        tab.goto(path.as_uri())
        return tab

    yield open_file
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []


def text_of(path):
    return " ".join(html.unescape(path.read_text(encoding="utf-8")).split())


def written(db, project, *changes):
    fill(db, project)
    for change in changes:
        db.execute(change)
    write_report(db, project)
    return project.output / "report"


@pytest.mark.parametrize("name", ["index", "screening", "overview", "map", "data_quality", "methods"])
def test_each_page_draws_offline_on_a_phone_with_hostile_text_inert(report, visit, name):
    page = visit(report / f"{name}.html", width=390)
    assert "Simulated" in page.inner_text(".kicker")
    assert HOSTILE in page.inner_text("main")
    for plot in page.locator(".plot:visible").all():
        plot.scroll_into_view_if_needed()
        plot.locator(".trace path, .hm image").first.wait_for(state="attached")
    assert page.locator("img, .plot a").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_chart_shows_hostile_text_as_written(report, visit):
    chart = visit(report / "screening.html").locator(".chart").first
    chart.scroll_into_view_if_needed()
    assert chart.locator(".xtitle").text_content() == HOSTILE
    assert chart.locator(".errorbar path").count() == 5  # one of the six bars has no interval
    chart.locator(".bars .point").first.hover(force=True)
    assert chart.locator(".hovertext").text_content().count(HOSTILE) == 2  # as a value and as a label


def test_tables_sliders_tabs_and_sheets_answer_the_reader(report, visit):
    page = visit(report / "screening.html")
    table = page.locator("figure.table").first
    table.locator("th", has_text="From").click()
    assert table.locator("tbody tr:visible td:nth-child(2)").all_inner_texts() == [str(n) for n in range(39, 27, -1)]
    table.locator("input").fill("&amp; 17")
    assert table.locator("tbody tr:visible").count() == 1

    assert page.inner_text("output[name=tp]") == "6"
    page.click(".marks button")
    assert page.inner_text("output[name=tp]") == "9"

    assert page.locator(".sheet .main-svg").count() == 0
    page.click(".sheet summary")
    page.wait_for_selector(".sheet .js-line", state="attached")
    page.click(".tabs button:has-text('Second')")
    page.wait_for_selector(".tabs .bars .point")


def test_the_map_switches_layers_and_zooms(report, visit):
    page = visit(report / "map.html")
    page.wait_for_selector(".hm image")
    page.click("button:has-text('By area')")
    page.wait_for_selector(".js-fill")
    assert page.locator(".hm image").count() == 0
    span = "(([from, to]) => to - from)(document.querySelector('.plot').layout.xaxis.range)"
    before = page.evaluate(span)
    page.click("[title='Zoom in']")
    assert page.evaluate(span) == pytest.approx(before / 2)


def test_tiles_come_from_the_named_server_and_cover_the_crashes(db, tmp_path, visit):
    asked = []

    class Tiles(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append([int(part) for part in self.path.split("/")[1:]])
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Tiles) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        folder = written(db, Project(folder=tmp_path, base_map=address + "/{z}/{x}/{y}"))
        page = visit(folder / "map.html", server=address)
        page.wait_for_selector(".hm image")
        page.wait_for_load_state("networkidle")
        server.shutdown()
    # By the slippy-map formula, 53.8 N 1.5 W is in tile 126, 82 at zoom 8.
    assert (126, 82) in {(x >> (z - 8), y >> (z - 8)) for z, x, y in asked}


def test_the_front_page_tells_every_study_s_state(report):
    text = text_of(report / "index.html")
    assert text.index("is the riskiest road") < text.index("No better than a guess")
    for words in ("Stale", "Does not beat the baseline", "Site risk was skipped", "Injury rules failed"):
        assert words in text
    assert "Stale" in text_of(report / "segment_risk.html")
    assert "Stale" not in text_of(report / "screening.html")


def test_the_trend_marks_a_part_year_and_draws_no_bar_for_a_missing_one(report):
    text = text_of(report / "overview.html")
    assert "2020 (no data)" in text
    assert "2022 (part year)" in text
    assert "2021 (" not in text
    assert '"y":[180.0,null,180.0,180.0]' in text


def test_data_quality_reconciles(db, tmp_path):
    folder = written(db, Project(folder=tmp_path))
    text = text_of(folder / "data_quality.html")
    assert "610 rows came in 1 file, and every one is accounted for" in text
    assert "98.3% of the crashes are located. The other 10" in text

    db.execute("update files set kept = 599")
    db.execute("delete from years where year = 2019")
    write_report(db, Project(folder=tmp_path, years=[2021, 2022]))
    text = text_of(folder / "data_quality.html")
    assert "The rows do not add up in Mill Lane" in text
    assert "leaves out 199 kept crashes of other years" in text


def test_changes_are_told_in_words(db, tmp_path):
    rows = "('new', '2021', '', 1200), ('new', '2022', '', 34), ('left', 'Mill Lane', null, 1)"
    text = text_of(written(db, Project(folder=tmp_path), f"insert into changes values {rows}") / "index.html")
    assert "1,234 new crashes." in text
    assert "1 site left the top list." in text


def test_a_study_that_is_gone_loses_its_page_and_the_user_s_file_stays(db, tmp_path):
    project = Project(folder=tmp_path)
    folder = written(db, project)
    (folder / "notes.html").touch()
    (folder / ".draft-0-index.html").touch()
    db.execute("update studies set status = 'skipped'")
    write_report(db, project)
    pages = {"index", "overview", "map", "data_quality", "methods", "notes"}
    assert {path.stem for path in folder.glob("*.html")} == pages
    assert "Locations with the most crashes" in text_of(folder / "index.html")
    assert "Simulated" not in text_of(folder / "index.html")


@pytest.mark.parametrize(
    "changes",
    [
        [f"delete from {table}" for table in ("crashes", "years", "hotspots", "locations", "unlocated", "files")],
        [f"update crashes set {name} = null" for name in ("date", "time", "severity", "killed", "latitude")],
    ],
    ids=["no crashes", "only years"],
)
def test_sparse_projects_get_a_report_without_a_map(db, tmp_path, changes):
    folder = written(db, Project(folder=tmp_path), *changes)
    assert "people killed" not in text_of(folder / "index.html")
    assert not (folder / "map.html").exists()
