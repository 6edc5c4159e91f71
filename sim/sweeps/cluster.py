"""Running trials on other machines, through Dask."""

import logging
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from hyperloom.model import HyperloomError

log = logging.getLogger(__name__)

CONNECT_SECONDS = 10


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """The workers of the scheduler at `address`. They need the same Hyperloom, and a C++ compiler for the RTL."""
    try:
        from distributed import Client
    except ImportError:
        raise HyperloomError(
            "a scheduler needs Dask: install Hyperloom's extra, as with `pip install '.[cluster]'`"
        ) from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HyperloomError(f"there is no Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            log.warning("The scheduler at %s has no workers yet. The sweep waits for them.", address)
        yield client.get_executor(pure=False)
