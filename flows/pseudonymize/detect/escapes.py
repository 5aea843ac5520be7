"""Reads text that was escaped for XML, HTML, JSON, a URL or an e-mail."""

import html
import json
import re
from collections.abc import Iterator
from urllib.parse import unquote

from flows.pseudonymize.detect.rewriting import Rewritten

_HEX = "[0-9A-Fa-f]"
_MORE = rf"(?:=\r?\n)?[%=][89ABab]{_HEX}"  # a further byte of a character in UTF-8
ESCAPE = re.compile(
    rf"""&(?:\#\d{{1,7}}|\#[xX]{_HEX}{{1,6}}|[A-Za-z][A-Za-z\d]{{1,30}});
    | \\u(?:[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}}|{_HEX}{{4}})
    | [%=](?:[CDcd]{_HEX}{_MORE}|[Ee]{_HEX}(?:{_MORE}){{2}}|[Ff][0-4](?:{_MORE}){{3}})
    | %(?:0[9ADad]|[2-7]{_HEX})""",
    re.VERBOSE,
)
# These may well be a Windows path, a sum, or a setting with no value.
_DOUBTFUL = re.compile(r"""\\(?:r\\n|[nrt"/\\])|=\r?\n|\+(?<=[\w.~+-]\+)(?=[\w%+.~-])""")
_PARAGRAPH = re.compile(r"(?:[^\n]++\n?){1,200}+")


def doubtfully_unescaped(text: str) -> Iterator[Rewritten]:
    """The paragraphs that may hold backslash escapes, a URL's pluses or an e-mail's soft line breaks."""
    for paragraph in _PARAGRAPH.finditer(text) if _DOUBTFUL.search(text) else ():
        if _DOUBTFUL.search(paragraph[0]):
            reading = Rewritten(paragraph[0], paragraph.start())
            reading.rewrite(_DOUBTFUL, meant)
            yield reading


def meant(escape: re.Match[str]) -> str:
    match escape[0][0]:
        case "&":
            return html.unescape(escape[0])
        case "\\":
            return str(json.loads(f'"{escape[0]}"')).replace("\r\n", "\n")
        case "+":
            return " "
        case _:
            return unquote(re.sub(r"=\r?\n", "", escape[0]).replace("=", "%"))
