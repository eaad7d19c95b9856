"""Where the work of a replay or a sweep runs: on threads, or on a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from explorer.errors import ArgumentError, ProviderError
from explorer.limits import LIMITS
from explorer.providers.functions import describe_failure

T = TypeVar("T")


@contextmanager
def executor_for(scheduler: str | None, workers: int) -> Iterator[Executor]:
    if scheduler is None:
        with ThreadPoolExecutor(workers) as threads:
            yield threads
        return
    try:
        from distributed import Client
    except ImportError:
        raise ArgumentError("--scheduler needs Dask. In the checkout, run: pip install '.[dask]'") from None
    try:
        client = Client(scheduler, timeout=LIMITS.cluster_seconds, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ArgumentError(
            f"No Dask scheduler answers at {scheduler} ({error}). Start one with: dask scheduler"
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=LIMITS.cluster_seconds)
        except TimeoutError:
            raise ArgumentError(
                f"The cluster has no workers. Start one with: dask worker {scheduler}"
            ) from None
        try:
            yield client.get_executor(pure=False)
        except TypeError as error:
            raise ProviderError(
                f"A provider cannot be sent to the workers ({error}). Use module:function."
            ) from None


def result_of(future: Future[T], scheduler: str | None) -> T:
    if scheduler and (error := future.exception()):
        raise ProviderError(
            f"The cluster could not do its part ({describe_failure(error.__cause__ or error)}). "
            "The scheduler and "
            "every worker need Decision Explorer and the providers' modules on their Python path."
        )
    return future.result()
