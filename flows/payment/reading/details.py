"""Fills a payment's gaps with what approvers have seen of its payee before."""

from collections.abc import Callable, Iterable, Mapping
from typing import cast

from flows.payment.ledger import Payee
from flows.payment.names import exact_key
from flows.payment.payment import ADDRESS, Payment


def with_details(payment: Payment, filings: Iterable[Payee]) -> Payment:
    """An address is taken whole, and a BIC only with its account."""
    for filing in sorted(filings, key=lambda one: one.account != payment["account"]):
        if len({filing.details.get("tax_id"), payment.get("tax_id")} - {None}) > 1:
            continue  # a namesake
        wanted = ["tax_id", *(() if payment.keys() & ADDRESS else ADDRESS)]
        wanted += ["bic"] if filing.account == payment["account"] else []
        payment = cast(
            Payment, {name: filing.details[name] for name in wanted if name in filing.details} | {**payment}
        )
    return payment


def row_with_details(
    on_file: Mapping[str, list[Payee]],
    category: str | None,
    fit: Callable[[Payment], Payment],
    payment: Payment,
) -> Payment:
    if category:
        payment["category"] = category
    return fit(with_details(payment, on_file.get(exact_key(payment["payee"]), ())))
