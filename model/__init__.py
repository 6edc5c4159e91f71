"""The golden model: what every bit means. It needs no hardware tools."""

from hyperloom.model.backend import Backend, CoreError, ModelBackend
from hyperloom.model.chance import Threshold
from hyperloom.model.errors import HyperloomError, InputError
from hyperloom.model.expressions import Expression, Rows, Search, item, load
from hyperloom.model.faults import Faults, Site
from hyperloom.model.isa import Machine
from hyperloom.model.item_memory import ItemMemory
from hyperloom.model.items import indexed, named, random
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
    "Backend",
    "CoreError",
    "Expression",
    "Faults",
    "HyperloomError",
    "InputError",
    "ItemMemory",
    "Machine",
    "Matches",
    "ModelBackend",
    "RowStore",
    "Rows",
    "Search",
    "Site",
    "SuperposedStore",
    "Ternary",
    "Threshold",
    "Vectors",
    "bind",
    "bundle",
    "cosine",
    "distances",
    "field_items",
    "hamming",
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
    "unbind",
    "value_items",
]
