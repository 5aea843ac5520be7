"""A stretch of text as a row of words, with what can be seen around each."""

import re
from dataclasses import dataclass
from itertools import accumulate

from flows.pseudonymize.detect import cues
from flows.pseudonymize.detect.labels import MAYBE_PERSON, header_meaning
from flows.pseudonymize.detect.stretches import Stretch
from flows.pseudonymize.detect.word import Word
from flows.pseudonymize.detect.words import WORD, look_up

_SHORT_LINE_CHARS = 200
_CHAT_LINE = re.compile(r"\[?[\d.,:/ -]{5,22}\]? [^:]{2,30}: [a-ząćęłńóśźż]")  # a time, who, and their words
_AROUND_WORDS = re.compile(f"({WORD.pattern})")
_INTRODUCTION = re.compile(
    r"""\b(?:(?:my|his|her|first|last|full|maiden)[ ]name(?:[ ]is|'s)|nazywam[ ]si[eę]|na[ ]imi[eę]
    | (?:(?:first|last|full|given|family|sur)[ _]?name|imi[eę]|nazwisko)"?[ ]?[:=])[ "]*\Z""",
    re.VERBOSE | re.IGNORECASE,
)


def _is_surely_personal(word: Word) -> bool:
    return (word.only_personal and not word.village) or (word.usually_surname and not word.thing)


@dataclass(slots=True)
class Token:
    start: int
    end: int
    text: str
    lower: str


class Row:
    """Words are given by their index."""

    def __init__(self, stretch: Stretch) -> None:
        self.text, self.polish = stretch.text, stretch.polish
        pieces = _AROUND_WORDS.split(self.text)
        self._gaps, words, edges = pieces[::2], pieces[1::2], list(accumulate(map(len, pieces)))
        self.tokens = list(map(Token, edges[:-1:2], edges[1::2], words, map(str.lower, words), strict=True))
        self.has_joined_words = "." in self._gaps[:-1] or "_" in self._gaps
        self.shouted = self.text.isupper()
        # A phone supplies the first capital, so a short line with no other and no full stop counts too.
        is_short = len(self.text) < _SHORT_LINE_CHARS
        unfinished = is_short and self.text[1:].islower() and not self.text.rstrip().endswith(".")
        self.careless = unfinished or self.text[0].islower() or bool(_CHAT_LINE.match(self.text))

    def word(self, index: int) -> Word:
        return look_up(self.tokens[index].lower, self.polish)

    def gap(self, index: int) -> str:
        """What stands between this word and the one before."""
        return self._gaps[index]

    def before(self, index: int, gaps: tuple[str, ...] = (" ",)) -> str:
        """The previous word in lower case, if only one of these gaps divides them."""
        return self.tokens[index - 1].lower if index > 0 and self.gap(index) in gaps else ""

    def after(self, index: int, gaps: tuple[str, ...] = (" ",)) -> str:
        follows = index + 1 < len(self.tokens) and self.gap(index + 1) in gaps
        return self.tokens[index + 1].lower if follows else ""

    def is_capitalised(self, index: int) -> bool:
        return 0 <= index < len(self.tokens) and self.tokens[index].text[0].isupper()

    def is_initial(self, index: int) -> bool:
        token = self.tokens[index]
        return len(token.text) == 1 and token.text.isupper() and self.text.startswith(".", token.end)

    def opens_sentence(self, index: int) -> bool:
        return index == 0 or re.search(r"""[.!?:"“„'|*•>\t-]|[ ]{4}""", self.gap(index)) is not None

    def stands_alone(self, first: int, last: int) -> bool:
        """Whether these words aren't the middle of a heading or of a longer capitalised phrase."""
        left = self.before(first) and self.is_capitalised(first - 1) and not self.opens_sentence(first - 1)
        return not left and not (self.after(last) not in ("", "i") and self.is_capitalised(last + 1))

    def capital_tells(self, first: int, last: int) -> bool:
        """Whether the capital letter can only be there because this is a proper name."""
        return not self.shouted and not self.opens_sentence(first) and self.stands_alone(first, last)

    def is_announced(self, index: int) -> bool:
        """Whether it follows "Mr" or "my name is"."""
        before = self.before(index, (" ", ". ", ".", "  "))
        if before in cues.HONORIFICS:
            if before in ("ms", "miss", "red", "pan") and not self.polish:  # MS Word, red wine
                return self.tokens[index - 1].text in ("Ms", "Miss") or self.word(index).only_personal
            return "." not in self.gap(index) or not before.startswith(("pan", "miss", "sir"))
        if not self.tokens[index - 1].lower.endswith(("s", "ie", "ię", "name", "nazwisko")):
            return False  # most words, which the slow pattern can skip
        start = self.tokens[index].start
        return _INTRODUCTION.search(self.text, max(0, start - 24), start) is not None

    def is_addressed(self, index: int) -> bool:
        """Whether it is greeted, or is a line of its own as a signature is."""
        opens = index == 0 and self.is_capitalised(0) and self.gap(1).strip() in ("", ",", "-", "!")
        called = opens and (len(self.tokens) == 1 or self.gap(1) != " ")
        return called or self.before(index, (" ", ", ")) in cues.GREETINGS

    def has_a_persons_neighbour(self, first: int, last: int) -> bool:
        before = self.before(first, (" ", ". ", ": "))
        if "." in self.gap(first) and len(before) > 4:
            before = ""  # the end of a sentence, not an abbreviation
        return (
            before in cues.ROLES or before in cues.BEFORE_A_PERSON or self.after(last) in cues.AFTER_A_PERSON
        )

    def follows_a_persons_label(self, index: int) -> bool:
        """As in "Author: Rose"."""
        return header_meaning(self.before(index, (": ", ":", ":\t"))) in ("PERSON", MAYBE_PERSON)

    def is_listed_with_a_name(self, first: int, last: int) -> bool:
        """As in "Souter and Anna", on either side."""
        for index, step in ((first - 1, -1), (last + 1, 1)):
            if 0 <= index < len(self.tokens) and self.tokens[index].lower in ("and", "i", "oraz"):
                index += step
            elif self.gap(max(index, index - step)) != ", ":
                continue
            if self.is_capitalised(index) and _is_surely_personal(self.word(index)):
                return True
        return False

    def follows_a_things_word(self, index: int) -> bool:
        before = self.before(index, (" ", ". ") if self.polish else (" ",))
        return before in (cues.BEFORE_A_THING_PL if self.polish else cues.BEFORE_A_THING)

    def is_part_of_a_thing(self, first: int, last: int) -> bool:
        """As in "Acme GmbH", "Baker Street" or "San Diego"."""
        if self.tokens[first].lower in cues.THING_WORDS and (last > first or not self.word(first).given):
            return True
        same_case = self.is_capitalised(first - 1) == self.is_capitalised(first)
        if same_case and self.before(first, (" ", ". ")) in cues.OPENS_A_PLACE:
            return True
        for index in range(last + 1, min(last + 4, len(self.tokens))):
            word = self.tokens[index].lower
            if word in cues.LEGAL_FORMS and self.gap(index) in (" ", ", "):
                return True
            if self.gap(index) not in (" ", " & ") or not self.is_capitalised(index):
                break
            if word in cues.THING_WORDS:
                return True
        return False
