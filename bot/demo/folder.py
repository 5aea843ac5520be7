"""An office for a user's own signoff.toml, as `signoff dev` and the pytest fixture need it."""

import os
from itertools import count
from pathlib import Path

from bot.config import Config, read_env_file
from bot.demo.office import ANNA, BOB, OLA, SAM, Office, Person

# Rules of the business. No other setting is taken, since it could lead to something real.
BORROWED = (
    *("DEFAULT_CURRENCY", "APPROVAL_THRESHOLD", "AUTO_PAY_LIMIT", "TIMEZONE"),
    *("RETRY_LIMIT", "REMIND_AFTER", "APPROVAL_TIMEOUT"),
)
NAMES = ("Bob", "Maya", "Tom", "Eva", "Ida", "Leo", "Nina", "Paul", "Rita", "Ugo", "Vera", "Will", "Zoe")
LEAST_APPROVERS = 3  # a graph's own card may ask for several signatures


def staff_for(config: Config, former: list[Person]) -> list[Person]:
    """Someone for each id in a group, and the roles that no group gives. Nobody leaves or changes name."""
    used = [flow.group for flow in config.flows.values() if flow.group]
    groups: dict[int, list[str]] = {}
    for group in dict.fromkeys([*used, *config.groups]):  # so that the first approver gets the first card
        for member in dict.fromkeys(config.groups[group]):
            groups.setdefault(member, []).append(group)
    people = {person.id: person for person in former}

    def free_id(wanted: int) -> int:
        return next(number for number in count(wanted) if number not in people and number not in groups)

    def hire(person_id: int, role: str) -> None:
        taken = {person.name for person in people.values()}
        name = next((name for name in NAMES if name not in taken), f"Person {len(people) + 1}")
        people.setdefault(person_id, Person(person_id, name, role, role))

    for person in () if former else (ANNA, OLA, SAM):
        person_id = free_id(person.id)
        people[person_id] = person._replace(id=person_id)
    for member, theirs in groups.items():
        hire(member, "requester" if config.requesting_groups.issuperset(theirs) else "approver")
    while sum(person.role == "approver" for person in people.values()) < LEAST_APPROVERS:
        hire(free_id(BOB.id), "approver")
    return [
        person._replace(
            title=", ".join(groups.get(person.id, [SAM.title if person.name == SAM.name else person.role]))
        )
        for person in people.values()
    ]


class FolderOffice(Office):
    config_file: Path | None = None

    def fit(self, config: Config) -> None:
        self.employ(staff_for(config, self.people))

    def settings(self) -> dict[str, object]:
        given = {name.upper(): value for name, value in {**read_env_file(), **os.environ}.items() if value}
        borrowed = {name.lower(): given[name] for name in BORROWED if name in given}
        return super().settings() | borrowed | {"config_file": self.config_file}
