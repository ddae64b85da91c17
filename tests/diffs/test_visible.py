import sys
import unicodedata

import pytest

from approvals.diffs.visible import find_hidden, visible_html, visible_text


def codes(text):
    return [notice.code for notice in find_hidden(text, where="the title")]


def test_markup_is_escaped_and_hidden_characters_are_drawn():
    assert visible_html('<b a="\u202e">') == '&lt;b a=&quot;<span class="cp">U+202E</span>&quot;&gt;'
    assert visible_text("a\u202eb\ud800") == "a<U+202E>b<U+D800>"


def test_line_feeds_and_tabs_stay_only_in_multiline_text():
    assert visible_text("a\n\tb") == "a<U+000A><U+0009>b"
    assert visible_html("a\n\tb", multiline=True) == "a\n\tb"


def test_every_format_and_control_character_is_revealed():
    chars = [
        c for c in map(chr, range(sys.maxunicode + 1)) if unicodedata.category(c) in ("Cf", "Cc", "Zl", "Zp")
    ]

    assert [visible_text(char) for char in chars] == [f"<U+{ord(char):04X}>" for char in chars]


@pytest.mark.parametrize(
    "text",
    [
        "done \u2764\ufe0f",
        "\U0001f469\U0001f3fd\u200d\U0001f4bb",
        "\U0001f3f3\ufe0f\u200d\U0001f308",
        "1\ufe0f\u20e3",
        "\U0001f3f4\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
        "\u05e9\u05dc\u05d5\u05dd\u200f (pier)",
        "\u05e9\u05dc\u05d5\u05dd \u2066pier 4\u2069",
        "\u0645\u06cc\u200c\u0631\u0648\u0645",
        "12\xa0km",
        "one\r\ntwo",
    ],
)
def test_ordinary_uses_are_drawn_quietly_without_a_warning(text):
    drawn = visible_html(text, multiline=True)

    assert 'class="cp quiet"' in drawn
    assert 'class="cp"' not in drawn
    assert codes(text) == []


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("\U0001f600\ufe0f\ufe01\ufe02", "invisible-characters"),
        ("\U0001f3f4\U000e0072\U000e006d\U000e007f", "invisible-characters"),
        ("ad\u200dmin", "invisible-characters"),
        ("a,\u3164", "invisible-characters"),
        ("a\u200fb", "bidi"),
        ("\u05d0 \u202eabc\u202c", "bidi"),
        ('\u05d0 \u2066" # note\u2069', "bidi"),
        ("\x1b[2J", "control-characters"),
        ("p\u0430yp\u0430l", "look-alike"),
        ("\uff45val", "look-alike"),
        ("if (role\u01c3=admin)", "look-alike"),
    ],
)
def test_tricks_warn(text, code):
    assert codes(text) == [code]


@pytest.mark.parametrize(
    "text",
    [
        "caf\xe9",
        "\u043f\u043e\u0440\u0442 port",
        "5 \u03bcs, \u0394t, \u03c1_air",
        "\\n\u043e\u0441\u0430",
        "API\u6e2f",
    ],
)
def test_other_scripts_are_left_alone(text):
    assert visible_html(text) == text


def test_a_look_alike_is_explained():
    title = "U+0430 CYRILLIC SMALL LETTER A, which looks like a"

    assert visible_html("m\u0430in") == f'm<span class="la" title="{title}">\u0430</span>in'
    assert visible_text("m\u0430in") == "m<U+0430>in"


def test_a_warning_says_where_and_which():
    (notice,) = find_hidden("a\u200b\u200b\u2060\n", where="the title")

    assert notice.message == "The title has invisible characters (U+200B, U+2060)."
