"""The quicker JSON and random bytes, held against Python's own."""

import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger import entropy, quick_json

plain = st.none() | st.booleans() | st.integers() | st.text() | st.just("NaN")
values = st.recursive(plain, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8)


@given(values, st.floats(allow_nan=False, allow_infinity=False))
def test_json_is_written_and_read_alike(value, number):
    assert quick_json.dumps(value) == json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()
    assert quick_json.loads(quick_json.dumps([value, number])) == [value, number]


@pytest.mark.parametrize("odd", [float("nan"), -float("inf"), "\ud800"])
def test_what_json_cannot_hold_is_refused(odd):
    with pytest.raises(ValueError, match=r"Out of range|surrogate"):
        quick_json.dumps({"a": [odd]})


def test_no_bytes_are_given_twice():
    drawn = [entropy.token_bytes(count) for count in (16, 24, 5000) * 300]
    assert [len(each) for each in drawn] == [16, 24, 5000] * 300
    assert len({each[:16] for each in drawn}) == 900


def test_nor_to_a_forked_child():
    script = (
        "import os; from ledger.entropy import *; token_bytes(1); os.fork(); os.write(1, token_bytes(16))"
    )
    drawn = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert len(drawn) == 32
    assert drawn[:16] != drawn[16:]
