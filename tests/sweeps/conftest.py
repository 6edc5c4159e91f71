from concurrent.futures import ThreadPoolExecutor

import pytest

from hyperloom.sim import sweeps


@pytest.fixture
def sweep():
    """Sweep in this process, and only on the model unless the test says otherwise."""
    with ThreadPoolExecutor(1) as thread:
        yield lambda tasks, **options: sweeps.sweep(tasks, **{"executor": thread, "replay": 0, **options})
