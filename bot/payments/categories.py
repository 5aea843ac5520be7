"""Who may request in which category."""

from bot.engine.core import Tx
from flows.text import Refusal, _, join, plain


def open_to(tx: Tx, person_id: int) -> list[str]:
    categories = tx.config.payment.categories
    return [
        name
        for name, category in categories.items()
        if not category.requesters or person_id in tx.config.groups[category.requesters]
    ]


def require(tx: Tx, person_id: int, name: str) -> None:
    if name in (theirs := open_to(tx, person_id)):
        return
    if category := tx.config.payment.categories.get(name):
        raise Refusal(
            _(
                "Only the group {group} may request #{name}.",
                group=category.requesters or "",
                name=plain(name),
            )
        )
    others = _("Yours are: {names}.", names=join([f"#{one}" for one in theirs], ", ")) if theirs else None
    raise Refusal(join([_("There is no category {name}.", name=f"#{name[:40]}"), others], " "))
