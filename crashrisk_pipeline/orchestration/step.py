"""The declaration behind every asset."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import xgboost

from crashrisk_pipeline.store import Connection, Tables, digest, file_digest

if TYPE_CHECKING:
    from crashrisk_pipeline.orchestration.pipeline import Pipeline

PACKAGE = Path(__file__).parent.parent
LIBRARIES = ("duckdb", "pandas", "numpy", "scikit-learn", "imbalanced-learn", "statsmodels", "plotly")


@dataclass(frozen=True)
class Partitions:
    """`fingerprints` gives each key with whatever sets it apart, and `run` yields the tables of the keys asked for."""

    fingerprints: Callable[["Pipeline"], Mapping[str, object]]
    run: Callable[[Connection, Sequence[str]], Iterator[tuple[str, Tables]]]
    are_years: bool = False  # found in the data, and each is rebuilt only when its own rows change


Run = Callable[[Connection], Tables] | Partitions


@dataclass(frozen=True, kw_only=True)
class Step:
    name: str  # a study's steps are named "study/step"
    group: str
    description: str
    deps: tuple[str, ...]  # it can read these assets' tables, and no others
    code: tuple[str, ...]  # the packages whose source decides its result
    run: Run
    settings: Callable[["Pipeline"], object] = lambda pipeline: None  # whatever else decides its result
    is_unfinished: Callable[[], bool] = lambda: False  # it has work left even though nothing changed
    writes: str | None = None  # a file or folder in output/
    keeps_deps: bool = False  # its record also holds its study's other tables, as they were when it succeeded
    sees_previous: bool = False  # its own last tables are in the schema `previous`

    @property
    def study(self) -> str | None:
        return study_of(self.name)

    @property
    def code_version(self) -> str:
        draws = "reports" in self.code
        return digest([_source_digest(name, draws) for name in ("schema.py", *self.code)], library_versions())


def study_of(asset: str) -> str | None:
    folder = asset.rpartition("/")[0]
    return folder if folder not in ("", "raw") else None


@cache
def _source_digest(name: str, with_pages: bool) -> str:
    """A study's `page*.py` files only draw its results, so a change to them refits nothing."""
    path = PACKAGE / name
    files = [path] if path.is_file() else sorted(path.rglob("*.*"))
    sources = [file for file in files if file.is_file() and "__pycache__" not in file.parts]
    return digest([file_digest(file) for file in sources if with_pages or not file.name.startswith("page")])


@cache
def library_versions() -> dict[str, str]:
    # XGBoost comes under two distribution names.
    return {name: version(name) for name in LIBRARIES} | {"xgboost": xgboost.__version__}
