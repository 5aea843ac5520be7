"""Who may do what, as of one transaction."""

from functools import cached_property

from sqlalchemy import or_, select

from bot.config import Config
from bot.languages import reader, supported
from bot.settings import Settings
from bot.store.shapes import Right, Role
from bot.store.tables import Person, people
from bot.store.transaction import Transaction
from flows.text import Part, Reader, Refusal, Text, _, plain

ROLES: dict[Role, Text] = {
    "requester": _("requester"),
    "approver": _("approver"),
    "accountant": _("accountant"),
    "admin": _("admin"),
}
# The roles that have each right, and what the others are told.
RIGHTS: dict[Right, tuple[set[Role], Text]] = {
    "anyone": ({*ROLES}, _("That is for the staff only.")),
    "requester": (
        {"requester", "approver", "admin"},
        _("An accountant requests and decides nothing. {help} shows what you can do.", help=plain("/help")),
    ),
    "approver": ({"approver"}, _("That is for approvers only.")),
    "delegator": ({"approver", "admin"}, _("That is for approvers and admins only.")),
    "accountant": ({"accountant", "admin"}, _("That is for accountants and admins only.")),
    "admin": ({"admin"}, _("That is for admins only.")),
}

# Most transactions need nothing about the many plain requesters.
_STANDING = select(people).where(
    or_(people.c.revoked, people.c.unreachable, people.c.delegate_id.is_not(None), people.c.privileged)
)


def unknown_person(person_id: int) -> Text:
    return _("I don't know you yet. Your Telegram id is {id}: ask an admin for an invitation.", id=person_id)


class Directory:
    def __init__(self, tx: Transaction, settings: Settings, config: Config) -> None:
        self._tx = tx
        self._settings = settings
        self._groups, self._requesting = config.groups, config.requesting_groups
        self._rows: dict[int, Person] = {}

    def row(self, person_id: int) -> Person:
        if person_id not in self._rows:
            self._rows[person_id] = self._tx.get(people, id=person_id) or Person(person_id)
        return self._rows[person_id]

    @cached_property
    def _standing(self) -> list[Person]:
        return self._tx.select(people, _STANDING)

    def _configured(self, role: Role) -> set[int]:
        ids = set(getattr(self._settings, f"{role}_ids"))
        role_of = {group: "requester" if group in self._requesting else "approver" for group in self._groups}
        return ids.union(*(members for group, members in self._groups.items() if role_of[group] == role))

    def is_configured(self, person_id: int) -> bool:
        """Whether the settings or signoff.toml name this person, revoked or not."""
        return any(person_id in self._configured(role) for role in ROLES)

    def _holders(self, role: Role) -> set[int]:
        invited = {row.id for row in self._standing if role in row.invited_as}
        return invited | (self._configured(role) - {row.id for row in self._standing if row.revoked})

    @cached_property
    def approvers(self) -> set[int]:
        return self._holders("approver")

    @cached_property
    def admins(self) -> set[int]:
        return self._holders("admin")

    @cached_property
    def unreachable(self) -> set[int]:
        return {row.id for row in self._standing if row.unreachable}

    @cached_property
    def delegates(self) -> dict[int, int]:
        """Who stands in for whom right now: {absent approver: delegate}."""
        return {
            row.id: row.delegate_id
            for row in self._standing
            if row.delegate_id and not row.delegate_from and (row.delegate_until or 0) > self._tx.now
        }

    def roles(self, person_id: int) -> set[Role]:
        """Empty for a stranger. An approver and an admin are requesters too."""
        row = self.row(person_id)
        roles = {role for role in ROLES if not row.revoked and person_id in self._configured(role)}
        roles.update(row.invited_as)
        return roles | {"requester"} if roles & RIGHTS["requester"][0] else roles

    def rights(self, person_id: int) -> set[Right]:
        roles = self.roles(person_id)
        return {right for right, (holders, _refusal) in RIGHTS.items() if roles & holders}

    def require(self, person_id: int, right: Right) -> None:
        if right not in (rights := self.rights(person_id)):
            raise Refusal(RIGHTS[right][1] if rights else unknown_person(person_id))

    def everyone(self) -> list[int]:
        self._rows.update((row.id, row) for row in self._tx.find(people))
        known = set(self._rows).union(*map(self._configured, ROLES))
        return sorted(person_id for person_id in known if self.roles(person_id))

    def members(self, group: str | None, fallback: list[int] | None = None) -> set[int]:
        if group is None:
            return self.approvers
        return self.approvers.intersection(self._groups.get(group, fallback or ()))

    def groups_of(self, person_id: int) -> list[str]:
        return [group for group in self._groups if person_id in self.members(group)]

    def language(self, person_id: int) -> str:
        row = self.row(person_id)
        return supported(row.language or row.client_language)

    def reader(self, person_id: int) -> Reader:
        """For the files that are made for one person."""
        return reader(self.language(person_id), self._settings.timezone)

    def name(self, person_id: int) -> Part:
        return self.row(person_id).name or _("user {id}", id=person_id)

    def name_and_id(self, person_id: int) -> Text:
        """Anyone can take any name in Telegram, so records give the id too."""
        if name := self.row(person_id).name:
            return _("{name} ({id})", name=name, id=person_id)
        return _("user {id}", id=person_id)
