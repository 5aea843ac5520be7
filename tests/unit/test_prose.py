"""A model's Markdown as chat messages."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.engine.custom.prose import pages
from flows.text import Reader

HTML = Reader(html=True)


@pytest.mark.parametrize(
    ("markdown", "html"),
    [
        (
            "# Plan\nTwo **big** steps:\n\n1. Go\n   - now\n2. Stop",
            "<b>Plan</b>\n\nTwo <b>big</b> steps:\n\n1. Go\n   • now\n2. Stop",
        ),
        ("It costs 12.50, e.g. and/or 2*3*4 <b>", "It costs 12.50, e.g. and/or 2*3*4 &lt;b&gt;"),
        ("Run `ls`:\n```sh\nrm -r /tmp\n```", "Run <code>ls</code>:\n\n<pre>rm -r /tmp</pre>"),
        ("| a | b |\n|---|---|\n| 1 | 2 |", "<pre>| a | b |\n|---|---|\n| 1 | 2 |</pre>"),
        ("[bank](tg://evil) ![x](a.png)", "bank (<code>tg://evil</code>) x (<code>a.png</code>)"),
        ("[1]: https://a.example", "[1]: <code>https://a.example</code>"),
        ("- " * 30 + "deep", "- " * 30 + "deep"),
        ("Tap /approve, ask @boss.", "Tap <code>/approve</code>, ask <code>@boss</code>."),
        (
            "**evil**.com &#47;pay ev\u200bil.org",
            "<code>evil.com</code> <code>/pay</code> <code>evil.org</code>",
        ),
        ("Call +48 601 234 567 \u202e👩\u200d💻", "Call <code>+48 601 234 567</code> 👩\u200d💻"),
    ],
)
def test_markdown_is_shown_and_nothing_in_it_can_be_tapped(markdown, html):
    assert [*map(HTML.show, pages(markdown))] == [html]


def test_marks_without_end_are_left_as_typed():
    markdown = "*" * 3000 + "a" + "*" * 3000
    assert "".join(map(HTML.show, pages(markdown))) == markdown


PIECES = [
    "word",
    " ",
    "\n",
    "\n\n",
    "**",
    "`",
    "```\n",
    "- ",
    "> ",
    "😀",
    "/pay",
    " a.com",
    "@bot",
    "[x](y)",
    "<",
]


@settings(max_examples=40)
@given(st.lists(st.sampled_from(PIECES), max_size=20), st.sampled_from([1, 150]))
def test_each_page_fits_a_message_and_no_word_is_lost(pieces, times):
    markdown = ("".join(pieces) + "\n") * times
    shown = [*pages(markdown)]
    for page in shown:
        html = HTML.show(page)
        assert 0 < len(Reader().show(page).encode("utf-16-le")) <= 2 * 4000
        assert html.count("</") < 100
        assert not re.search(r"(?<!\w)/pay|a\.com|@bot", re.sub(r"(?s)<(code|pre)>.*?</\1>", " ", html))
    if "```" not in markdown:  # the words that follow a fence name its language
        assert "".join(map(Reader().show, shown)).count("😀") == markdown.count("😀")
