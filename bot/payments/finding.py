"""Looks payments up by keyed hashes, so that a search decrypts only what it shows."""

from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from itertools import islice
from typing import NamedTuple

from sqlalchemy import ColumnElement, and_, exists, func, or_, select

from bot.engine import access
from bot.engine.core import Tx
from bot.payments import hashes, register
from bot.payments.tables import FATE, payees, payments, terms
from bot.store.tables import audit, questions, threads
from flows.payment import amounts, search
from flows.payment.accounts import iban_or_none
from flows.payment.currencies import DECIMALS, currencies_named
from flows.payment.ledger import Payee
from flows.payment.names import company_key, loose_key
from flows.payment.payment import Payment

MAX_WORDS = 6  # of a text whose words are also looked for one by one
MAX_NAMES = 200  # on file, that a part of a name stands for


class Found(NamedTuple):
    reference: str
    fate: str
    payment: Payment
    requested_at: float


class Company(NamedTuple):
    filings: list[Payee]  # newest first, those that were replaced or taken back included
    latest: list[Found]
    paid: list[tuple[str, int, Decimal]]  # for each currency, how many payments and their sum


def company(tx: Tx, key: str, limit: int) -> Company:
    """`key` is the `company_key` of a payee on file."""
    filings = [row for row in tx.find(payees) if company_key(row.name) == key]
    theirs = payments.c.payee_hash.in_([hashes.payee(tx.vault, filings[0].name, code) for code in DECIMALS])
    sums = select(payments.c.currency, func.count(), func.sum(payments.c.amount_minor))
    sums = sums.where(theirs, payments.c.state == "paid").group_by(payments.c.currency)
    paid = [
        (code, count, Decimal(amounts.from_minor(int(minor), code))) for code, count, minor in tx.rows(sums)
    ]
    return Company(sorted(filings, key=lambda row: -row.since), _latest(tx, theirs, limit), sorted(paid))


def find(tx: Tx, text: str, person_id: int, skip: int, limit: int) -> list[Found]:
    """Those that fit the whole text, or else each of its words. Newest first."""
    on_file, words = register.on_file(tx), text.split()
    wanted = _fits(tx, text, on_file)
    if 1 < len(words) <= MAX_WORDS:
        wanted = or_(wanted, and_(*(_fits(tx, word, on_file) for word in words)))
    if "accountant" in tx.people.rights(person_id):
        return _latest(tx, wanted, limit, skip)
    page = [*islice(_visible(tx, wanted, person_id), skip, skip + limit)]
    return _latest(tx, payments.c.reference.in_(page), limit)


def _latest(tx: Tx, which: ColumnElement[bool], limit: int, skip: int = 0) -> list[Found]:
    shown = select(payments.c.reference, FATE, payments.c.payment, threads.c.created_at)
    shown = shown.where(which, threads.c.id == payments.c.thread_id)
    return [
        *map(
            Found._make,
            tx.rows(shown.order_by(threads.c.number.desc(), payments.c.row).limit(limit).offset(skip)),
        )
    ]


def _visible(tx: Tx, wanted: ColumnElement[bool], person_id: int) -> Iterator[str]:
    @cache
    def sees(thread_id: str) -> bool:
        return access.sees(tx, tx.one(threads, id=thread_id), person_id)

    # This only spares `sees` the threads that it would surely refuse.
    asked = exists().where(questions.c.thread_id == threads.c.id)
    acted = exists().where(audit.c.thread_id == threads.c.id, audit.c.actor_id == person_id)
    maybe = or_(
        threads.c.requester_id == person_id, *((asked, acted) if person_id in tx.people.approvers else ())
    )
    found = select(payments.c.reference, threads.c.id).where(
        wanted, maybe, threads.c.id == payments.c.thread_id
    )
    for reference, thread_id in tx.rows(found.order_by(threads.c.number.desc(), payments.c.row)):
        if sees(thread_id):
            yield reference


def _fits(tx: Tx, text: str, on_file: list[Payee]) -> ColumnElement[bool]:
    """The register adds the names that the text is a part of, and those that have it as their tax id."""
    part = key if len(key := loose_key(text)) >= search.SHORTEST_WORD else None
    names = [
        payee.name
        for payee in on_file
        if (part and part in loose_key(payee.name))
        or ("tax_id" in payee.details and search.is_code(text, payee.details["tax_id"]))
    ]
    meant = search.terms_meant(text) | {*map(search.name_term, names[:MAX_NAMES])}
    by_term = select(terms.c.reference).where(terms.c.term.in_([hashes.term(tx.vault, one) for one in meant]))
    return or_(
        payments.c.reference.in_(by_term),
        payments.c.thread_id == text.lower(),
        payments.c.reference == text.lower(),
        payments.c.account_hash == hashes.account(tx.vault, iban_or_none(text) or text),
        *_sums(text),
    )


def _sums(text: str) -> Iterator[ColumnElement[bool]]:
    """Every reading of an amount, in the currency that it names or else in any."""
    if not (written := amounts.take_apart(text)):
        return
    codes = [code for unit in written.units for code in currencies_named(unit)] or [*DECIMALS]
    for decimals in {DECIMALS[code] for code in codes}:
        alike = payments.c.currency.in_([code for code in codes if DECIMALS[code] == decimals])
        for minor in {value * Decimal(10) ** decimals for value in written.values.values()}:
            if minor <= amounts.MAX_MINOR and minor == int(minor):
                yield and_(payments.c.amount_minor == int(minor), alike)
