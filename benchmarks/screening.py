"""Screening of Washington's mainline routes in 0.1-mile sections: the back-test, and the time from raw files.

    CRASHRISK_REAL_DATA=... python benchmarks/screening.py

Lists are drawn up on 2006-2008 and judged on the fatal and serious crashes of 2009-2011. Do not tune on these figures:
hold out each of 2006-2008 in turn instead.
"""

import tempfile
from pathlib import Path

import duckdb
import pandas as pd
import tomlkit
from measuring import CRASHRISK, measure, real_data

MILE_KM = 1.609344


def write_project(folder: Path) -> None:
    data = real_data() / "hsis-washington-2006-2011"
    routes = pd.concat(pd.read_csv(path, usecols=["road_inv"], dtype=str).road_inv for path in data.glob("*road.csv*"))
    mainlines = sorted(set(routes[routes.str.len() == 3]))  # longer names are ramps, spurs and couplets
    settings = {
        "sources": [{"preset": "hsis-washington", "path": str(data)}],
        "studies": {"screening": {"section_km": MILE_KM / 10, "routes": mainlines}},
    }
    (folder / "crashrisk.toml").write_text(tomlkit.dumps(settings), encoding="utf-8")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_project(Path(folder))
        measure("Washington: run --only screening", CRASHRISK, "run", folder, "--only", "screening")
        with duckdb.connect(Path(folder, "output", "crashrisk.duckdb"), read_only=True) as db:
            results = db.table("backtest").df()
    caught = results.pivot(index="method", columns="length_share", values="captured_share")
    table = caught.sort_values(0.05, ascending=False).map("{:.1%}".format).rename(columns="top {:.0%}".format)
    print(table.join(results.groupby("method").deviance.first().round(4)).to_string(na_rep=""))
    print(f"{results.later_crashes[0]:,} later crashes.")


if __name__ == "__main__":
    main()
