import numpy as np
import pytest
from small_models import data_for, model_of

from hyperloom.boards import emulate
from hyperloom.model import InputError
from hyperloom.sim import open_classifier
from hyperloom.sim.sweeps import Classifying, Recalling, sweep

PLAN = {"ber": [0.1, 0.45], "sites": ["memory", "input"], "persistent": 0.5, "trials": 1, "baseline": False}


def test_a_board_sweeps_a_model_with_its_own_injector_and_is_left_sound():
    model, data = model_of("projection"), data_for("projection", 12)
    with emulate(model, "icebreaker", baud=1_000_000, faults=True, width=16, learn_on_chip=True) as board:
        results = sweep(Classifying(model, data), backend=board.backend, **PLAN)
        with open_classifier(board.backend, model) as afterwards:
            assert np.array_equal(afterwards.classify(data.data), model.classify(data.data))
        with pytest.raises(InputError, match="this needs all_sites = True"):
            sweep(Classifying(model, data), backend=board.backend, sites=["query"], baseline=False)
    assert results.compared == {"trials": 6, "answers": 72}
    assert results.points[1].accuracy < results.curves[0].clean


@pytest.mark.long
def test_a_board_sweeps_a_table():
    task = Recalling("ab", [(str(row), str(row % 2)) for row in range(3)], dim=2500)
    with emulate("core", "ulx3s-25f", dim=2500, items=64, width=16, counter_bits=16) as board:
        results = sweep(task, backend=board.backend, **PLAN)
    assert results.compared == {"trials": 6, "answers": 36}


@pytest.mark.long
def test_a_board_sweeps_the_weights_of_a_model_whose_host_quantises():
    model, data = model_of("learned"), data_for("learned", 12)
    with emulate(model, "ulx3s-25f", faults=True, width=8) as board:
        results = sweep(Classifying(model, data), backend=board.backend, **PLAN | {"sites": ["items+input"]})
    assert results.compared == {"trials": 3, "answers": 36}
