"""The golden model: what every bit means. It needs no hardware tools."""

from hyperloom.model.backend import Backend, CoreError, ModelBackend
from hyperloom.model.chance import Threshold
from hyperloom.model.errors import HyperloomError, InputError
from hyperloom.model.expressions import Expression, Rows, Search, item, load
from hyperloom.model.faults import FaultMap, Faults, Site
from hyperloom.model.isa import Machine
from hyperloom.model.item_memory import ItemMemory
from hyperloom.model.items import indexed, named, random
from hyperloom.model.learning.adaptation import adapt
from hyperloom.model.learning.classifier import Answers, Classifier, Outcome
from hyperloom.model.learning.datasets import Dataset
from hyperloom.model.learning.importing import import_vectors
from hyperloom.model.learning.training import evaluate, train
from hyperloom.model.operations import bind, bundle, permute, ternary_bundle, unbind
from hyperloom.model.paging import paged_search
from hyperloom.model.ranking import NO_MATCH, Matches
from hyperloom.model.records import RowStore, SuperposedStore, field_items, record, value_items
from hyperloom.model.sequences import ngrams, sequence
from hyperloom.model.similarity import cosine, distances, hamming
from hyperloom.model.ternary import Ternary
from hyperloom.model.vectors import Vectors, stack

__all__ = [
    "NO_MATCH",
    "Answers",
    "Backend",
    "Classifier",
    "CoreError",
    "Dataset",
    "Expression",
    "FaultMap",
    "Faults",
    "HDCClassifier",
    "HyperloomError",
    "InputError",
    "ItemMemory",
    "Machine",
    "Matches",
    "ModelBackend",
    "Outcome",
    "RowStore",
    "Rows",
    "Search",
    "Site",
    "SuperposedStore",
    "Ternary",
    "Threshold",
    "Vectors",
    "adapt",
    "bind",
    "bundle",
    "cosine",
    "distances",
    "evaluate",
    "field_items",
    "hamming",
    "import_vectors",
    "indexed",
    "item",
    "load",
    "named",
    "ngrams",
    "paged_search",
    "permute",
    "random",
    "record",
    "sequence",
    "stack",
    "ternary_bundle",
    "train",
    "unbind",
    "value_items",
]


def __getattr__(name: str) -> type:
    # scikit-learn takes a second to import, so only those who ask for its estimator wait for it.
    if name != "HDCClassifier":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from hyperloom.model.learning.estimator import HDCClassifier

    return HDCClassifier
