"""How locating and hot spots scale: 280 thousand and 2.8 million simulated crashes of a national highway network."""

import tempfile
import time
from pathlib import Path

from crashrisk_pipeline import enrich
from crashrisk_pipeline.config import Project
from crashrisk_pipeline.schema import TABLES
from crashrisk_pipeline.store import Record, Store, connect


def seconds(crashes: int, folder: Path) -> float:
    project = Project(folder=folder)
    store = Store(project.state)
    with connect(folder / "spill") as db:
        for table in TABLES.values():
            db.execute(f"create table {table.name} ({', '.join(f'{c.name} {c.type}' for c in table.columns)})")
        db.execute(f"""
            insert into crashes by name
            select i::varchar as crash_id, 2000 + i // 70000 as year, 'BR-' || road as route, km as position_km,
                road || '-' || floor(km / 40) as district, -30 + km / 111 + road / 10 as latitude,
                -60 + road / 10 + hash(i, 2) % 100 / 1e6 as longitude
            from (select i, hash(i) % 200 as road, hash(i, 1) % 4000 / 10 as km from range({crashes}) as t(i))
        """)
        record = Record(fingerprint="", files=store.write(db, {name: db.table(name) for name in TABLES}))
    start = time.perf_counter()
    for step in (enrich.locate, enrich.find_hotspots):
        with connect(folder / "spill") as db:
            store.attach(db, [record])
            record = Record(fingerprint="", files=store.write(db, step(db, project)))
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        small, large = (seconds(crashes, Path(folder)) for crashes in (280_000, 2_800_000))
    print(f"280 thousand: {small:.1f} s; 2.8 million: {large:.1f} s; {large / small:.1f} times as long")


if __name__ == "__main__":
    main()
