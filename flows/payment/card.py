"""What approvers are shown about a payment or a batch."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from decimal import Decimal

from flows.kit import Card
from flows.payment.accounts import bank_name, spaced
from flows.payment.checks import Findings, digest, sum_of
from flows.payment.ledger import Entry, Sent
from flows.payment.payment import ADDRESS, LABELS, SUMS, Payment, fields, totals
from flows.payment.rails.base import Rail
from flows.sheets import write_csv
from flows.text import Reader, Text, _, calendar_day, day, join, money, plural

ROWS_EXPLAINED = 2
ROWS_NAMED = 5
ALWAYS = ("amount", "currency", "payee", "account", "title")
KINDS = {
    "changed": _("Bank account changed"),
    "distrusted": _("Account to be approved again"),
    "alike": _("A name like one on file"),
    "tax id": _("Another tax id than on file"),
    "white list": _("No proof from the white list"),
    "staff": _("Payment to one of the staff"),
    "doubt": _("To be checked"),
    "owner": _("Another payee's account"),
    "rival": _("One payee with two accounts"),
    "duplicate": _("Possible duplicate"),
    "new": _("Payment to a new payee"),
}


def count_and_sums(payments: Collection[Payment]) -> Text:
    return summary(len(payments), totals(payments))


def summary(count: int, by_currency: Mapping[str, Decimal]) -> Text:
    sums = join([sum_of(amount, currency) for currency, amount in by_currency.items()], " + ")
    return plural("{count} payment, {total}", "{count} payments, {total} in all", count, total=sums)


def payment_title(payment: Payment) -> Text:
    return _(
        "{amount} to {payee}", amount=money(payment["amount"], payment["currency"]), payee=payment["payee"]
    )


def title(by_row: Mapping[int, Payment]) -> Text:
    """A single payment is row 0."""
    return payment_title(by_row[0]) if 0 in by_row else count_and_sums(by_row.values())


def review(findings: Findings, policy_id: str, attachments: list[dict[str, str]], rail: Rail) -> Card:
    first = findings.entries[0]
    row_warnings = _by_kind(findings) if first.row else list(findings.row_warnings[first.reference].values())
    details = (
        [_("Every row is in the file above."), *_about_all_rows(findings)]
        if first.row
        else [*_details(first.payment, findings.last_payment), *notes(first, findings, rail)]
    )
    why = _("Why you are asked: {reason}", reason=findings.reason) if findings.reason else None
    return {
        "title": title({entry.row: entry.payment for entry in findings.entries}),
        "warnings": row_warnings + findings.warnings,
        "details": join([*details, why]),
        "attachments": attachments,
        "steps": findings.tier.steps,
        "in_person": bool(first.category),
        "confirm": findings.tier.confirm,
        "escalate": findings.tier.escalate,
        "policy": policy_id,
        "binds": digest(findings.entries),
    }


def notes(entry: Entry, findings: Findings, rail: Rail) -> list[Text]:
    """On how it will go out."""
    lines, verdict = rail.remarks(entry), findings.verdicts.get(entry.reference)
    if verdict and "white list" not in findings.row_warnings[entry.reference]:
        lines.append(verdict.text)
    if entry.pay_on and entry.pay_on != entry.payment.get("due"):
        lines.insert(0, _("Banking day for it: {day}", day=calendar_day(entry.pay_on)))
    return lines


def _about_all_rows(findings: Findings) -> list[Text]:
    lines = []
    if due := sorted({entry.payment["due"] for entry in findings.entries if "due" in entry.payment}):
        lines.append(join([LABELS["due"], join(map(calendar_day, [due[0], *due[1:][-1:]]), " – ")], ": "))
    if verdicts := findings.verdicts.values():
        listed, refused = sum(v.is_proof for v in verdicts), sum(v.is_refusal for v in verdicts)
        lines.append(
            _(
                "White list: {listed} listed, {refused} not listed, {unchecked} not checked",
                listed=listed,
                refused=refused,
                unchecked=len(verdicts) - listed - refused,
            )
        )
    return lines


def account_line(payment: Payment) -> Text:
    return _("Account: {account}", account=spaced(payment["account"]))


def purpose(payment: Payment) -> list[Text]:
    """A line for each field besides the sum, the payee and the account."""
    values, shown = fields(payment), {}
    if address := [values[name] for name in ADDRESS if name in values]:
        shown["address"] = _("Address: {address}", address=", ".join(address))
    if title := values["title"]:
        shown["title"] = _("For: {title}", title=title)
        if values.get("invoice", "") in title:
            values.pop("invoice", None)
    for name in values.keys() - {*ALWAYS, *ADDRESS}:
        value = money(values[name], payment["currency"]) if name in SUMS else values[name]
        shown[name] = LABELS[name] if name == "split" else join([LABELS[name], value], ": ")
    return [shown[name] for name in (*LABELS, "address") if name in shown]


def _details(payment: Payment, last: Sent | None) -> list[Text]:
    lines = [account_line(payment)]
    if bank := bank_name(payment["account"]):
        lines.append(_("Bank: {name}", name=bank))
    lines += purpose(payment)
    if last:
        amount = money(last.amount, last.currency)
        lines.append(_("Last payment: {amount}, {date}", amount=amount, date=day(last.at)))
    return lines


def _by_kind(findings: Findings) -> list[Text]:
    """Of each kind of warning, the first in full and the rest by their rows."""
    warnings = []
    for kind, what in KINDS.items():
        flagged = [entry for entry in findings.entries if kind in findings.row_warnings[entry.reference]]
        explained = [] if kind == "new" else flagged[:ROWS_EXPLAINED]
        for entry in explained:
            warning = findings.row_warnings[entry.reference][kind]
            warnings.append(
                _(
                    "Row {row}, {payee}: {warning}",
                    row=entry.row,
                    payee=entry.payment["payee"],
                    warning=warning,
                )
            )
        if numbers := [entry.row for entry in flagged[len(explained) :]]:
            more = (
                _("and {count} more", count=len(numbers) - ROWS_NAMED) if len(numbers) > ROWS_NAMED else None
            )
            listed = join([join(numbers[:ROWS_NAMED], ", "), more], " ")
            warnings.append(
                plural("{what}: row {rows}", "{what}: rows {rows}", len(numbers), what=what, rows=listed)
            )
    return warnings


def cells(payment: Payment, names: Iterable[str]) -> list[Decimal | str]:
    values = fields(payment)
    return [
        Decimal(values[name]) if name in SUMS and name in values else values.get(name, "") for name in names
    ]


def row_list(entries: Sequence[Entry], reader: Reader, *more: tuple[Text, Callable[[Entry], Text]]) -> bytes:
    """A batch as a spreadsheet, with more columns: a heading, and what to say of each row."""
    used = {name for entry in entries for name in entry.payment}
    names = [name for name in LABELS if name in used]
    header = [
        _("Row"),
        _("Reference"),
        *(LABELS[name] for name in names),
        *(heading for heading, _say in more),
    ]
    rows = (
        (e.row, e.reference, *cells(e.payment, names), *(reader.show(say(e)) for _heading, say in more))
        for e in entries
    )
    return write_csv([reader.show(name) for name in header], rows, reader.language)
