"""`sql` and `where`: one expression over one row, which reaches no file and no network."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import duckdb

from crashrisk_pipeline.store import Connection, connect, literal

_BEYOND_THE_ROW = {"SUBQUERY", "WINDOW", "STAR", "PARAMETER", "POSITIONAL_REFERENCE"}
_BINDS_A_QUERY = {"json_serialize_plan"}


@dataclass(frozen=True)
class Expression:
    sql: str
    columns: tuple[str, ...]


@cache
def _parser() -> tuple[Connection, frozenset[str]]:
    """A connection, and the functions whose value depends on their arguments alone."""
    db = connect()
    pure = db.sql(
        """select function_name from duckdb_functions() where function_type not like 'table%' group by all
        having bool_or(stability = 'CONSISTENT' and function_type = 'scalar' or macro_definition not ilike '%select %')
            and bool_and(function_type <> 'aggregate')"""
    ).fetchall()
    return db, frozenset(name for (name,) in pure) - _BINDS_A_QUERY


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        if "class" in tree:
            yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from _nodes(branch)


def _column_names(tree: Any) -> list[str]:
    return [node["column_names"][0] for node in _nodes(tree) if node["class"] == "COLUMN_REF"]


@cache
def parse_expression(text: str) -> Expression:
    """Raises ValueError, which pydantic reports with the setting's name."""
    try:
        sql = f"({duckdb.SQLExpression(text)})"
    except duckdb.Error as error:
        raise ValueError(f"'{text}' is not one SQL expression: {str(error).splitlines()[0]}") from None
    db, pure = _parser()
    tree = json.loads(db.cursor().sql(f"select json_serialize_sql({literal('select ' + sql)})").fetchall()[0][0])
    if tree["error"]:
        raise ValueError(f"'{text}' is not one SQL expression: {tree['error_message']}")
    bound: list[str] = []
    for node in _nodes(tree):
        if node["class"] in _BEYOND_THE_ROW:
            raise ValueError(f"'{text}' looks beyond its row. Use only the row's columns and scalar functions.")
        if node["class"] == "FUNCTION" and node["function_name"].lower() not in pure:
            raise ValueError(f"'{node['function_name']}' is not a scalar function of the row's values.")
        if node["class"] == "LAMBDA":
            bound += _column_names(node["lhs"])
    return Expression(sql, tuple(dict.fromkeys(name for name in _column_names(tree) if name not in bound)))
