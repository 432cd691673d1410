import pandas as pd
import pytest

from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.store import Record, Store, replacing


def save(store, db, asset, values):
    files = store.write(db, {"numbers": pd.DataFrame({"n": values})})
    store.point(asset, "all", Record(fingerprint="f", files=files))
    return store.record(asset)


def test_the_version_follows_the_content(tmp_path, db):
    store = Store(tmp_path)
    assert save(store, db, "a", [1]).version == save(store, db, "b", [1]).version != save(store, db, "c", [2]).version


@pytest.mark.parametrize("folder", ["plain", "Ana's [2024] *data", "year=1999", "資料"])
def test_tables_come_back_whatever_the_folder_is_called(tmp_path, db, folder):
    store = Store(tmp_path / folder)
    store.attach(db, [save(store, db, "a", [1, 2])])
    assert db.sql("from numbers").fetchall() == [(1,), (2,)]


def test_sweep_deletes_only_what_nothing_points_to(tmp_path, db):
    store = Store(tmp_path)
    save(store, db, "study/a", [1])
    kept = save(store, db, "study/a", [2])
    store.sweep()
    assert [path.name for path in store.objects.iterdir()] == [kept.files["numbers"]]


def test_a_record_whose_file_is_gone_counts_as_absent(tmp_path, db):
    store = Store(tmp_path)
    (store.objects / save(store, db, "a", [1]).files["numbers"]).unlink()
    assert store.record("a") is None


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(OSError, match="full"), replacing(path) as draft:
        draft.write_text("ne")
        raise OSError("disk full")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("report.html", "old")]


def test_a_store_of_a_later_format_is_refused(tmp_path):
    (Store(tmp_path).root / "format").write_text("99")
    with pytest.raises(UserError, match="format 99"):
        Store(tmp_path)
