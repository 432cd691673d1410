from dataclasses import dataclass

import pytest

from crashrisk_pipeline.ingest import load_table
from crashrisk_pipeline.store import connect


@dataclass
class Loaded:
    name: str
    tables: dict

    def rows(self, columns="*"):
        return self.tables[self.name].select(columns).fetchall()

    def column(self, name):
        return [value for (value,) in self.rows(name)]

    def query(self, sql):
        return self.tables[self.name].query("t", sql).fetchall()

    def __getattr__(self, account):
        return self.tables[f"{self.name}_{account}"].fetchall()

    @property
    def counts(self):
        """Received, kept, rejected, filtered and superseded, over all files."""
        return tuple(sum(row[at] for row in self.files) for at in range(1, 6))


@pytest.fixture
def load_project_table():
    """Load a table, and check that every row of every file is accounted for."""

    def load(project, table="crashes"):
        db = connect()
        if table == "parties":
            load_table(db, project, "crashes")["crashes"].to_table("crashes")
        loaded = Loaded(table, load_table(db, project, table))
        assert all(min(row[1:]) >= 0 and row[1] == sum(row[2:]) for row in loaded.files)
        assert loaded.counts[1:3] == (loaded.query("select count(*) from t")[0][0], len(loaded.rejected))
        return loaded

    return load


@pytest.fixture
def read(make_project, load_project_table):
    """Load one source over `files`: the text of one CSV file, or contents by name."""

    def read(files, settings="", table="crashes", project=""):
        files = files if isinstance(files, dict) else {"a.csv": files}
        names = ", ".join(f'"raw/{name}"' for name in files) or '"raw"'
        toml = f'{project}\n[[sources]]\ntable = "{table}"\nfiles = [{names}]\n{settings}'
        return load_project_table(make_project(toml, files), table)

    return read
