import os
from pathlib import Path

from hypothesis import settings

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the tests use every core themselves
os.environ.setdefault("HYPERLOOM_CACHE", str(Path(__file__).parents[1] / "build" / "cache"))

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")
