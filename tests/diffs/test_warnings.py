import re
from pathlib import Path

import pytest

from approvals.diffs.model import EXECUTABLE, SUBMODULE, SYMLINK, File
from approvals.diffs.severity import WARNINGS, label, severity
from tests.diffs.changes import diff_of, diffs_of, warnings_of

TWO_TESTS = "def test_fare():\n    assert fare()\n\ndef test_deck():\n    assert deck()\n"
ONE_TEST = TWO_TESTS.partition("\n\n")[0] + "\n"


def codes(before, after):
    return [warning.code for diff in diffs_of(before, after) for warning in diff.warnings]


@pytest.mark.parametrize(
    ("before", "after", "code", "words"),
    [
        ("a\n", "a\nb \u202e c\n", "bidi", "Line 2 has direction controls (U+202E)"),
        (None, "a\u200bb\n" * 7, "invisible-characters", "Lines 1, 2, 3, 4, 5 and 2 more have"),
        (None, "a\n\ufeffb\n", "invisible-characters", "Line 2"),
        (None, "a \x1b[8m b\n", "control-characters", "U+001B"),
        (None, "# note\rrun()\n", "control-characters", "U+000D"),
        (None, "is_\u0430dmin\n", "look-alike", "U+0430"),
        (None, b"caf\xe9\n", "not-utf8", "0xE9"),
        (b"caf\xe9\n", "caf\xe9\n", "not-utf8", "from 8-bit to UTF-8"),
        ("a\nb\n", "a\r\nb\r\n", "line-endings", "from LF to CRLF"),
        ("a\r\nb\r\n", "a\r\nb\r\nc\n", "line-endings", "line 3"),
        ("a\r\nb\nc\n", "a\nb\nc\n", "line-endings", "to LF"),
        (None, "a\r\n", "line-endings", "CRLF"),
        ("a\n", "a\nb", "final-newline", "no newline"),
        ("a", "a\n", "final-newline", "gains"),
        (File(EXECUTABLE, b"a\n"), "a\n", "mode-change", "from 100755 to 100644"),
        (None, File(EXECUTABLE, b"a\n"), "new-executable", "new file"),
        (None, File(SYMLINK, b"../keys"), "symlink", "../keys (outside the repository)"),
        (None, File(SYMLINK, b".git/config"), "symlink", "git's own folder"),
        (None, File(SUBMODULE, b"ab" * 20), "submodule", "abababababab"),
        (bytes(range(20)), None, "binary", "deleted"),
    ],
)
def test_one_warning_with_its_reason(before, after, code, words):
    warnings = warnings_of(before, after)

    assert list(warnings) == [code]
    assert words in warnings[code]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a\r\nb\r\n", "a\r\nc\r\n"),
        ("a\nb", "c\nb"),
        (None, "\ufeffa\tb\n\f\n"),
        ("a\u202eb\nc\n", "a\u202eb\nd\n"),
        ("a\u200bb\n", "ab\n"),
        (File(EXECUTABLE, b"a\n"), File(EXECUTABLE, b"b\n")),
    ],
)
def test_ordinary_changes_raise_nothing(before, after):
    assert warnings_of(before, after) == {}


def test_a_file_that_becomes_a_link_warns_though_no_line_changes():
    diff = diff_of("keys", File(SYMLINK, b"keys"))

    assert (diff.spans, {warning.code for warning in diff.warnings}) == ([], {"type-change", "symlink"})


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("photo\u202egnp.sh", "bidi"),
        ("s\u0435tup.txt", "look-alike"),
        ("two\nlines", "control-characters"),
        (".github/workflows/test.yml", "ci-file"),
        ("Jenkinsfile", "ci-file"),
        ("web/package.json", "dependency-file"),
        ("requirements/dev.txt", "dependency-file"),
        ("docs/agents.md", "agent-instructions"),
        (".claude/settings.json", "agent-instructions"),
        (".mcp.json", "agent-instructions"),
        ("src/.gitattributes", "repository-settings"),
        (".github/CODEOWNERS", "repository-settings"),
    ],
)
def test_paths_that_warn(path, code):
    assert [(w.code, w.path) for w in diff_of(None, "a\n", path).warnings] == [(code, path.encode())]


@pytest.mark.parametrize("path", ["docs/workflows/a.yml", "my-package.json", "setup.pyi", "claude/notes.md"])
def test_paths_that_only_resemble_them(path):
    assert warnings_of(None, "a\n", path) == {}


def test_a_role_follows_a_rename_either_way_and_a_link_to_a_folder():
    assert codes({"a.yml": "on: push\n"}, {".github/workflows/a.yml": "on: push\n"}) == ["ci-file"]
    assert codes({"CODEOWNERS": "* @ops\n"}, {"owners.txt": "* @ops\n"}) == ["repository-settings"]
    assert codes({}, {".claude": File(SYMLINK, b"notes")}) == ["agent-instructions", "symlink"]


@pytest.mark.parametrize("new_path", [None, "old/fares.py", "tests/fares.py", "tests/test_fares.py.off"])
def test_a_test_file_deleted_or_moved_out_of_reach(new_path):
    assert codes({"tests/test_fares.py": TWO_TESTS}, {new_path: TWO_TESTS} if new_path else {}) == [
        "deleted-test"
    ]


@pytest.mark.parametrize(
    ("path", "test", "name"),
    [
        ("test_a.py", "    async def test_fare(self):\n", "test_fare"),
        ("a_test.go", "func TestFare(t *testing.T) {\n", "TestFare"),
        ("a.spec.ts", "  it('adds the fare', () => {\n", "adds the fare"),
        ("src/lib.rs", "#[test]\nfn fare() {\n", "fare"),
        ("FareTest.java", "  @Test\n  void addsFare() {\n", "addsFare"),
    ],
)
def test_a_removed_test_is_named(path, test, name):
    assert warnings_of("start\n" + test, "start\n", path) == {"deleted-test": f"A test is removed: {name}."}


@pytest.mark.parametrize(
    "after",
    [
        {"tests/unit/test_a.py": TWO_TESTS},
        {"tests/test_a.py": TWO_TESTS.replace("test_deck", "test_upper_deck")},
        {"tests/test_a.py": ONE_TEST, "tests/test_b.py": TWO_TESTS.removeprefix(ONE_TEST)},
    ],
)
def test_tests_moved_or_renamed_are_no_loss(after):
    assert codes({"tests/test_a.py": TWO_TESTS}, after) == []


@pytest.mark.parametrize(
    "secret",
    [
        "AK" + "IA" + "Q7ZT" * 4,
        "gh" + "p_" + "a1B2" * 9,
        "xo" + "xb-" + "1234567-" + "a1B2" * 6,
        "sk-" + "ant-" + "a1B2" * 12,
        "-----BEGIN " + "OPENSSH PRIVATE" + " KEY-----",
        "postgres://app:" + "a1B2" * 4 + "@db.example.com",
    ],
    ids=range(6),
)
def test_a_secret_is_located_but_not_repeated(secret):
    text = f"a\nb\nkey = '{secret}'\n"

    assert re.fullmatch(
        r"What looks like [A-Za-z' ]+ is added on line 3\.", warnings_of("b\n", text)["secret"]
    )
    assert warnings_of(text, "b\n") == {}


@pytest.mark.parametrize(
    "line",
    [
        "AK" + "IA" + "IOSFODNN7EXAMPLE",
        "gh" + "p_" + "x" * 36,
        "postgres://app:${PASS}@db",
        "risk-" + "a1" * 24,
    ],
    ids=range(4),
)
def test_placeholders_are_not_secrets(line):
    assert warnings_of(None, line + "\n") == {}


def test_the_gravest_warning_comes_first():
    assert list(warnings_of("a\n", File(EXECUTABLE, b"a\n"), "CLAUDE.md")) == [
        "agent-instructions",
        "new-executable",
        "mode-change",
    ]


def test_an_unknown_code_is_a_caution():
    assert (severity("odd-thing"), label("odd-thing")) == (1, "Odd thing")


def test_the_manual_gives_each_severity():
    manual = (Path(__file__).parents[2] / "docs/warnings.md").read_text()
    levels = ["note", "caution", "danger"]
    documented = dict(re.findall(rf"^\| `([a-z0-9-]+)` \| ({'|'.join(levels)}) \|", manual, re.MULTILINE))

    assert documented == {code: levels[severity(code)] for code in WARNINGS}
