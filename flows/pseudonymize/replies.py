"""Reads a reviewer's reply as corrections, and says which of them can be made."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from flows.pseudonymize.inventory import Inventory, Thing
from flows.pseudonymize.tokens import MASK, hint
from flows.text import Text, _, join

_VERBS = r"(?:please |proszę )?(?:hide|ukryj|(?P<show>show|un-?hide|pokaż|odkryj))\b:?"
VERB = re.compile(rf"(?i)\s*{_VERBS}")
NEXT_VERB = re.compile(rf"(?i)(?:[,;.]|\s(?:and|but|i|a|oraz))\s+(?={_VERBS})")
TYPED_TOKEN = re.compile(r"\[?\b([^\W\d]\w*_[0-9]+)\b\]?")
CONJUNCTION = re.compile(r"(?:^|\s)(?:and|i|oraz)(?:\s|$)")
COMMA = re.compile(r";|(?<!\d),|,(?!\d)")  # not the one in 7100,50
COLUMN = re.compile(r"(?i)(?:the )?(?:columns?|kolumn[aęy]) (.+)|(?:the )?(.+) column")
EVERY = re.compile(r"(?i)(?:every|all|każd[aąey]|wszystkie) (.+)")
SHORT = re.compile(r"\d{1,3}[a-z]?|\w{1,2}", re.IGNORECASE)  # a flat's number, or an initial
QUOTES = "\"'“”„"
MAX_PARTS = 60  # each takes a search through the text, while everyone waits
QUOTE_LIMIT = 40


@dataclass
class Reply:
    hide: list[Thing] = field(default_factory=list)
    show: list[Thing] = field(default_factory=list)
    refused: list[tuple[str, Text]] = field(default_factory=list)  # the words, and why


def report(reply: Reply, inventory: Inventory) -> Text:
    """It stays in the chat, so it only hints at what is hidden."""

    def names(things: list[Thing]) -> Text:
        return join((hint(one.key) if one.sort == "word" else inventory.name(one) for one in things), ", ")

    return join(
        [
            _("Hidden: {things}", things=names(reply.hide)) if reply.hide else None,
            _("Shown: {things}", things=names(reply.show)) if reply.show else None,
            *(
                _("Not applied: {words}. {why}", words=words[:QUOTE_LIMIT], why=why)
                for words, why in reply.refused
            ),
        ]
    )


def read(words: str, inventory: Inventory) -> Reply | None:
    """None for a comment: words that neither give an order nor merely quote the document."""
    if len(re.findall(r"[,;\n]", words)) >= MAX_PARTS:
        too_many = _("Send at most {limit} corrections at a time.", limit=MAX_PARTS)
        return Reply(refused=[(words, too_many)]) if VERB.match(words) else None
    reader = _Reader(inventory)
    is_order, heading = False, None
    for line in filter(str.strip, words.splitlines()):
        is_quote = reader.occurrences(line)
        for clause in [line] if is_quote else NEXT_VERB.sub("\n", line).split("\n"):
            verb = None if is_quote else VERB.match(clause)
            rest = clause[verb.end() :] if verb else clause
            if verb and not rest.strip():  # "hide:" above a list
                heading = verb
            elif verb and verb["show"] and not (TYPED_TOKEN.search(rest) or reader.knows(rest)):
                reader.reply.refused.append((rest.strip(), _("Name it by its token.")))
                continue  # "show me the original" is a comment
            is_order |= bool(verb)
            if "?" in rest and TYPED_TOKEN.search(rest) and not verb:
                return None
            order = verb or heading
            reader.take(rest, order and ("show" if order["show"] else "hide"))
    reply = reader.reply
    # Told both ways, it stays hidden.
    both = _("You asked both to show it and to hide it.")
    reply.refused += [(thing.key, both) for thing in reply.show if thing in reader.to_stay_hidden]
    reply.show = [thing for thing in dict.fromkeys(reply.show) if thing not in reader.to_stay_hidden]
    reply.hide = [*dict.fromkeys(reply.hide)]
    is_correction = is_order or not reader.has_prose
    return reply if is_correction and reader.named_something else None


class _Reader:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._text = " ".join(inventory.text.lower().split())
        self._counts: dict[str, int] = {}
        self.reply = Reply()
        self.to_stay_hidden: set[Thing] = set()
        self.has_prose = self.named_something = False

    def occurrences(self, phrase: str) -> int:
        """0, 1, or 2 for more."""
        if (phrase := " ".join(phrase.lower().split())) not in self._counts:
            # A pattern that starts with plain letters is searched far faster.
            whole = rf"{re.escape(phrase)}(?<![a-z0-9À-ɏ].{{{len(phrase)}}})(?![a-z0-9À-ɏ])"
            found = re.finditer(whole, self._text) if phrase and phrase in self._text else iter(())
            self._counts[phrase] = len([*islice(filter(self._is_outside_tokens, found), 2)])
        return self._counts[phrase]

    def _is_outside_tokens(self, match: re.Match[str]) -> bool:
        start = self._text.rfind("[", max(match.start() - QUOTE_LIMIT, 0), match.start())
        token = TYPED_TOKEN.match(self._text, start) if start >= 0 else None
        return not (token and token.end() >= match.end() and self._token(token))

    def knows(self, words: str) -> bool:
        return bool(COLUMN.fullmatch(words.strip()) or self.occurrences(words.strip(" .")))

    def take(self, words: str, order: str | None) -> None:
        for part in filter(str.strip, self._parts(words.strip())):
            self.named_something |= bool(order)
            tokens = [match for match in TYPED_TOKEN.finditer(part) if self._token(match)]
            if tokens:
                self._take_tokens(part, tokens, order)
            elif column := self._column(part):
                self._set(column, hidden=order != "show")
            elif order == "show":
                self._refuse(part, _("It is no token or column of this document."))
            else:
                self._hide(part)

    def _parts(self, words: str) -> Iterator[str]:
        """The longest quotations that the words make up."""
        bare = words.rstrip(".!").strip(QUOTES)
        has_token = any(map(self._token, TYPED_TOKEN.finditer(words)))
        if not has_token and (whole := next(filter(self.occurrences, [words.strip(QUOTES), bare]), None)):
            yield whole
        elif self._column(bare):
            yield bare
        elif len(pieces := COMMA.split(words)) > 1 or len(pieces := CONJUNCTION.split(words)) > 1:
            for piece in pieces:
                yield from self._parts(piece.strip())
        else:
            yield bare

    def _token(self, match: re.Match[str]) -> Thing | None:
        token = f"[{match[1].upper()}]"
        return Thing("token", token) if self._inventory.has(token) else None

    def _column(self, words: str) -> Thing | None:
        if not (named := COLUMN.fullmatch(words)):
            return None
        name, inventory = (named[1] or named[2]).strip(QUOTES).casefold(), self._inventory
        fitting = (
            key for key in inventory.columns if name in (inventory.header(key).casefold(), key.casefold())
        )
        return next((Thing("column", key) for key in fitting), None)

    def _take_tokens(self, part: str, tokens: list[re.Match[str]], order: str | None) -> None:
        between = TYPED_TOKEN.sub(lambda match: "\n" if self._token(match) else match[0], part).split("\n")
        pieces = [piece.strip(" /-:") for piece in between if re.search(r"\w", piece) and MASK not in piece]
        if not pieces:
            for thing in filter(None, map(self._token, tokens)):
                self._set(thing, hidden=order == "hide")
        elif order == "show":
            self._refuse(part, _("Name only the token."))
        elif any(map(SHORT.fullmatch, pieces)):
            self._hide_beside_token(part)
        else:  # "[PERSON_1] Lis" points at the rest of a name, and must not uncover its start
            for piece in pieces:
                self._hide(piece)

    def _hide_beside_token(self, part: str) -> None:
        """As one value with it, which hides it in that place alone."""
        issued = self._inventory.issued
        spelled = TYPED_TOKEN.sub(lambda match: f"[{match[1].upper()}]", part)
        if self.occurrences(spelled):
            self.named_something = True
            whole = TYPED_TOKEN.sub(lambda match: issued.get(match[0], match[0]), spelled)
            self.reply.hide.append(Thing("word", whole))
        else:
            self._refuse(part, _("I can't find that in the document."))

    def _hide(self, phrase: str) -> None:
        every = None if self.occurrences(phrase) else EVERY.fullmatch(phrase)
        if not (count := self.occurrences(phrase := every[1] if every else phrase)):
            return self._refuse(phrase, _("I can't find that in the document."))
        self.named_something = True
        if count > 1 and SHORT.fullmatch(phrase) and not every:
            how = _(
                "It stands in several places. Quote it with the word or token before it, or send: {all}",
                all=f"hide every {phrase}",
            )
            return self.reply.refused.append((phrase, how))
        return self.reply.hide.append(Thing("word", phrase))

    def _set(self, thing: Thing, *, hidden: bool) -> None:
        self.named_something = True
        if hidden:
            self.to_stay_hidden.add(thing)
        if self._inventory.is_hidden(thing) != hidden:
            (self.reply.hide if hidden else self.reply.show).append(thing)
        else:
            why = _("It is already hidden.") if hidden else _("It is already shown.")
            self.reply.refused.append((thing.key, why))

    def _refuse(self, words: str, why: Text) -> None:
        self.has_prose = True
        self.reply.refused.append((words, why))
