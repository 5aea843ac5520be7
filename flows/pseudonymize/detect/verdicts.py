"""Whether a group of words is a person's name, by the dictionaries and by its neighbours."""

import re

from flows.pseudonymize.detect import cues, cutoffs
from flows.pseudonymize.detect.brands import BRANDS
from flows.pseudonymize.detect.english import SURNAME_ENDING, capital_odds, is_rare
from flows.pseudonymize.detect.folding import bare
from flows.pseudonymize.detect.groups import leads_a_surname
from flows.pseudonymize.detect.labels import header_meaning
from flows.pseudonymize.detect.lexicon import (
    english_frequency,
    firms_and_towns,
    lists,
    name_odds,
    polish_readings,
)
from flows.pseudonymize.detect.row import Row
from flows.pseudonymize.detect.things import acts, is_well_known, names_a_thing
from flows.pseudonymize.detect.word import Word
from flows.pseudonymize.detect.words import is_name_in_lower_case

_PART_OF_CODE = re.compile(r"[\d=(]|\.(?:com|org|net|edu|gov|pl)\b|://|'t\b")
_NEVER_ALONE = cues.GRAMMAR | cues.OFFICE_WORDS | cues.ROLES | cues.THING_WORDS | cues.GREETINGS
_CAMEL_CASE = re.compile(r"(?!(?:Ma?c|[DL][aei]|Fitz|[OD]'|Jo|Mary)[A-Z])\w+(?:[a-z][A-Z]|[A-Z][a-z])")


def is_name(row: Row, first: int, last: int, expected: bool) -> bool:
    parts = [index for index in range(first, last + 1) if len(row.tokens[index].text) > 1]
    if not parts:
        return False
    word = row.word(parts[0])
    if row.is_announced(first):
        if not row.is_capitalised(first):
            if row.before(first).startswith("pan"):  # also the Polish for "you"
                return word.only_personal or (
                    word.surname and row.tokens[first].lower.endswith(("ski", "ska"))
                )
            return not word.ordinary or (word.given and not row.polish)
        # Polish capitalises offices too: "Panie Przewodniczący".
        return row.tokens[first].lower not in cues.ROLES and (
            word.personal or not word.ordinary or not row.polish
        )
    if _PART_OF_CODE.match(row.text, row.tokens[last].end) and len(parts) == 1:
        return False
    if row.is_capitalised(first) and not expected and names_a_thing(row, first, last):
        return False
    if row.tokens[first].lower in cues.OPENING_PARTICLES:
        return last > first and not row.is_part_of_a_thing(first, last)
    if not row.is_capitalised(first):
        return _is_lower_case_name(row, first, last)
    if len(parts) > 1:
        return _is_full_name(row, first, last, parts)
    if parts[0] > first:  # "J. Smith", but not the heading "A. Terms" or "the U.S. Army"
        if row.text.startswith(("U.S", "U.K", "P.S", "S.A"), row.tokens[first].start):
            return False
        return not word.ordinary or (word.surname and (parts[0] > first + 1 or first > 0))
    if last > first and word.given:  # "Anna K."
        return True
    return _is_lone_name(row, first, expected)


def _is_lower_case_name(row: Row, first: int, last: int) -> bool:
    if (
        row.is_part_of_a_thing(first, last)
        or row.gap(first).endswith(".")
        or (last == first and not row.polish and row.before(first) in ("a", "the"))
    ):
        return False
    if is_name_in_lower_case(row.tokens[first].lower, row.polish, row.careless):
        return True
    word = row.word(first)
    if last > first:  # "mark ginsburg", but not "mark green"
        return (word.given or word.unknown) and (not word.ordinary or row.word(last).only_personal)
    if word.usually_given and row.careless and row.has_a_persons_neighbour(first, first):  # "ask bill"
        return row.after(first) not in ("of", "for", "to") or row.before(first) in ("ask", "tell")
    return word.given and (word.usually_given or not word.ordinary) and row.is_addressed(first)


def _is_full_name(row: Row, first: int, last: int, parts: list[int]) -> bool:
    words = [row.word(index) for index in parts]
    all_ordinary = all(word.ordinary for word in words)
    if row.is_part_of_a_thing(first, last):  # "Anna Smith Consulting Ltd" still names her
        is_place = row.tokens[first].lower in cues.OPENS_A_PLACE
        return words[0].given and words[0].only_personal and not words[1].ordinary and not is_place
    if (
        words[0].given
        and row.polish
        and words[0].ordinary
        and not any(w.only_personal or w.unknown for w in words)
    ):
        native = bool(polish_readings(row.tokens[first].lower).given_names) and not row.shouted
        return words[1].surname and (native or words[0].usually_given or row.capital_tells(first, last))
    if words[0].given:
        likely = words[0].usually_given and words[1].surname
        return not all_ordinary or likely or row.capital_tells(first, last) or all(w.personal for w in words)
    if words[0].surname and last == first + 1 and _precedes_a_given_name(row, first):
        return True
    if (
        not row.polish
        and row.tokens[first].lower in lists().given_names
        and (words[0].personal or not words[0].ordinary)
        and words[1].surname
    ):
        return True  # "Deb Price"
    if (not words[0].personal if row.polish else words[0].ordinary) and leads_a_surname(row, first):
        return True
    if words[0].ordinary and row.opens_sentence(first):
        return False  # the rest gets its own turn
    if words[0].thing and not words[0].personal:
        short = len(row.tokens[first].text) < 4 and row.tokens[first].text.istitle()  # "Hu", but not "HP"
        fits = (
            words[-1].only_personal
            or (short and words[-1].surname)
            or row.has_a_persons_neighbour(first, last)
        )
        return fits and (short or is_rare(row.tokens[first].lower))
    if any(word.only_personal for word in words):
        return True
    texts = [row.tokens[index].text for index in parts]
    if any(map(_CAMEL_CASE.match, texts)) or all(map(_is_abbreviation, texts, words, strict=True)):
        return False
    if not all_ordinary and all(
        w.unknown or w.personal or is_rare(t.lower()) for t, w in zip(texts, words, strict=True)
    ):
        return not row.follows_a_things_word(first) and any(_may_be_named_so(row, index) for index in parts)
    return row.has_a_persons_neighbour(first, last)


def _is_abbreviation(text: str, word: Word) -> bool:
    """In capitals, and short or unknown. The dictionaries have a rare surname for many short words."""
    if not text.isupper() or word.given:
        return False
    return len(text) < (6 if word.unknown else 5) and bare(text) not in lists().surnames


def _precedes_a_given_name(row: Row, index: int) -> bool:
    """As on a form: "Sowa Ewa", "DOE, JOHN". No surname follows, and English puts a comma between."""
    following = index + 1
    gaps = (", ", ",") if not row.polish else (" ", ", ", ",")
    if (
        not row.after(index, gaps)
        or not row.is_capitalised(following)
        or row.tokens[index].lower in cues.ROLES
    ):
        return False
    given, surname = row.word(following), row.word(index)
    ends_there = not row.after(following) or not row.is_capitalised(following + 1)
    plausible = row.tokens[index].lower in lists().surnames or row.tokens[index].text.isupper() or row.polish
    return given.given and not given.ordinary and ends_there and plausible and not surname.thing


def _is_lone_name(row: Row, index: int, expected: bool) -> bool:
    token, word = row.tokens[index], row.word(index)
    if row.is_part_of_a_thing(index, index):
        return False
    cued = row.has_a_persons_neighbour(index, index) or row.is_listed_with_a_name(index, index)
    if (word.ordinary or word.unknown) and row.opens_sentence(index) and header_meaning(token.lower):
        return cued  # a column's header, such as "Marka"
    if token.lower in cues.CALENDAR and not row.polish:
        dated = re.search(r"\d", row.gap(index) + row.gap(index + 1))
        return word.given and not dated and (cued or expected or row.is_addressed(index))
    if word.surname and _precedes_a_given_name(row, index):
        return True
    if token.text.isupper() and (not row.shouted or _is_abbreviation(token.text, word)):
        sure = word.only_personal and not _is_abbreviation(token.text, word)
        cued = cued or (word.unknown and len(token.text) > 5 and row.after(index).endswith("ed"))
        return len(token.text) > 3 and (sure or ((cued or expected) and not word.ordinary and not word.thing))
    if row.follows_a_things_word(index):
        return word.only_personal and not word.village
    if word.only_personal:
        return cued or ((len(token.text) > 2 or word.given) and not _CAMEL_CASE.match(token.text))
    if word.unknown:
        if _CAMEL_CASE.match(token.text):
            return row.has_a_persons_neighbour(index, index)
        shortest = 4 if row.gap(index + 1).startswith(":") else 3  # not the label "Env:"
        return (
            cued
            or row.is_addressed(index)
            or (
                len(token.text) >= shortest
                and row.stands_alone(index, index)
                and _may_be_named_so(row, index)
            )
        )
    if not word.personal:
        return _is_rare_use_as_a_name(row, index, cued)
    if not word.ordinary:  # a place too
        placed = row.before(index) in cues.BEFORE_A_PLACE or row.polish or not row.stands_alone(index, index)
        is_a_city = token.lower in firms_and_towns() and english_frequency(token.text) > cutoffs.TOP_16_000
        placed = placed or is_a_city or _is_famous(token.lower)
        # A town that few have heard of doesn't resign.
        cued = cued or (is_rare(token.lower) and token.lower not in BRANDS and acts(row, index))
        return (
            cued or expected or row.is_addressed(index) or word.usually_given or (word.given and not placed)
        )
    if expected and (word.given or (bare(token.lower) in lists().surnames and not row.after(index))):
        return True
    if word.given and row.is_addressed(index):  # but a word alone may be a heading: "Stan"
        return word.usually_given or len(row.tokens) > 1 or not (row.polish or row.shouted)
    return _is_ordinary_word_a_name(row, index, cued) or _is_rare_use_as_a_name(row, index, cued)


def _may_be_named_so(row: Row, index: int) -> bool:
    """For a word that no dictionary knows, only its letters and a verb after it can tell."""
    spelled_so = name_odds(row.tokens[index].lower) > cutoffs.SPELLED_LIKE_A_THING
    return spelled_so or row.word(index).personal or acts(row, index)


def _is_famous(word: str) -> bool:
    """Somebody is called China or German, but these are too frequent to owe it to them."""
    return english_frequency(word.title()) > cutoffs.TOP_5_500


def _is_rare_use_as_a_name(row: Row, index: int, cued: bool) -> bool:
    """For a word that the dictionaries take for no name: "Joy, please call", "said Annan"."""
    lower = row.tokens[index].lower
    if row.polish or row.shouted or lower in _NEVER_ALONE or lower in lists().places:
        return False
    if lower not in lists().given_names:
        return cued and is_rare(lower) and row.stands_alone(index, index)
    if row.opens_sentence(index):
        return (
            capital_odds(lower) > cutoffs.CAPITALISED_11_PERCENT
            and row.after(index, (", ",)) in cues.ENGLISH_GRAMMAR
        )
    return row.stands_alone(index, index) and (
        cued or (english_frequency(lower) < cutoffs.TOP_2_500 and not _is_famous(lower))
    )


def _is_ordinary_word_a_name(row: Row, index: int, cued: bool) -> bool:
    word, following = row.word(index), row.after(index)
    if row.opens_sentence(index):
        if word.given and not row.polish and following.endswith("ed"):  # "Grant approved it"
            return True
        is_subject = row.after(index, (" ", "'")) in cues.AFTER_A_SUBJECT
        likely = word.given or (
            word.usually_surname and capital_odds(row.tokens[index].lower) > cutoffs.CAPITALISED_43_PERCENT
        )
        listed = bare(row.tokens[index].lower) in lists().surnames or SURNAME_ENDING.search(
            row.tokens[index].lower
        )
        if row.polish and word.surname and listed and acts(row, index):
            return True
        if likely and is_subject:  # "Rose is on leave"
            return True
        is_verb = following in cues.AFTER_A_VERB  # "Mark the date"
        return (word.usually_given and not is_verb and not row.polish) or following in cues.AFTER_A_PERSON
    if row.shouted:
        return word.usually_given and cued
    if row.polish and word.given and row.gap(index) == " " and row.stands_alone(index, index):
        return True  # "z Mają", but not "3 Maja"
    if row.polish and word.village and not (word.given or is_well_known(row, index)):
        return cued  # nearly any noun is some hamlet, and somebody's rare surname
    return cued or (
        not word.thing
        and (word.given or word.usually_surname or row.polish)
        and row.stands_alone(index, index)
    )
