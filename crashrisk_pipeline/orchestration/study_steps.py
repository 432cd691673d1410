"""The factory that turns a study's declaration into steps."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import joblib

from crashrisk_pipeline import reports
from crashrisk_pipeline.config import Project
from crashrisk_pipeline.errors import MissingInputsError
from crashrisk_pipeline.modelling.dataset import Dataset
from crashrisk_pipeline.modelling.evaluation import evaluate
from crashrisk_pipeline.modelling.experiment import Experiment
from crashrisk_pipeline.modelling.splits import make_folds
from crashrisk_pipeline.modelling.winner import Winner
from crashrisk_pipeline.modelling.workers import workers_of
from crashrisk_pipeline.orchestration.step import Partitions, Run, Step
from crashrisk_pipeline.store import Connection, Tables, literal
from crashrisk_pipeline.studies.model_study import ModelStudy
from crashrisk_pipeline.studies.study import Stage, Study

PRESENTATION = {"name", "display_units", "simulated", "base_map"}
ANALYSIS = {"timezone", "years", "locating", "weather"}


def study_steps(study: Study, project: Project) -> list[Step]:
    settings = study.settings_in(project)
    steps: list[Step] = []

    def add(name: str, description: str, run: Run, reads: tuple[str, ...] = study.reads, **overrides: object) -> None:
        """Append a step that follows all the study's earlier ones."""
        declaration: dict = {
            "deps": (*reads, *(step.name for step in steps)),
            "code": (f"studies/{study.name}", "modelling", "learners", *(["enrich"] if reads else [])),
            "settings": lambda _: (
                settings.model_dump(),
                project.model_dump(include=ANALYSIS | {"display_units"}) if reads else None,
            ),
        }
        declaration |= overrides
        steps.append(
            Step(name=f"{study.name}/{name}", group=study.name, description=description, run=run, **declaration)
        )

    def dataset(db: Connection) -> Tables:
        if not settings.enabled:
            raise MissingInputsError("It is turned off in crashrisk.toml.")
        return study.dataset(db, project, settings)

    def run_stage(stage: Stage, db: Connection) -> Tables:
        return stage.run(db, project, settings)

    add("dataset", f"The rows that the study works on. {study.title}.", dataset)
    if isinstance(study, ModelStudy):
        # These do not see what the dataset was made from, so new data that leaves it unchanged refits nothing.
        _add_model_steps(partial(add, reads=()), study, project)
    for stage in study.stages:
        add(stage.name, stage.description, partial(run_stage, stage))
    add(
        "page",
        "The study's page, kept with the tables behind it as its last good result.",
        lambda db: {
            "page": reports.render_page(study.page(db, project, settings), project),
            "settings": db.sql(f"select {literal(settings.model_dump_json(exclude_unset=True))} as json"),
        },
        code=("studies", "reports"),
        settings=lambda _: (settings.model_dump(), project.model_dump(include=PRESENTATION | ANALYSIS)),
        keeps_deps=True,
    )
    return steps


def _add_model_steps(add: Callable[..., None], study: ModelStudy, project: Project) -> None:
    settings = study.settings_in(project)
    design = study.design(settings)
    as_published = study.design(settings.model_copy(update={"protocol": "published"}))

    def reduced_features(db: Connection) -> Tables:
        with workers_of(project):
            return Experiment(Dataset.load(db), design, db.table("folds").df()).reduce()

    def grid(db: Connection, keys: Sequence[str]) -> Iterator[tuple[str, Tables]]:
        with workers_of(project):
            yield from Experiment.load(db, design).run([design.cell(key) for key in keys])

    def evaluation(db: Connection) -> Tables:
        with workers_of(project):
            return evaluate(db, Experiment.load(db, design), as_published)

    def importance(db: Connection) -> Tables:
        with workers_of(project):
            return study.explain(db, Winner.refit(db, Experiment.load(db, design)), settings)

    add(
        "folds",
        "The held-out rows of each split: stratified, and never dividing a group.",
        lambda db: {"folds": make_folds(Dataset.load(db), design)},
    )
    add("reduced_features", "The features that each split selects from its own training rows.", reduced_features)
    add(
        "grid",
        "Held-out predictions and scores: one partition for each model.",
        Partitions(lambda _: {cell.key: joblib.hash(cell) for cell in design.cells}, grid),
        # Each cell has its own fingerprint, so adding one refits no other.
        settings=lambda _: (design.splits, design.published, [metric.name for metric in design.metrics]),
    )
    add("evaluation", "The leaderboard, and the winner's score corrected for its having been picked.", evaluation)
    add("importance", "What the chosen model leans on, and what it makes of each row.", importance)
