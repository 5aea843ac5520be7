"""Passwords, access tokens, logins and links to profiles."""

import re
from collections.abc import Iterator

from flows.pseudonymize.detect.folding import LETTER, any_of
from flows.pseudonymize.spans import Span

_TOKEN = re.compile(
    r"""(?<![\w+-]) (?:
        (?:[sprw]k|whsec|gh[pousr]|github_pat|glpat|xox[a-z]|hf|lsv2|npm|pypi|shpat)[-_](?=[\w-]{0,40}[\dA-Z])
        [\w+/=-]{16,}+
      | (?:AKIA|ASIA|AIza|eyJ|ya29\.|SG\.)(?:\.?[\w-]){16,}+
      | \d{6,12}:[\w-]{30,}+  # a Telegram bot's
      | (?P<random>[A-Za-z\d+_-]{32,}+={0,2})
    )""",
    re.VERBOSE | re.ASCII,
)
_LONG_WORD = re.compile(r"[!-~]{19}")
_CHANGE_OF_CLASS = re.compile(r"[a-z](?=[A-Z\d])|\d(?=[A-Za-z])|[A-Z](?=\d)")
_PRIVATE_KEY = re.compile(r"-----BEGIN[A-Z ]{0,20} PRIVATE KEY[A-Z ]{0,8}-----\s*+([^-]*[^-\s])")
_IN_AN_ADDRESS = re.compile(r"://([^\s/@:]{0,64}:[^\s/@]{1,200})@")

_SITE = any_of(r"""github\.com gitlab\.com bitbucket\.org linkedin\.com/(?:in|pub) facebook\.com fb\.com
    instagram\.com twitter\.com x\.com tiktok\.com t\.me wa\.me youtube\.com(?=/@) reddit\.com/u(?:ser)?
    medium\.com(?=/@) behance\.net dribbble\.com goldenline\.pl xing\.com/profile bsky\.app/profile
    orcid\.org calendly\.com stackoverflow\.com/users/\d+ pinterest\.com vk\.com""")
_PROFILE = re.compile(
    rf"(?<![\w.-])(?:https?://)?(?:[a-z]{{1,3}}\.)?{_SITE}/(?:profile\.php\?id=)?@?\w(?:[\w.-]{{0,98}}\w)?",
    re.I,
)
_HOME = re.compile(r"(?:(?<![\w.])/home/|/Users/|:\\{1,2}Users\\{1,2}|/~)(\w(?:[\w.-]{0,30}\w)?)")

# These are matched in lower case, and are found by their first letters.
_PASSWORD = any_of(r"""pass(?:word|wd|phrase|code|wort) pwd pw(?=[:=]) pass(?==) has[łl](?:o|em|a) pin puk
    cv[cv]2? (?:access|door|alarm|gate|security|verification|recovery|backup|entry)[\s_-]code
    kod\s(?:do\s\w{3,12}|dost[eę]pu|pin|blik|sms|weryfikacyjny) mot\sde\spasse""")
_KEY = any_of(r"""secret token (?:api|access|secret|private|licen[cs]e|account|auth)[\s_-]?key klucz\sapi
    session[_-]?id cookie authorization bearer""")
_LOGIN = any_of(r"""user[\s_-]?(?:name|id) log[io]n(?:em)? nick(?:name)? nazwa\su[żz]ytkownika user
    u[żz]ytkownik skype (?:password|publickey)\sfor(?=\s\S{1,32}\sfrom\s)""")
_LABEL = re.compile(
    rf"(?<![a-ząęółż])(?:(?P<login>{_LOGIN})|(?P<password>{_PASSWORD})|(?P<key>{_KEY}))(?![{LETTER}])"
)
_STEMS = re.compile(
    "pass|pw|has[łl]|p[iu][nk]|cv|[ck]od|secret|token|key|klucz|sess|cook|auth|bear|user|log|nick|ytk|sky"
)
# Up to a colon a few words may come, as in "Password for the Wi-Fi:".
_ASSIGNED = re.compile(
    r"""(?P<words>(?:[ ][^\s:=.,;]{1,15}){1,4})?
    \\?["'*]{0,2}[ ]?(?P<sign>=>|[:=]|(?<![ ])>)\*{0,2}[ \t]{0,30}
    (?:(?i:bearer|basic|token)[ ])?
    (?:\\?"(?P<a>[^"\\\n]{1,200})|'(?P<b>[^'\n]{1,200})'|(?P<c>[^\s"'<\0]{1,2000}))""",
    re.VERBOSE,
)
_NEXT_WORD = re.compile(r"""[ ]["'„“(]?([^\s"'<”\0]{1,200})""")
_NEXT_PARAMETER = re.compile(r"[&;,]\w{1,30}=.*|[.,;:)}\]]+\Z")
_UNLIKE_A_WORD = re.compile(r"\d|[a-z][A-Z]|\w[_.!@#$%^&*+]\w|\w[@#$%^&*]")
_NO_VALUE = re.compile(
    r"(?i:true|false|null|none|nil|yes|no|tak|nie|brak|n/a|required|optional|string|str|unknown|anonymous)\Z"
    r"|[\W_]+\Z|[\[{<]|\$[{A-Z]|https?:|\d\d?[-./:]\d\d?[-./:]\d|\d{4}-\d\d-\d\d"
)
_SAID_OF_A_PASSWORD = re.compile(
    r"\w+(?:ed|ing|ly)|wrong|(?:in)?(?:correct|valid)|weak|strong|long|short|empty|blank|safe|secure|fine|reset"
    r"|below|above|here|taken|unique|lost|old|new|mandatory|different|secret|private|okay|known|case-\w+"
)
_NOBODYS_LOGIN = frozenset(["root", "admin", "administrator", "system", "guest", "public", "shared", "user"])
_WORDS_TO_A_VALUE = 4


def find_credentials(text: str) -> Iterator[Span]:
    if _LONG_WORD.search(text):
        for token in _TOKEN.finditer(text):
            if not token["random"] or _is_random(token[0]):
                yield Span(*token.span(), "SECRET")
    if "PRIVATE KEY" in text:
        yield from (Span(*key.span(1), "SECRET") for key in _PRIVATE_KEY.finditer(text))
    if "/" in text or "\\" in text:
        yield from (Span(*login.span(1), "SECRET") for login in _IN_AN_ADDRESS.finditer(text))
        yield from (Span(*link.span(), "USERNAME") for link in _PROFILE.finditer(text))
        homes = (home for home in _HOME.finditer(text) if home[1].lower() not in _NOBODYS_LOGIN)
        yield from (Span(*home.span(1), "USERNAME") for home in homes)
    if _STEMS.search(lower := text.replace("İ", "I").lower()):
        position = 0
        while label := _LABEL.search(lower, position):
            value = _assigned(text, label) or _told(text, label)
            position = value.end if value else label.end()
            if value:
                yield value


def is_a_value(value: str, kind: str) -> bool:
    """As against a placeholder, or a login that every computer has."""
    return not _NO_VALUE.match(value) and (kind == "SECRET" or value.lower() not in _NOBODYS_LOGIN)


def _is_random(word: str) -> bool:
    """As against a hash in hex, a UUID or a long name in a program."""
    mixed = word != word.lower() and word != word.upper() and any(map(str.isdigit, word))
    return mixed and len(_CHANGE_OF_CLASS.findall(word)) > len(word) / 3.5


def _assigned(text: str, label: re.Match[str]) -> Span | None:
    """After a colon or an equals sign, or between tags."""
    if not (match := _ASSIGNED.match(text, label.end())):
        return None
    group = match.lastgroup or "c"
    value = _NEXT_PARAMETER.sub("", match[group]) if group == "c" else match[group]
    start = match.start(group)
    odd = bool(_UNLIKE_A_WORD.search(value))
    # A plain word must end its field. Otherwise it starts a sentence, as in "User: hello there".
    alone = (
        group != "c"
        or match["sign"] == "="
        or not re.match(r" \w+(?![\w:=])", text[match.end() : match.end() + 30])
    )
    if match["words"]:
        fits = bool(label["password"]) and (odd or alone)
    elif label["login"]:
        is_a_name = label[0] in ("user", "użytkownik", "nick") and value.istitle()
        fits = (odd or alone) and len(value) > 2 and not is_a_name and not value.isdigit()
    else:
        fits = (odd or alone) and len(value) >= (3 if label["password"] else 6)
    return _span(label, start, value) if fits else None


def _told(text: str, label: re.Match[str]) -> Span | None:
    """In a sentence: "the password is hunter2", "hasło tymczasowe Zima2027!"."""
    position, previous = label.end(), ""
    for count in range(_WORDS_TO_A_VALUE if label["password"] else 2):
        if not (word := _NEXT_WORD.match(text, position)):
            break
        value = word[1].rstrip(".,;:)?")
        said = count == 0 or previous in ("is", "to", "was", "jest")
        if _UNLIKE_A_WORD.search(value):
            shortest = 12 if label["key"] else 3 if said and label["password"] else 6
            fits = (said or label["password"]) and len(value) >= shortest and "=" not in value.rstrip("=")
            is_number = label["login"] and not value[0].isalpha()
            return _span(label, word.start(1), value) if fits and not is_number else None
        ends = (
            value != word[1]
            or text[word.end() : word.end() + 5].startswith(("\n", "\r", " and "))
            or word.end() == len(text)
        )
        named = count == 1 and said and ends and not label["key"] and label[0] not in ("user", "użytkownik")
        if (
            (named or label[0].endswith(" for"))
            and len(value) > 3
            and not _SAID_OF_A_PASSWORD.fullmatch(value)
        ):
            return _span(label, word.start(1), value)
        if value != word[1]:
            break
        position, previous = word.end(), value
    return None


def _span(label: re.Match[str], start: int, value: str) -> Span | None:
    kind = "USERNAME" if label["login"] else "SECRET"
    return Span(start, start + len(value), kind) if value and is_a_value(value, kind) else None
