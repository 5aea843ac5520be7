"""The reviewer's card."""

from itertools import batched

from flows.kit import Card, Tool
from flows.pseudonymize.document import Result
from flows.pseudonymize.inventory import Inventory, Thing
from flows.pseudonymize.tokens import hint, kind_of, values
from flows.text import Text, _, block, join, plural

TEXT_LIMIT = 1500
HINTS_SHOWN = 15
GUESSED_KINDS = ("PERSON", "ADDRESS", "LOCATION", "OTHER")  # the others have a checksum or a strict form
SHOW_BUTTONS = 4
COLUMN_BUTTONS = 8
PICTURE_BUTTONS = 2


def fits_a_card(result: Result) -> bool:
    return len(result.text.encode("utf-16-le")) <= 2 * TEXT_LIMIT


def offers(result: Result, columns: dict[str, int]) -> list[Thing]:
    """Chosen once. Were the buttons to move up after a tap, a double tap would land on the next one."""
    guessed = [token for token in result.mapping if kind_of(token) in GUESSED_KINDS]
    return [
        *(Thing("column", header) for header in [*columns][:COLUMN_BUTTONS]),
        *(Thing("word", word) for word in result.doubtful),
        *(
            Thing("token", token)
            for token in [*guessed[:SHOW_BUTTONS], *[*result.pictures][:PICTURE_BUTTONS]]
        ),
    ]


def card(thread_id: str, result: Result, inventory: Inventory, attachments: list[dict[str, str]]) -> Card:
    tokens = [*values(result.mapping)]
    counts = join([f"{kind} {count}" for kind, count in result.counts.items()], ", ") if tokens else None
    hints = [f"{token} {hint(result.mapping[token])}" for token in tokens[:HINTS_SHOWN]]
    more = _("and {count} more", count=len(tokens) - HINTS_SHOWN) if len(tokens) > HINTS_SHOWN else None
    how = _("To hide something, reply with it.")
    if tokens:
        example = f"hide Orlen, show {tokens[0][1:-1]}"
        how = join([how, _("Several corrections go in one reply: {example}", example=example)], " ")
    tools: list[Tool] = [
        {"label": _offer(thing, inventory), "action": f"fix:{thread_id}:{place}"}
        for place, thing in enumerate(inventory.offers)
    ]
    # Last, where the Apply button of its list was, which makes a double tap on that harmless.
    everything: Tool = {"label": _("🔎 All finds"), "action": f"finds:{thread_id}"}
    rows = [[*row] for row in batched(tools, 2, strict=False)]
    return {
        "title": plural("Review: {count} value hidden", "Review: {count} values hidden", len(tokens)),
        "warnings": result.notes,
        "details": join([counts, _contents(result), block("\n".join(hints)) if hints else None, more, how]),
        "attachments": attachments,
        "private": True,
        "tools": [*rows, [everything]] if any(inventory.things()) else rows,
    }


def _contents(result: Result) -> Text:
    if result.page_count > len(result.previews):
        return _(
            "The first {shown} of {count} pages are above, with the finds in yellow. The file has them all.",
            shown=len(result.previews),
            count=result.page_count,
        )
    if result.page_count:
        return _("The pages are above, with the finds in yellow.")
    return block(result.text) if fits_a_card(result) else _("The whole text is in the file above.")


def _offer(thing: Thing, inventory: Inventory) -> Text:
    name, is_hidden = inventory.name(thing), inventory.is_hidden(thing)
    if thing.sort == "token":
        return _("👁 Show {token}", token=name) if is_hidden else _("✓ {name} is shown", name=name)
    return _("✓ {name} is hidden", name=name) if is_hidden else _("🙈 Hide {word}", word=name)
