"""A Dask cluster, checked before any work is sent: joblib waits for ever on one that cannot run it."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version

from crashrisk_pipeline.errors import UserError

TIMEOUT_S = 4


@contextmanager
def connect_to_cluster(address: str) -> Iterator[None]:
    try:
        from distributed import Client
    except ImportError:
        raise UserError("dask_scheduler needs the `dask` extra. Install it with: pip install '.[dask]'") from None
    try:
        client = Client(address, timeout=TIMEOUT_S)
    except (OSError, ValueError):
        raise UserError(
            f"dask_scheduler: no scheduler answers at {address}. Start it, or remove the setting."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=TIMEOUT_S)
            # The scheduler unpickles tasks too, so it needs the package as much as the workers do.
            found = {client.run_on_scheduler(version, "crashrisk"), *client.run(version, "crashrisk").values()}
        except TimeoutError:
            raise UserError(f"The Dask cluster at {address} has no workers. Start one: dask worker {address}") from None
        except PackageNotFoundError:
            found = set()
        if found != {version("crashrisk")}:
            raise UserError(
                f"The Dask cluster at {address} lacks crashrisk {version('crashrisk')}. "
                "Install it for the scheduler and for every worker."
            )
        yield
