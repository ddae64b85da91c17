from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from approvals.fatigue import bits
from approvals.fatigue.bits import Numbers

values = st.lists(st.integers(0, 9) | st.integers(0, 2**38 - 1), max_size=20)


@given(values, values, st.integers(0, 2**20 - 1), st.integers(-1, 10) | st.integers(0, 2**40))
def test_planes_answer_as_a_list_would(first, second, choice, limit):
    whole = Numbers.of(first)
    chosen = {at: value for at, value in enumerate(first) if choice >> at & 1}
    some = Numbers(whole.planes, whole.mask & choice)
    assert list(bits.places(some.mask)) == sorted(chosen, reverse=True)
    assert list(bits.among(some.mask, range(20), 20) or [0] * 20) == [at in chosen for at in range(20)]
    assert some.above(limit) == bits.mask_of((at for at in chosen if chosen[at] > limit), 20)
    assert [(value, set(bits.places(mask))) for value, mask in some.by_value().items()] == [
        (value, {at for at in chosen if chosen[at] == value}) for value in sorted(set(chosen.values()))
    ]
    both, plain = some + Numbers.of(second), sorted([*chosen.values(), *second])
    assert [both.ranked(rank) for rank in range(both.count)] == plain
    assert [both.neighbours(rank) for rank in range(both.count - 1)] == list(pairwise(plain))
    assert (both.total, both.largest) == (sum(plain), max(plain, default=0))
