"""Who else a payee may be: someone on file under another name or currency, or one of the staff."""

from collections import defaultdict
from functools import cached_property
from itertools import chain, islice

from sqlalchemy import select

from bot.payments.tables import payees
from bot.store.tables import people
from bot.store.transaction import Transaction
from flows.payment.ledger import Payee
from flows.payment.names import Lookalikes, company_key, loose_key, may_be_person
from flows.payment.payment import Payment, typed_payee

COMPARED = 20  # of the payees that resemble one name


class Register:
    """Reads the register once, and only if it is asked."""

    def __init__(self, tx: Transaction, category: str | None = None) -> None:
        self._tx, self._category = tx, category

    @cached_property
    def _all(self) -> list[Payee]:
        return [one for one in self._tx.find(payees, current=True) if one.category in (None, self._category)]

    @cached_property
    def _by_name(self) -> Lookalikes[Payee]:
        return Lookalikes((payee.name, payee) for payee in self._all)

    @cached_property
    def _by_tax_id(self) -> dict[str, list[Payee]]:
        found = defaultdict(list)
        for payee in self._all:
            if tax_id := payee.details.get("tax_id"):
                found[tax_id].append(payee)
        return found

    def resembling(self, name: str, tax_id: str | None = None) -> list[Payee]:
        """Those with its tax id first, then those with its very name, and then the others, closest first."""
        taxed_alike = self._by_tax_id.get(tax_id or "", [])[:COMPARED]
        by_name = sorted(
            islice(self._by_name.of(name), COMPARED),
            key=lambda one: company_key(one.name) != company_key(name),
        )
        return [*{payee.payee_hash: payee for payee in chain(taxed_alike, by_name)}.values()]

    def closest(self, payment: Payment) -> Payee | None:
        """Of the closest name's accounts, the one that is being paid, or else that for its currency."""
        if not (found := self.resembling(typed_payee(payment), payment.get("tax_id"))):
            return None
        own = (payee for payee in found if company_key(payee.name) == company_key(found[0].name))
        return max(
            own, key=lambda one: (one.account == payment["account"], one.currency == payment["currency"])
        )


class Staff:
    """Everyone who has or had a role, by their name in Telegram."""

    def __init__(self, tx: Transaction) -> None:
        self._tx = tx

    @cached_property
    def _by_word(self) -> defaultdict[str, list[str]]:
        found = defaultdict(list)
        for name in self._tx.execute(select(people.c.name).where(people.c.name.is_not(None))).scalars():
            for word in name.split():
                found[loose_key(word)].append(name)
        return found

    def paid_as(self, payee: str) -> str | None:
        namesakes = (name for word in payee.split() for name in self._by_word.get(loose_key(word), ()))
        return next((name for name in namesakes if may_be_person(payee, name)), None)
