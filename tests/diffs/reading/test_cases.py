"""The sample patches in tests/diffs/patch-cases."""

import base64
import json
from pathlib import Path

import pytest

from approvals.diffs.model import File
from tests.diffs.reading.trees import assert_reads, assert_refused

CASES = Path(__file__).parent.parent / "patch-cases"
ABOUT_THE_READING = {"repaired", "hunk-moved", "text-ignored", "several-commits", "same-file-twice"}
REFUSALS = {
    "binary-without-data": ("malformed_patch", "chart.bin", "--binary"),
    "hunk-does-not-match": ("patch_does_not_fit", "src/fares.py", "hunk 1", "base commit"),
    "path-absolute": ("unsafe_path", "/srv/ferry/stray.txt"),
    "path-dot-dot": ("unsafe_path", "../stray.txt"),
    "path-in-dot-git": ("unsafe_path", ".git/stray.txt"),
}


def load_tree(path: Path) -> dict[bytes, File]:
    entries = json.loads(path.read_bytes()).items()
    return {name.encode(): File(entry["mode"], base64.b64decode(entry["base64"])) for name, entry in entries}


@pytest.mark.parametrize("name", sorted(path.parent.name for path in CASES.glob("*/case.json")))
def test_case(name):
    case = json.loads((CASES / name / "case.json").read_bytes())
    patch, before = (CASES / name / "change.patch").read_bytes(), load_tree(CASES / name / "before.json")
    if case["expect"] == "refused":
        assert_refused(patch, before, *REFUSALS[name])
    else:
        warnings = ABOUT_THE_READING.intersection(case["warnings"])
        assert_reads(patch, before, load_tree(CASES / name / "after.json"), *warnings)
