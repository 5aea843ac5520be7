"""Lets the installed models add names that the rules missed, and overrule the rules' mere guesses."""

import re
from collections.abc import Iterator

from flows.pseudonymize.detect import cues, models
from flows.pseudonymize.detect.labels import header_meaning
from flows.pseudonymize.detect.stretches import Stretch
from flows.pseudonymize.detect.words import WORD, look_up
from flows.pseudonymize.spans import Span

Reading = tuple[Stretch, list[Span]]  # a stretch and the names in it

_LIKELY, _POSSIBLE = 0.5, 0.02  # BERT's chance that a word is a person's
_NO_NAME = cues.GRAMMAR | cues.HONORIFICS | cues.GREETINGS | cues.CLOSINGS | cues.OFFICE_WORDS | {"św"}


def correct(readings: list[Reading]) -> None:
    """Changes each reading's names in place."""
    for polish in (False, True):
        if any(stretch.polish == polish for stretch, _ in readings):
            _correct(readings, polish)


def _correct(readings: list[Reading], polish: bool) -> None:
    spacy = models.spacy_model(models.POLISH if polish else models.ENGLISH)
    bert = None if polish else models.bert()
    if not (spacy or bert):
        return
    # The models are slow, so they read only where there is something to decide.
    chosen = [
        (stretch, names)
        for stretch, names in readings
        if stretch.polish == polish and _may_hold_a_name(stretch)
    ]
    texts = [stretch.text for stretch, _ in chosen]
    documents = spacy.pipe(texts, batch_size=64) if spacy else None
    chances = bert.chances(texts) if bert else None
    for stretch, names in chosen:
        entities = next(documents).ents if documents else ()
        by_spacy = [
            Span(e.start_char, e.end_char, "PERSON") for e in entities if e.label_ in ("PERSON", "persName")
        ]
        if chances is None:
            names += (part for span in by_spacy for part in _name_words(stretch, span))
            continue
        words = next(chances)
        likely = [Span(start, end, "PERSON") for start, end, chance in words if chance > _LIKELY]
        possible = [Span(start, end, "PERSON") for start, end, chance in words if chance > _POSSIBLE]
        kept = [span for span in names if not _is_guess(stretch, span) or _meets(span, possible + by_spacy)]
        added = [span for span in likely if not _is_ordinary(stretch, span) or _meets(span, by_spacy)]
        added += [
            span
            for span in by_spacy
            if _meets(span, kept if _is_ordinary(stretch, span) else possible + kept)
        ]
        names[:] = kept + [part for span in added for part in _name_words(stretch, span)]


def _may_hold_a_name(stretch: Stretch) -> bool:
    for position, word in enumerate(WORD.findall(stretch.text)):
        if len(word) > 1 and word.lower() not in _NO_NAME:
            facts = look_up(word.lower(), stretch.polish)
            if (
                facts.only_personal
                or facts.unknown
                or (word[0].isupper() and (position or facts.personal or facts.thing))
            ):
                return True
    return False


def _name_words(stretch: Stretch, span: Span) -> Iterator[Span]:
    """The words of a model's find, without the titles, possessives and signs that it tends to take along."""
    words = [
        word for word in WORD.finditer(stretch.text, span.start, span.end) if word[0].lower() not in _NO_NAME
    ]
    if len(words) == 1 and _is_label_or_verb(stretch, words[0]):
        return
    for word in words:
        facts = look_up(word[0].lower(), stretch.polish)
        if word[0].islower() and (
            len(word[0]) == 1
            or (facts.ordinary and not facts.personal)
            or (stretch.polish and len(words) == 1)
        ):
            continue
        is_initial = len(word[0]) == 1 and stretch.text.startswith(".", word.end())
        yield Span(word.start(), word.end() + is_initial, "PERSON")


def _is_label_or_verb(stretch: Stretch, word: re.Match[str]) -> bool:
    """With little around them, the models take "DW", "Kwota:" and "Hope this helps" for people."""
    facts = look_up(word[0].lower(), stretch.polish)
    before, after = stretch.text[: word.start()].strip(), stretch.text[word.end() :]
    if word[0].isupper() and 1 < len(word[0]) < 5 and not facts.given:
        return True
    if not facts.ordinary or before[-1:] not in ".!?":
        return False
    following = WORD.findall(after[:12].lower())[:1]
    is_verb = not stretch.polish and not cues.AFTER_A_VERB.isdisjoint(following)
    return is_verb or not following or after.startswith(":") or bool(header_meaning(word[0]))


def _is_ordinary(stretch: Stretch, span: Span) -> bool:
    """One model alone takes "Shrimp" for a person."""
    words = [
        look_up(word, stretch.polish) for word in WORD.findall(stretch.text[span.start : span.end].lower())
    ]
    return all(word.ordinary and not word.personal for word in words)


def _is_guess(stretch: Stretch, span: Span) -> bool:
    """A capitalised word or two that no dictionary knows as a name."""
    text = stretch.text[span.start : span.end]
    words = [look_up(word, stretch.polish) for word in WORD.findall(text.lower())]
    announced = WORD.findall(stretch.text[max(0, span.start - 12) : span.start].lower())[-1:]
    if (
        not text.istitle()
        or stretch.text[span.start - 1 : span.start] == "@"
        or cues.HONORIFICS.intersection(announced)
    ):
        return False
    return bool(words) and not any(word.given or word.only_personal for word in words)


def _meets(span: Span, others: list[Span]) -> bool:
    return any(other.start < span.end and span.start < other.end for other in others)
