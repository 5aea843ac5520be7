"""Which words in a row might together make one name."""

from flows.pseudonymize.detect import cues, cutoffs
from flows.pseudonymize.detect.english import capital_odds, is_rare
from flows.pseudonymize.detect.folding import bare
from flows.pseudonymize.detect.labels import header_meaning
from flows.pseudonymize.detect.lexicon import RARE, english_frequency, lists, polish_readings
from flows.pseudonymize.detect.row import Row
from flows.pseudonymize.detect.words import is_name_in_lower_case

_LOWER_CASE_CUES = cues.HONORIFICS | cues.GREETINGS | {"is", "się", "sie", "imię", "imie", "nazwisko", "name"}
_NEVER_A_PART = cues.GRAMMAR | cues.HONORIFICS
_MOST_PARTS = 5


def candidates(row: Row) -> list[int]:
    """A quick first sieve, which most words of prose don't pass."""
    if row.careless:
        return list(range(len(row.tokens)))
    given = lists().given_names
    return [
        index
        for index, token in enumerate(row.tokens)
        if token.text != token.lower
        or token.lower in given
        or token.lower in cues.OPENING_PARTICLES
        or row.tokens[index - 1].lower in _LOWER_CASE_CUES
        or (not row.polish and is_name_in_lower_case(token.lower, False, False))
    ]


def can_open(row: Row, index: int) -> bool:
    token = row.tokens[index]
    if token.lower in cues.OPENING_PARTICLES:
        return bool(row.after(index)) and (row.is_capitalised(index + 1) or row.word(index + 1).only_personal)
    if not token.text[0].isupper():
        if is_name_in_lower_case(token.lower, row.polish, row.careless):
            return True
        cued = index > 0 and row.tokens[index - 1].lower in _LOWER_CASE_CUES
        cued = cued or (token.lower in lists().given_names and row.word(index).usually_given)
        cued = cued or _leads_a_lower_case_name(row, index)
        return cued and len(token.text) > 2 and token.lower not in _NEVER_A_PART
    if row.is_initial(index):
        return row.gap(index) != "."  # not the end of "U.S."
    if len(token.text) < 2 or token.lower in cues.HONORIFICS:
        return False
    if token.lower in cues.ROLES and row.after(index) and row.is_capitalised(index + 1):
        return False
    word = row.word(index)
    return word.personal or not word.ordinary or row.is_announced(index) or leads_a_surname(row, index)


def _leads_a_lower_case_name(row: Row, index: int) -> bool:
    """Whether a word that nobody knows stands before a name, as in "fahim ahmad"."""
    if not row.careless or row.polish or not is_name_in_lower_case(row.after(index), False, True):
        return False
    return row.word(index).unknown and row.word(index + 1).personal


def leads_a_surname(row: Row, index: int) -> bool:
    """Whether an ordinary word serves as a given name, as in "with Spike Milligan"."""
    lower = row.tokens[index].lower
    if not row.after(index) or not row.is_capitalised(index + 1) or lower in _NEVER_A_PART:
        return False
    surname = row.word(index + 1)
    if row.polish:
        fits = (surname.only_personal or surname.unknown) and not (
            surname.given and row.opens_sentence(index)
        )
        return fits and lower in lists().given_names
    if not surname.only_personal or surname.given:
        return False
    if row.opens_sentence(index) and not row.shouted:  # "Chip Schneider", but not "Reminded Schneider"
        is_cue = lower in cues.BEFORE_A_PERSON or lower in cues.GREETINGS or header_meaning(lower)
        uncommon = (
            english_frequency(lower) < cutoffs.TOP_3_700
            and capital_odds(lower) > cutoffs.CAPITALISED_12_PERCENT
        )
        return uncommon and not is_cue and not lower.endswith(("ed", "ing", "ly", "s"))
    return row.capital_tells(index, index + 1)


def last_part(row: Row, first: int) -> int:
    last = first
    while last - first < _MOST_PARTS and last + 1 < len(row.tokens):
        following = last + 1
        while (
            following < last + 3
            and row.after(following - 1) in cues.PARTICLES
            and row.after(following, (" ", "-"))
        ):
            following += 1
        if row.polish and _is_regnal_number(row, last + 1):
            following = last + 2
        linked = following > last + 1 and row.is_capitalised(following)
        if linked and (row.word(following).personal or not row.word(following).thing):
            last = following
        elif _continues(row, last):
            last += 1
        else:
            break
    return last


def _is_regnal_number(row: Row, index: int) -> bool:
    """As in "Zygmunt I Stary"."""
    if row.tokens[index].text.strip("IVX") or row.shouted:
        return False
    return bool(row.after(index - 1) and row.after(index)) and row.word(index - 1).given


def _continues(row: Row, last: int) -> bool:
    """Whether the next word belongs to the same name."""
    index = last + 1
    token = row.tokens[index]
    after_an_initial = row.is_initial(last) or (len(row.tokens[last].text) == 1 and "." in row.gap(index))
    if row.gap(index) not in ((". ", ".") if after_an_initial else (" ", "-", "  ", "   ")):
        return False
    if row.is_initial(index):
        return True
    if len(token.text) == 1:
        return _is_bare_initial(row, index)
    if not row.is_capitalised(index):
        return _continues_in_lower_case(row, last)
    word, previous = row.word(index), row.word(last)
    if token.lower in _NEVER_A_PART:
        return False
    if (token.lower in cues.THING_WORDS or token.lower in cues.CALENDAR) and not (
        previous.given and word.personal
    ):
        return False
    if token.text.isupper() and not row.tokens[last].text.isupper() and not word.personal:
        return previous.given and word.unknown and len(token.text) > 4
    if word.unknown or word.personal or row.tokens[last].lower in cues.OPENING_PARTICLES:
        return True
    if not row.polish and (previous.unknown or previous.only_personal) and is_rare(token.lower):
        return not token.text.isupper()
    ends_there = not (row.after(index) and row.is_capitalised(index + 1))
    third = row.before(last) and row.is_capitalised(last - 1)
    if (
        not row.polish
        and previous.personal
        and (third or not previous.ordinary)
        and token.lower in lists().surnames
        and ends_there
    ):
        return not token.text.isupper()  # "Mei Lin Tan"
    if len(row.tokens[last].text) == 1 and row.before(last) and row.word(last - 1).given:  # "Brad L Key"
        return ends_there
    # After a given name, nearly any capitalised word is a surname.
    sure = previous.given and (previous.usually_given or not previous.ordinary) and not token.text.isupper()
    in_a_phrase = row.after(index) and row.is_capitalised(index + 1) and row.word(index + 1).ordinary
    return sure and not in_a_phrase


def _is_bare_initial(row: Row, index: int) -> bool:
    """One without its full stop. "I" and "a" are words, and so are more letters in Polish."""
    previous = row.word(index - 1)
    if row.tokens[index].text in "BCDEFGHJKLMNPRSTW" and previous.given and not previous.ordinary:  # "Jim B"
        return row.tokens[index - 1].text.istitle() and not row.gap(index + 1)[:1].isdigit()
    if (
        (previous.ordinary and not previous.given)
        or not row.after(index, (" ", ". "))
        or (row.tokens[index].text in "Iaiowzu" and (row.polish or row.gap(index + 1) != ". "))
    ):
        return False
    surname = row.word(index + 1)
    return row.is_capitalised(index) == row.is_capitalised(index + 1) and (
        surname.personal or surname.unknown
    )


def _may_be_a_surname(word: str) -> bool:
    """An uncommon word that is often capitalised: "tweed", but not "texted"."""
    return (
        english_frequency(word) < cutoffs.TOP_22_000
        and capital_odds(word) > cutoffs.CAPITALISED_27_PERCENT
        and english_frequency(word.title()) > RARE
    )


def _continues_in_lower_case(row: Row, last: int) -> bool:
    token, previous = row.tokens[last + 1], row.word(last)
    if row.gap(last + 1) == "-" and row.before(last) and row.is_capitalised(last - 1):  # "Kim Jong-un"
        return len(row.tokens[last].text) < 5 and len(token.text) < 5
    if row.gap(last + 1) == "-" and row.is_capitalised(last) and row.word(last + 1).unknown:  # "Ala-aho"
        return True
    if token.lower in _NEVER_A_PART or len(token.text) < 3:
        return False
    leads = (
        previous.given or len(row.tokens[last].text) == 1 or row.tokens[last].lower in cues.OPENING_PARTICLES
    )
    if not (leads or row.is_announced(last)):
        return False
    word = row.word(last + 1)
    if row.is_capitalised(last):
        return previous.given and word.only_personal and word.surname
    polish_surname = (
        row.polish
        and word.surname
        and (
            token.lower.endswith(("ski", "ska", "cki", "cka"))
            or (
                not word.thing
                and not lists().surnames.isdisjoint(map(bare, polish_readings(token.lower).surnames))
            )
        )
    )
    # "hank green?" ends there, and "did hank green the lawn" doesn't.
    ends_clause = (
        word.surname and not row.polish and row.after(last + 1) in ("", "is", "was", "and", "has", "s")
    )
    return (
        word.only_personal
        or (ends_clause and previous.only_personal and token.lower in lists().surnames)
        or word.unknown
        or (previous.given and not previous.ordinary and not row.polish and _may_be_a_surname(token.lower))
        or polish_surname
        or (word.usually_surname and not token.lower.endswith("s"))
    )
