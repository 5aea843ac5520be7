"""Payees' names and payments' titles: what is accepted, and when two names are the same."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Literal

from flows.text import Refusal, _

LIMITS = {"payee": 70, "title": 140}  # of pain.001

# Unicode counts these as printable, but they show as nothing, or mark text that was decoded wrongly.
_BLANK_OR_BROKEN = re.compile("[\u034f\u115f\u1160\u2800\u3164\uffa0\ufffc\ufffd]")
_WITHOUT_STROKES = str.maketrans(
    dict(zip("łŁøØđĐðÐħĦı", "lLoOdDdDhHi", strict=True))
    | {"ß": "ss", "ẞ": "SS", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "þ": "th", "Þ": "Th"}
)
_LOOK_ALIKES = str.maketrans(
    "АВЕЅІЈКМНОРСТУХԚԜӀавеѕіјкмнорстухԁһԛԝӏ" + "ΑΒΕΖΗΙΚΜΝΟΡΤΥΧϹαβεζηικμνορτυχϲ",
    "ABESIJKMHOPCTYXQWIabesijkmhopctyxdhqwl" + "ABEZHIKMNOPTYXCabeznikmvoptuxc",
)
# Matched against words without dots or spaces, so that "sp. z o.o." and "Sp z oo" are one form.
_LEGAL_FORM = re.compile(
    "gmbh|mbh|ag|kg|kgaa|ohg|ug|gbr|ev|ek|se|co|company|ltd|limited|llc|llp|lp|plc|inc|incorporated|corp"
    "|corporation|pty|sa|sas|sarl|srl|spa|sl|bv|nv|ab|as|aps|oy|oyj|ou|sro|kft|zrt|doo|uab|sia|lda"
    "|spzoo|zoo|spk|spj|spp|ska|psa|sc|spolkazoo|spolka(akcyjna|jawna|cywilna|komandytowa)"
    "|spolkazograniczonaodpowiedzialnoscia|haftungsbeschrankt|aktiengesellschaft"
)
_LONGEST_LEGAL_FORM_WORDS = 4
_SHORT_FORMS = {
    "limited": "ltd",
    "incorporated": "inc",
    "corporation": "corp",
    "company": "co",
    "aktiengesellschaft": "ag",
    "mbh": "gmbh",
    "haftungsbeschrankt": "",
    "spolkaakcyjna": "sa",
    "spolkajawna": "spj",
    "spolkacywilna": "sc",
    "spolkakomandytowa": "spk",
    **dict.fromkeys(("zoo", "spolkazoo", "spolkazograniczonaodpowiedzialnoscia"), "spzoo"),
}
_SHORTEST_WITH_A_SLIP = 4  # letters; shorter names would all resemble each other


def clean(text: str, what: Literal["payee", "title"]) -> str:
    """The text with single spaces. Whatever could mislead a reader or a bank is refused, not removed."""
    text = unicodedata.normalize("NFC", text).strip()
    refuse_hidden(text)
    text = " ".join(text.split())
    if what == "payee" and not any(map(str.isalnum, text)):
        raise Refusal(_("The payee's name is missing. Write it like Acme GmbH."))
    if len(text) <= LIMITS[what]:
        return text
    if what == "payee":
        raise Refusal(
            _("The payee's name has {length} characters, and banks take 70. Shorten it.", length=len(text))
        )
    raise Refusal(_("The title has {length} characters, and banks take 140. Shorten it.", length=len(text)))


def refuse_hidden(text: str) -> None:
    """A line break can move the fields of a QR code, and a direction mark can reorder what a card shows."""
    if text.isprintable() and not _BLANK_OR_BROKEN.search(text):
        return
    for char in filter(_is_hidden, text):
        raise Refusal(
            _(
                "{text} holds a line break or a hidden character ({code}). Type it by hand, on one line.",
                text=excerpt(text),
                code=f"U+{ord(char):04X}",
            )
        )


def excerpt(text: str) -> str:
    """Refused input, made short and safe enough to quote."""
    text = text.strip()
    return "".join("�" if _is_hidden(char) else char for char in text[:40]) + "…" * (len(text) > 40)


def exact_key(name: str) -> str:
    """Equal for names that differ only in case and spacing. Only this may pick an account on file."""
    return " ".join(unicodedata.normalize("NFC", name.casefold()).split())


def loose_key(name: str) -> str:
    """Equal for names that a reader could take for the same. Good for a warning, and nothing more."""
    return _squeezed(_parts(name)[0]) or exact_key(name)


def company_key(name: str) -> str:
    """Equal for spellings of one company. Its sisters, which have another legal form, get another."""
    return " ".join([loose_key(name), *_parts(name)[1]])


class Lookalikes[T]:
    """Finds, among many names, those that a name contains, begins, or misses by one letter."""

    def __init__(self, named: Iterable[tuple[str, T]]) -> None:
        self._whole: defaultdict[str, list[T]] = defaultdict(list)
        self._near: defaultdict[str, list[T]] = defaultdict(list)
        for name, item in named:
            words = _parts(name)[0]
            self._whole[key := loose_key(name)].append(item)
            for near in {*_with_a_slip(key), *(f"{_squeezed(words[:end])}…" for end in range(1, len(words)))}:
                self._near[near].append(item)

    def of(self, name: str) -> Iterator[T]:
        """The closest first. One may come more than once."""
        key, words = loose_key(name), _parts(name)[0]
        yield from self._whole.get(key, ())
        for length in range(len(words) - 1, 0, -1):
            for start in range(len(words) - length + 1):
                yield from self._whole.get(_squeezed(words[start : start + length]), ())
        for near in (f"{key}…", *_with_a_slip(key)):
            yield from self._near.get(near, ())


def may_be_person(payee: str, person: str) -> bool:
    """Whether the payee has all of the person's names, in any order. Only the last may not be an initial."""
    (words, forms), names = _parts(payee), [_squeezed([name]) for name in _loose_words(person)]
    has = {_squeezed([word]) for word in words}
    return bool(names) and not forms and names[-1] in has and all({n, n[0]} & has for n in names)


def ends_in_legal_form(name: str) -> bool:
    return _legal_form_length(_loose_words(name)) > 0


def without_accents(text: str) -> str:
    if text.isascii():
        return text
    decomposed = unicodedata.normalize("NFKD", text).translate(_WITHOUT_STROKES)
    return "".join(char for char in decomposed if not unicodedata.combining(char))


def _is_hidden(char: str) -> bool:
    return (not char.isprintable() and unicodedata.category(char) != "Zs") or bool(
        _BLANK_OR_BROKEN.match(char)
    )


@lru_cache(maxsize=2**15)  # each new payee is compared with the whole register
def _parts(name: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Its words, and its legal forms in their short spellings."""
    words, forms = _loose_words(name), list[str]()
    while length := _legal_form_length(words):
        form = "".join(words[-length:])
        forms.insert(0, _SHORT_FORMS.get(form, form))
        del words[-length:]
    return tuple(words), tuple(filter(None, forms))


def _squeezed(words: Iterable[str]) -> str:
    return re.sub("(?<=[aou])e", "", "".join(words))  # Mueller is Müller


def _with_a_slip(key: str) -> list[str]:
    """Two keys share one of these if a letter was added, changed, dropped or swapped."""
    if len(key) < _SHORTEST_WITH_A_SLIP:
        return []
    return [key, *(key[:at] + key[at + 1 :] for at, char in enumerate(key) if not char.isdigit())]


def _loose_words(name: str) -> list[str]:
    # Folded twice, since some letters look Latin only as capitals and others only as small letters.
    folded = without_accents(name).translate(_LOOK_ALIKES).casefold().translate(_LOOK_ALIKES)
    return [word for word in re.findall(r"[^\W_]+", folded) if word != "and"]


def _legal_form_length(words: list[str]) -> int:
    """How many of the last words spell a legal form. The first word never does."""
    for length in range(min(_LONGEST_LEGAL_FORM_WORDS, len(words) - 1), 0, -1):
        if _LEGAL_FORM.fullmatch("".join(words[-length:])):
            return length
    return 0
