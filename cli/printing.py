"""Results go to standard output, and everything else to standard error."""

import json
import sys
from collections.abc import Iterable, Sequence

from tqdm import tqdm

from hyperloom.model.progress import Step


def progress(steps: Sequence[Step], description: str) -> Iterable[Step]:
    """A bar for work that lasts more than a second, redrawn rarely when it goes to a log."""
    return tqdm(steps, description, leave=False, delay=1, mininterval=0.1 if sys.stderr.isatty() else 5)


def print_json(**result: object) -> None:
    print(json.dumps(result, default=str))
