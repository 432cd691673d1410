"""The `crashrisk` command. Each command imports what it needs, so that `--help` is instant."""

import gc
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from crashrisk_pipeline.errors import UserError

app = typer.Typer(
    help="From raw crash files to where the network is dangerous, why, and how sure that is.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
Folder = Annotated[Path, typer.Argument(help="The project: a folder with crashrisk.toml and raw/.")]


@contextmanager
def _importing() -> Iterator[None]:
    """Searching the libraries' objects for garbage would take a third of a run that has nothing to do."""
    gc.disable()
    yield
    gc.freeze()
    gc.enable()


@app.command()
def demo(folder: Folder = Path("data/demo")) -> None:
    """Write a simulated region, and run everything on it."""
    from crashrisk_pipeline.simulate import write_demo

    write_demo(folder)
    run(folder)


@app.command()
def init(
    folder: Folder,
    preset: Annotated[str | None, typer.Option(help="The publisher of the files, such as stats19.")] = None,
) -> None:
    """Look at the files in raw/, and write a commented crashrisk.toml for them."""
    from crashrisk_pipeline.ingest.proposal import TO_DO, propose

    text = propose(folder, preset)
    print(f"{text}\nWrote the above to {folder / 'crashrisk.toml'}.")
    first = f"Settle its {text.count(TO_DO)} TO DO line(s), then" if TO_DO in text else "Next,"
    print(f"{first} see how the files are read: crashrisk check {folder}")


@app.command()
def check(folder: Folder) -> None:
    """Show how each file will be read, and which studies can run. Writes nothing."""
    from crashrisk_pipeline.config import load_project

    project = load_project(folder)

    with _importing():
        from crashrisk_pipeline.orchestration.preview import preview

    preview(project)


@app.command()
def run(
    folder: Folder,
    only: Annotated[str | None, typer.Option(help="One study, or `data` for the tables and hot spots alone.")] = None,
) -> None:
    """Bring the report, the exports and the database up to date."""
    from crashrisk_pipeline.config import load_project

    project = load_project(folder)

    with _importing():
        from crashrisk_pipeline.orchestration.terminal import refresh_with_progress

    if refresh_with_progress(project, only):
        raise typer.Exit(1)


@app.command()
def ui(
    folder: Folder,
    host: Annotated[str, typer.Option(help="The UI has no login: whoever can reach it can run it.")] = "127.0.0.1",
    port: int = 3000,
) -> None:
    """Start Dagster's UI, the nightly refresh and the watch on raw files."""
    from crashrisk_pipeline.config import load_project
    from crashrisk_pipeline.orchestration.ui import serve

    serve(load_project(folder), host, port)


@app.command()
def predict(
    folder: Folder,
    study: Annotated[str, typer.Argument(help="The study whose chosen model does the scoring.")],
    file: Annotated[Path, typer.Argument(help="The rows to score: CSV, a workbook, Parquet or a GIS layer.")],
    output: Annotated[Path | None, typer.Option(help="A CSV file to write, in place of standard output.")] = None,
) -> None:
    """Score new rows: a planned road, a new site inventory, the latest detector readings."""
    from crashrisk_pipeline.config import load_project

    project = load_project(folder)

    with _importing():
        from crashrisk_pipeline.orchestration.predict import predict_to_csv

    predict_to_csv(project, study, file, output)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe on Windows cannot carry every street's name
    try:
        app()
    except (UserError, OSError) as error:
        sys.exit(f"Error: {error}")
