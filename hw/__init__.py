"""Amaranth designs: the streaming blocks, the core and classifiers, each built from its configuration."""

from hyperloom.hw.bind import BindConfig
from hyperloom.hw.bundle import BundleConfig
from hyperloom.hw.classifier.pipeline import ClassifierConfig
from hyperloom.hw.config import Config
from hyperloom.hw.core import CoreConfig
from hyperloom.hw.fault_injector import FaultInjectorConfig
from hyperloom.hw.item_generator import ItemGeneratorConfig
from hyperloom.hw.item_memory import ItemMemoryConfig
from hyperloom.hw.permute import PermuteConfig
from hyperloom.hw.similarity import SimilarityConfig
from hyperloom.hw.verilog import to_verilog

__all__ = [
    "DESIGNS",
    "BindConfig",
    "BundleConfig",
    "ClassifierConfig",
    "Config",
    "CoreConfig",
    "FaultInjectorConfig",
    "ItemGeneratorConfig",
    "ItemMemoryConfig",
    "PermuteConfig",
    "SimilarityConfig",
    "to_verilog",
]

_CONFIGS: tuple[type[Config], ...] = (
    BindConfig,
    PermuteConfig,
    BundleConfig,
    SimilarityConfig,
    ItemMemoryConfig,
    ItemGeneratorConfig,
    FaultInjectorConfig,
    CoreConfig,
)
DESIGNS = {config.design: config for config in _CONFIGS}
