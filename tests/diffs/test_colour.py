import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from approvals.diffs.drawing import colour, languages, lexing, runaway
from approvals.diffs.drawing.first_characters import ASCII, first_characters
from approvals.diffs.layout import Layout
from tests.diffs.changes import diff_of

MIXED = """#include <a.h>
/* one
   two */ // three
# Title
[table]
key: "value ${x} \\n" 'c' `tick`
def f(a, b=0x1F): return a.b(-1.5e3) if not None else @tag
public static class Ferry<T> { fn go(&self) -> u8 { let x = /a+/g; } }
<p class="a">caf\xe9 &amp; <?php echo $x; ?></p>
SELECT * From stops; -- end
"""


def layout_of(text, path="a.py"):
    return Layout(diff_of(None, text, path))


def code(count, name):
    return "".join(f"{name}_{n} = {n}\n" for n in range(count))


def test_colour_carries_across_lines():
    assert [row.html for row in layout_of('def f():\n    """a\n    b < c"""\n').rows(0, 3)] == [
        '<span class="k">def</span> <span class="f">f</span>():',
        '    <span class="s">"""a</span>',
        '<span class="s">    b &lt; c"""</span>',
    ]


@pytest.mark.parametrize(
    ("path", "start", "language"),
    [
        (b"src/A.PY", "", "PythonLexer"),
        (b"ops/Dockerfile", "", "DockerLexer"),
        (b"run", "#!/usr/bin/env bash\n", "BashLexer"),
        (b"a.py/notes", "", None),
    ],
)
def test_language(path, start, language):
    assert languages.language_of(path, start) == language


@pytest.mark.parametrize("language", sorted(languages._LANGUAGES))
def test_our_loop_agrees_with_pygments(language):
    text = MIXED + Path(colour.__file__).read_text()[:1500]
    tokens = lexing.load_lexer(language).get_tokens_unprocessed(text)

    assert "".join(lexing.lex(language, text)) == "".join(lexing.mask_tokens(tokens, text, 0))


@pytest.mark.parametrize(
    ("pattern", "chars"),
    [(r"\b(if|else)", "ie"), (r"-?[0-2]+", "-012"), (r"(?i)a", "aA"), (r"a*", ASCII), (r"[^\S ]", None)],
)
def test_first_characters(pattern, chars):
    expected = chars or [char for char in ASCII if re.match(pattern, char)]

    assert first_characters(re.compile(pattern)) == set(expected)


@pytest.mark.parametrize(
    "text",
    ["1\n" * 20_001, ("1" * 99 + "\n") * 2_001, "1\n" + "1" * 1_001, "1" + "\n" * 400],
    ids=["lines", "size", "long line", "long blank"],
)
def test_colour_is_dropped_past_the_limits(text):
    layout = layout_of(text)

    assert not layout.coloured
    assert "<" not in layout.rows(0, 1)[0].html


@pytest.mark.parametrize("language", runaway.REPAIRS)
def test_each_repair_still_finds_its_rule(language):
    rules = lexing.load_lexer(language)._tokens
    patterns = "\n".join(match.__self__.pattern for state in rules.values() for match, _, _ in state)

    assert all(replacement in patterns for _, replacement in runaway.REPAIRS[language])


def test_warming_up_loads_lexers():
    lexing.load_lexer.cache_clear()
    lexing.warm_up()

    assert lexing.load_lexer.cache_info().currsize == len(lexing.COMMON)


def test_lexing_stops_at_the_rows_asked_for_and_resumes_there(monkeypatch):
    lexed = []

    def counting(language, text):
        for piece in lexing.lex(language, text):
            lexed.append(len(piece))
            yield piece

    monkeypatch.setattr(colour, "lex", counting)
    text = code(2_000, "lazy")

    layout_of(text).rows(0, 10)
    assert 0 < sum(lexed) < len(text) / 20

    layout_of(text).rows(1_990, 2_000)
    assert sum(lexed) == len(text)


def test_threads_share_one_lexing():
    diff = diff_of(None, code(800, "shared"), "a.py")

    with ThreadPoolExecutor(4) as pool:
        pages = list(pool.map(lambda n: Layout(diff).rows(n, n + 100), range(0, 800, 100)))

    assert [row.html for page in pages for row in page] == [
        f'shared_{n} = <span class="n">{n}</span>' for n in range(800)
    ]


def test_the_cache_drops_the_least_recently_used(monkeypatch):
    monkeypatch.setattr(colour, "CACHE_CHARACTERS", 10)
    first, second = (colour.colours_for("PythonLexer", text) for text in ("a = 1", "b = 2"))

    assert colour.colours_for("PythonLexer", "a = 1") is first
    colour.colours_for("PythonLexer", "c = 3")
    assert colour.colours_for("PythonLexer", "a = 1") is first
    assert colour.colours_for("PythonLexer", "b = 2") is not second


def test_a_lexer_over_its_budget_is_given_up(monkeypatch):
    monkeypatch.setattr(colour, "BASE_SECONDS", -1)
    layout = layout_of(code(100, "slow"))

    assert layout.rows(99, 100)[0].html == "slow_99 = 99"
    assert not layout.coloured


def test_a_lexer_that_fails_costs_only_the_colour(monkeypatch):
    def failing(language, text):
        yield "k"
        raise KeyError("state")

    monkeypatch.setattr(colour, "lex", failing)
    layout = layout_of("failing = 1\n")

    assert layout.rows(0, 1)[0].html == '<span class="k">f</span>ailing = 1'
    assert not layout.coloured
