"""What a study declares. `orchestration` turns the declaration into assets."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from crashrisk_pipeline.config import Project, Settings, validate
from crashrisk_pipeline.reports import Page
from crashrisk_pipeline.store import Connection, Tables


class StudySettings(Settings):
    enabled: bool = True


S = TypeVar("S", bound=StudySettings)


@dataclass(frozen=True)
class Stage:
    """One asset of a study. It sees the tables of the study's `reads` and of the stages before it."""

    name: str
    description: str
    run: Callable[[Connection, Project, Any], Tables]


@dataclass(frozen=True, kw_only=True)
class Study(Generic[S]):
    name: str
    title: str
    settings: type[S]
    reads: tuple[str, ...]  # the assets that it starts from
    dataset: Callable[[Connection, Project, S], Tables]  # raises MissingInputsError
    stages: tuple[Stage, ...] = ()
    page: Callable[[Connection, Project, S], Page]
    exports: tuple[str, ...] = ()  # its tables that go into the workbook, the CSV files and the GeoPackage

    def settings_in(self, project: Project) -> S:
        return validate(self.settings, project.studies.get(self.name, {}), f"studies.{self.name}")
