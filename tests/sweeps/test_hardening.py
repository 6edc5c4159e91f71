import pytest
from small_models import model_of

from hyperloom.boards.report import synthesise
from hyperloom.hw import ClassifierConfig, ItemMemoryConfig


@pytest.mark.long
def test_synthesis_keeps_all_three_copies_of_a_distance():
    plain, hard = (
        synthesise(ItemMemoryConfig(dim=200, width=8, items=2, harden=harden), "ice40") for harden in (False, True)
    )
    assert hard.ffs - plain.ffs >= 2 * 8


@pytest.mark.long
def test_synthesis_keeps_all_three_copies_of_an_encoders_counters():
    plain, hard = (ClassifierConfig(model=model_of("sparse"), width=8, harden=harden) for harden in (False, True))
    assert synthesise(hard, "ice40").ffs - synthesise(plain, "ice40").ffs >= 2 * 8 * plain.layout.sum_bits
