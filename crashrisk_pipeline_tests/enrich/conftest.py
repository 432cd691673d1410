import pytest

from crashrisk_pipeline.schema import TABLES


@pytest.fixture
def fill(db):
    """Every input table, empty, and a function that adds rows to one. A crash needs no id or year."""
    for table in TABLES.values():
        db.execute(f"create table {table.name} ({', '.join(f'{c.name} {c.type}' for c in table.columns)})")

    def add(table, *rows):
        for row in rows:
            if table == "crashes":
                number = len(db.table("crashes")) + 1
                row = {"crash_id": f"c{number:03}", "year": int(row.get("date", "2024")[:4]), **row}
            marks = ", ".join("?" * len(row))
            db.execute(f"insert into {table} ({', '.join(row)}) values ({marks})", list(row.values()))

    return add
