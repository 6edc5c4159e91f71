"""What the fuzz tests share: a short run and a long one, and ways to damage bytes."""

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st


def fuzzed(quick, long):
    """Run a test of `draw` and any fixtures on that many seeded examples, and on more under the long mark."""

    def decorate(check):
        @pytest.mark.parametrize("examples", [quick, pytest.param(long, marks=pytest.mark.long)])
        def test(examples, request):
            fixtures = [request.getfixturevalue(name) for name in check.__code__.co_varnames[1:arguments]]

            @settings(max_examples=examples, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
            @given(st.data())
            def run(data):
                check(data.draw, *fixtures)

            run()

        arguments = check.__code__.co_argcount
        return test

    return decorate


@st.composite
def damaged(draw, whole, pieces=()):
    """`whole` with a few stretches replaced by nothing, by any bytes or by one of `pieces`."""
    insertions = st.binary(max_size=3) | st.sampled_from([b"", *pieces])
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.randoms(use_true_random=True)).randint(0, len(whole))
        whole = whole[:start] + draw(insertions) + whole[start + draw(st.sampled_from([0, 1, 1, 2, 9])) :]
    return whole
