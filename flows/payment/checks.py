"""Whether a request needs a person, and why. One transaction, so simultaneous requests see each other."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache

from flows.kit import Stuck
from flows.payment.accounts import shortened
from flows.payment.currencies import DECIMALS
from flows.payment.ledger import FATES, UNAPPROVED, Background, Earlier, Entry, Ledger, Payee, Sent
from flows.payment.names import company_key, exact_key
from flows.payment.payment import Payment, totals, typed_payee
from flows.payment.policy import Policy, Tier
from flows.payment.white_list import Verdict, matters
from flows.text import Text, _, day, join, money

DAY_S = 24 * 3600
SAME_AMOUNT_S = 30 * DAY_S
ACCOUNT_WINDOW_S = 7 * DAY_S
REQUESTER_WINDOW_S = 30 * DAY_S
POINTING_OUT = {"new", "changed", "distrusted", "tax id"}  # the kinds of warning that are about the account


@dataclass
class Findings:
    entries: list[Entry]
    tier: Tier
    reason: Text | None = None  # the everyday one: the amount
    warnings: list[Text] = field(default_factory=list)  # about the request as a whole
    row_warnings: dict[str, dict[str, Text]] = field(default_factory=dict)  # by reference and kind
    verdicts: dict[str, Verdict] = field(default_factory=dict)  # the white list's, by reference
    pages: list[dict[str, str]] = field(default_factory=list)
    last_payment: Sent | None = None  # to the payee of a single payment

    @property
    def needs_approval(self) -> bool:
        return bool(self.reason or self.warnings or any(self.row_warnings.values()))


def digest(entries: Sequence[Entry]) -> str:
    """What an approval is bound to."""
    shown = [[entry.reference, sorted(entry.payment.items())] for entry in entries]
    return hashlib.sha256(json.dumps(shown).encode()).hexdigest()


def sum_of(amount: Decimal, currency: str) -> Text:
    return money(f"{amount:.{DECIMALS[currency]}f}", currency)


def check(ledger: Ledger, policy: Policy) -> Findings | None:
    """Clears the request if it may go out unasked, and otherwise returns what its approvers must know."""
    if not (entries := [entry for entry in ledger.entries() if entry.state in UNAPPROVED]):
        return None  # this node ran before, and the process died before its checkpoint
    if entries[0].state == "checked":
        ledger.move(entries, "new")  # for the same reason; it must not count against itself
    own = totals(entry.payment for entry in entries)
    currency = next(iter(own)) if len(own) == 1 else None
    findings = Findings(entries, policy.tier(currency, sum(own.values(), Decimal(0))))
    backgrounds = ledger.backgrounds(SAME_AMOUNT_S)
    _check_rows(findings, ledger, backgrounds)
    _check_white_list(findings, ledger)
    if reason := ledger.why_not_automatic():
        findings.reason = reason
        findings.warnings += ledger.earlier_verdicts()
    if category := entries[0].category:
        if category not in policy.categories:
            raise Stuck(_("Its category {name} is no longer in signoff.toml.", name=category))
        findings.tier = Tier(currency or "", Decimal(0), policy.categories[category])
        findings.reason = _("it is in the category {name}", name=category)
    elif currency is None:
        findings.reason = _("it is in several currencies")
    elif (threshold := policy.threshold(currency)) is None:
        findings.reason = _("there is no threshold for {currency}", currency=currency)
    else:
        if own[currency] > threshold:
            limit = findings.tier.above if findings.tier.currency == currency else threshold
            findings.reason = _("above the threshold of {limit}", limit=sum_of(limit, currency))
        else:
            findings.warnings += _check_limits(ledger, policy, entries, currency, threshold)
        if findings.needs_approval and policy.tiers and policy.slice_window_s:
            _check_slicing(findings, ledger, policy, currency)
    if not findings.needs_approval:
        ledger.clear_by_policy(entries)
        return None
    # Only a card that pointed an account out may put it on file.
    pointed_out = {e.reference for e in entries if findings.row_warnings[e.reference].keys() & POINTING_OUT}
    for registers in (True, False):
        ledger.move(
            [e for e in entries if (e.reference in pointed_out) == registers], "checked", registers=registers
        )
    findings.pages = ledger.pages()
    if not entries[0].row and (on_file := backgrounds[entries[0].reference].on_file):
        findings.last_payment = ledger.last_sent(on_file.account)
    return findings


def _check_rows(findings: Findings, ledger: Ledger, backgrounds: dict[str, Background]) -> None:
    last_sent = cache(ledger.last_sent)
    for entry in findings.entries:
        on_file, alike, staff, distrust, owner, duplicates, rival = backgrounds[entry.reference]
        payment, name = entry.payment, typed_payee(entry.payment)
        warnings = findings.row_warnings[entry.reference] = {}
        if not on_file:
            warnings |= _not_on_file(payment, alike, last_sent)
        elif on_file.account != payment["account"] and on_file.approved_at > entry.created_at:
            warnings["changed"] = changed_since(on_file, name)  # the request has the older account
        elif on_file.account != payment["account"]:
            warnings["changed"] = _changed(on_file, name, last_sent(on_file.account))
        elif distrust:
            warnings["distrusted"] = distrust
        if on_file and (known := on_file.details.get("tax_id")) and payment.get("tax_id", known) != known:
            warnings["tax id"] = _("The tax id on file for this payee is {tax_id}", tax_id=known)
        if warnings and owner:
            warnings["owner"] = _("This account is on file for {name}", name=owner)
        if warnings and rival:
            warnings["rival"] = _("{other} gives this payee another account", other=rival)
        if staff and not entry.category:
            warnings["staff"] = _("It goes to one of the staff, {name}", name=staff)
        elif on_file and on_file.category and not entry.category:
            warnings["staff"] = _(
                "This account was put on file for the category {name}", name=on_file.category
            )
        if entry.doubts:
            warnings["doubt"] = join(entry.doubts, "\n⚠️ ")
        if duplicates:
            warnings["duplicate"] = _(
                "Possible duplicate of {other}", other=join(map(_named, duplicates), ", ")
            )


def _check_white_list(findings: Findings, ledger: Ledger) -> None:
    findings.verdicts = ledger.white_list(findings.entries)
    for entry in findings.entries:
        verdict = findings.verdicts.get(entry.reference)
        if verdict and not verdict.is_proof and matters(entry.payment):
            findings.row_warnings[entry.reference]["white list"] = verdict.text


def _not_on_file(
    payment: Payment, alike: Payee | None, last_sent: Callable[[str], Sent | None]
) -> dict[str, Text]:
    name, new = (
        typed_payee(payment),
        _("This is a new payee: no payment to this name and account was approved yet"),
    )
    if not alike:
        return {"new": new}
    same_account, is_taxed_alike = alike.account == payment["account"], same_tax_id(payment, alike)
    theirs = {"name": alike.name, "currency": alike.currency, "account": shortened(alike.account)}
    if alike.currency != payment["currency"] and (
        is_taxed_alike or company_key(alike.name) == company_key(name)
    ):
        first = _("No payment in {currency} to this payee was approved yet", currency=payment["currency"])
        other = _("This is a new account: {name} is paid {currency} at {account}", **theirs)
        return {"new": first} if same_account else {"new": first, "changed": other}
    if same_account:
        return {"new": new}
    if is_taxed_alike:
        return {"changed": _changed(alike, name, last_sent(alike.account))}
    like = _(
        "Its name is like that of {name}, who has another account on file ({account})",
        name=alike.name,
        account=theirs["account"],
    )
    return {"alike": like, "new": new}


def same_tax_id(payment: Payment, filing: Payee) -> bool:
    return "tax_id" in payment and payment["tax_id"] == filing.details.get("tax_id")


def _named(earlier: Earlier) -> Text:
    return _(
        "{reference} from {date} ({state})",
        reference=earlier.reference,
        date=day(earlier.requested_at),
        state=FATES[earlier.fate],
    )


def changed_since(now: Payee, payee: str) -> Text:
    return _(
        "Bank account changed since this was requested: {other} put {account} on file for {payee}",
        other=now.thread_id,
        account=shortened(now.account),
        payee=payee,
    )


def _changed(on_file: Payee, payee: str, last: Sent | None) -> Text:
    old = shortened(on_file.account)
    used = day(last.at if last else on_file.approved_at)
    if exact_key(on_file.name) == exact_key(payee):
        return _("Bank account changed (was {account}, last used {date})", account=old, date=used)
    return _(
        "Bank account changed ({name} had {account}, last used {date})",
        name=on_file.name,
        account=old,
        date=used,
    )


def _check_limits(
    ledger: Ledger, policy: Policy, entries: list[Entry], currency: str, threshold: Decimal
) -> list[Text]:
    warnings = []
    earlier: dict[str, dict[str, Decimal]] = defaultdict(dict)
    for total in ledger.totals(ACCOUNT_WINDOW_S, automatic_only=True):
        earlier[total.account][total.currency] = total.amount
    sums = {account: policy.worth(amounts, currency) for account, amounts in earlier.items()}
    for entry in entries:
        if (account := entry.payment["account"]) in sums:
            sums[account] += Decimal(entry.payment["amount"])
    if sums and sums[account := max(sums, key=sums.__getitem__)] > threshold:
        warnings.append(
            _(
                "May be a sliced sum: with this, {total} would go to {account} without approval in 7 days, "
                "above the threshold of {limit}",
                total=sum_of(sums[account], currency),
                account=shortened(account),
                limit=sum_of(threshold, currency),
            )
        )
    spent = ledger.automatic_for_requester(REQUESTER_WINDOW_S)
    spent[currency] = spent.get(currency, Decimal(0)) + totals(e.payment for e in entries)[currency]
    if (worth := policy.worth(spent, policy.default_currency)) > policy.requester_limit:
        warnings.append(
            _(
                "With this, the requester's automatic payments in 30 days come to {total}, "
                "above the limit of {limit}",
                total=sum_of(worth, policy.default_currency),
                limit=sum_of(policy.requester_limit, policy.default_currency),
            )
        )
    return warnings


def _check_slicing(findings: Findings, ledger: Ledger, policy: Policy, currency: str) -> None:
    together = totals(entry.payment for entry in findings.entries)
    for total in ledger.totals(policy.slice_window_s, automatic_only=False):
        together[total.currency] = together.get(total.currency, Decimal(0)) + total.amount
    amount = policy.worth(together, currency)
    if (tier := policy.tier(currency, amount)) != findings.tier:
        findings.tier = tier
        findings.warnings.append(
            _(
                "May be a sliced sum: with other recent requests to this account it comes to {total}, "
                "so it takes the steps for amounts above {limit}",
                total=sum_of(amount, currency),
                limit=sum_of(tier.above, currency),
            )
        )
