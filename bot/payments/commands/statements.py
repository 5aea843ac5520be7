"""/statement, and the buttons that confirm the matches which it proposes."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from functools import cache, partial

from pydantic import TypeAdapter

from bot.chat import drafts
from bot.chat.turn import Effect, Turn, number
from bot.engine import outbox
from bot.engine.core import Tx
from bot.engine.processes import BANK
from bot.payments import proposals, statements
from bot.payments.proposals import Proposal
from bot.payments.sums import Sums
from bot.store import audit
from bot.store.shapes import Button, Keyboard
from flows.payment.bank.statements import Entry, read_statement
from flows.text import Refusal, Text, _, bold, join, plain

PAGE = 5
DRAFT = "matches"
SURE = "sure"  # in a button, in place of one proposal's number
STALE = _("That was confirmed already, or its payment has changed since.")


@cache
def _stored() -> TypeAdapter[list[Proposal]]:
    return TypeAdapter(list[Proposal])


async def read(turn: Turn) -> Effect:
    engine = turn.engine
    if not (message := turn.with_file) or not message.document:
        raise Refusal(_("Send a camt.053 or MT940 file from your bank, with this command as its caption."))
    data = await turn.download(message.document)
    booked = await engine.processes.run(read_statement, data, lane=BANK, sender_id=turn.sender_id)
    entries = await engine.read(partial(_without_sums, booked))
    findings = await statements.reconcile(
        engine, [entry for entry in entries if entry.references], turn.sender_id
    )

    def prepare(tx: Tx) -> Effect:
        unnamed, proposed = proposals.propose(tx, [entry for entry in entries if not entry.references])
        named, returns = proposals.propose_returns(tx, findings)
        proposed += returns
        count = _("Proposed below, for you to confirm: {count}", count=len(proposed)) if proposed else None
        everything = [*named, *unnamed]
        text, sheet = statements.report(everything, tx.people.reader(turn.sender_id), count, _fees(booked))
        draft = _stored().dump_json(proposed).decode()

        def answer(tx: Tx) -> None:
            if any(finding.kind in ("matched", "corrected", "returned") for finding in everything):
                said = _("Read a statement. {summary}", summary=statements.summary(everything))
                audit.record(tx, "statement", said, actor_id=turn.sender_id)
            turn.reply(tx, text)
            if sheet:
                details = outbox.attach(tx, "statement.csv", sheet)
                turn.reply(tx, _("All the entries that need a look"), attachment=details)
            if proposed:
                token = drafts.save(tx, turn.sender_id, DRAFT, draft)
                turn.redraw(tx, *_list(token, proposed, range(len(proposed)), 0))

        return answer

    return await engine.read(prepare)


def _without_sums(entries: Sequence[Entry], tx: Tx) -> list[Entry]:
    sums = Sums(tx)
    return [share for entry in entries for share in sums.taken_apart(entry)]


def _fees(entries: Sequence[Entry]) -> Text | None:
    totals: dict[str, Decimal] = defaultdict(Decimal)
    for amount, currency in filter(None, (entry.fee for entry in entries)):
        totals[currency] += amount
    fees = [statements.as_money(amount, currency) for currency, amount in totals.items() if amount]
    return _("The bank's fees on these entries: {fees}", fees=join(fees, " + ")) if fees else None


def _list(token: str, proposed: Sequence[Proposal], still: Sequence[int], page: int) -> tuple[Text, Keyboard]:
    """`still` are the places of those that are open."""
    if not still:
        return _("No proposed match is left."), ()
    page = min(page, (len(still) - 1) // PAGE)
    shown, sure = still[page * PAGE :][:PAGE], sum(not proposed[place].doubt for place in still)

    def button(label: Text, choice: object, to_page: int = page) -> Button:
        return {"label": label, "action": f"match:{token}:{choice}:{to_page}"}

    all_sure = [button(_("✅ Confirm all {count} sure ones", count=sure), SURE)] if sure > 1 else []
    each = [button(join([_("✅ Confirm"), proposed[place].label], " "), place) for place in shown]
    arrows = [button(_("◀️ Previous"), "", page - 1)] if page else []
    arrows += [button(_("Next ▶️"), "", page + 1)] if still[(page + 1) * PAGE :] else []
    heading = join(
        [
            bold(_("Proposed matches: {count}", count=len(still))),
            _("Those without ⚠️ have our account, amount and title, and lack only our reference."),
        ]
    )
    text = join([heading, *(_described(proposed[place]) for place in shown)], "\n\n")
    return text, [row for row in (all_sure, *outbox.in_rows(each, 2), arrows) if row]


def _described(proposal: Proposal) -> Text:
    entry = proposal.entry
    theirs = [plain(f"🏦 {entry.booked or ''}"), statements.as_money(entry.amount, entry.currency)]
    return join(
        [
            join([*theirs, entry.description[:100] or None], " · "),
            join([plain("→"), proposal.ours], " "),
            join([plain("⚠️"), proposal.doubt], " ") if proposal.doubt else None,
        ]
    )


async def confirm(turn: Turn) -> Effect:
    """With no choice, the button only turns the page."""
    engine, (token, choice, page, *_more) = turn.engine, [*turn.args.split(":"), "", ""]

    def load(tx: Tx) -> tuple[list[Proposal], list[int]]:
        proposed = _stored().validate_json(drafts.read(tx, turn.sender_id, token, DRAFT))
        return proposed, proposals.still_open(tx, proposed)

    proposed, still = await engine.read(load)
    chosen = [proposed[n] for n in still if choice == str(n) or (choice == SURE and not proposed[n].doubt)]
    versions = {name: version for proposal in chosen for name, version in proposal.versions.items()}
    entries = [share for proposal in chosen for share in proposal.shares]
    findings = await statements.reconcile(engine, entries, turn.sender_id, versions)
    still = await engine.read(lambda tx: proposals.still_open(tx, proposed))

    def answer(tx: Tx) -> Text | None:
        turn.redraw(tx, *_list(token, proposed, still, max(0, number(page) or 0)))
        if any(finding.kind == "mismatched" for finding in findings):
            turn.reply(tx, statements.report(findings, tx.people.reader(turn.sender_id))[0])
        return statements.summary(findings) if findings else STALE if choice else None

    return answer
