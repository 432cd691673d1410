"""Where fits run: local processes, or a Dask cluster. Each has one thread, so results do not depend on which."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from joblib import Parallel, delayed, parallel_config
from joblib.externals.loky import get_reusable_executor
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from crashrisk_pipeline.config import Project
from crashrisk_pipeline.modelling.cluster import connect_to_cluster

T = TypeVar("T")


@contextmanager
def workers_of(project: Project) -> Iterator[None]:
    """Send the `fan_out` calls inside to the project's workers. Outside, they run one after another."""
    if project.dask_scheduler:
        with connect_to_cluster(project.dask_scheduler), parallel_config(backend="dask", n_jobs=-1):
            yield
    else:
        with parallel_config(backend="loky", n_jobs=project.workers or -1, inner_max_num_threads=1):
            yield


def stop_workers() -> None:
    """Local workers stay warm between calls, and a Dagster run's process would wait five minutes for them."""
    get_reusable_executor(reuse=True).shutdown()


def fan_out(function: Callable[..., T], tasks: Iterable[tuple[Any, ...]]) -> Iterator[T]:
    """The function's result for each tuple of arguments, in order, as they finish."""
    return Parallel(return_as="generator", batch_size=1, max_nbytes=None)(
        delayed(_run_alone)(function, arguments) for arguments in tasks
    )


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _run_alone(function: Callable[..., T], arguments: tuple[Any, ...]) -> T:
    with _thread_pools().limit(limits=1), warnings.catch_warnings():
        # Held-out scores judge a fit that stopped early.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return function(*arguments)
