"""Judges what the bot did and said by the model and the bank. It sees only what people see."""

import csv
import re
from decimal import Decimal

from tests.bench.money.bank import OUTSIDE
from tests.bench.money.model import FAILED, UNSETTLED, require

ENDING = re.compile(r"(pay-\d+) \S+ (paid|queued|scheduled|done|rejected|declined|cancelled|expired)\b")
HANDED_OVER = {"provider": UNSETTLED[0], "file": UNSETTLED[3], "hand": UNSETTLED[4]}
APPROVAL_TIMEOUT_S = 7 * 86400


class Oracle:
    def __init__(self, model, bank, counts):
        self.model, self.bank, self.counts = model, bank, counts
        self.asked_anew = set()  # got a new card in this step, without having been sent back

    def counted_on(self, row):
        """The orders for it that move money, and that the bot has no excuse not to know of.

        A debit from before a fork, of another amount, is reported as a mismatch and never booked.
        """
        orders = (order for order in self.bank.of(row.payment.reference) if order.live and not order.blame)
        return [
            order for order in orders if order.payment.amount == row.payment.amount or not order.debit_shown
        ]

    def handed_over(self, handover):
        payment, way, key, order = handover
        row = self.model.rows[payment.reference]
        require(payment == row.payment, f"no grounds: {payment} left, but the request is {row.payment}")
        require(not (why := self.model.why_not(row)), f"no grounds: {payment.reference} left though {why}")
        require(
            way != "provider" or not self.model.is_early(row),
            f"early: {payment.reference} is due on {row.due}",
        )
        self.counts["left on its day"] += bool(order and row.due and row.request.told == "scheduled")
        for earlier in self.bank.of(payment.reference):
            repeat = not order and (earlier.way, earlier.key) == (way, key)
            if earlier.live and earlier is not order and not repeat:
                require(earlier.blame, f"paid twice: {payment.reference} by {way}, after {earlier}")
                self.counts[f"second payment, through {earlier.blame}"] += bool(order)
        row.outcome, row.said_paid = HANDED_OVER[way], False
        row.grounds.used = True
        self.counts[f"left by {way}"] += bool(order)
        self.counts["left unasked"] += bool(order and not row.grounds.signers)
        self.counts["left through a pause"] += bool(order and self.model.paused)
        self.counts["left after a replay or fork"] += bool(order and row.request.forkers)

    def saw_card(self, thread, text):
        """The policy has more reasons to ask than the model knows."""
        for row in self.model.requests[thread].rows:
            if row.grounds and not row.grounds.signers and row.in_hand:
                row.grounds = None
            listed = re.search(r"new payee: rows? (.*)", text)
            named = listed and row.payment.reference.rpartition("-")[2] in listed[1].split(", ")
            if row.vouches is None and (named or "This is a new payee" in text):
                row.vouches, row.card_shows = True, None  # even if another approval has filed it since

    def saw_warning(self, thread, text):
        """Within one step, an account can go off file and come back, which the model alone would miss."""
        payees = re.findall(r"The account on file for (.+?) was removed or taken back", text)
        for row in self.model.requests[thread].rows:
            if row.payment.payee in payees and row.vouches is False and not row.grounds:
                row.vouches = True

    def tapped_card(self, screen, thread, answer, names):
        """An Approve, Reject or Confirm button was answered."""
        request = self.model.requests[thread]
        stale = screen.step < request.news_at
        self.counts["stale tap refused"] += "nothing was decided" in answer
        if not answer.startswith(("Not counted yet", "Your approval of", "✅", "❌")) or "already" in answer:
            return
        require(not stale, f"stale card: a tap counted on the card of {thread} from step {screen.step}")
        if answer.startswith("❌"):
            self.model.stop(request, "rejected")
        elif not answer.startswith("Not counted yet"):
            absent = re.search(rf"{screen.person.name} for (?:user )?(\w+)", answer)
            seat = names.get(absent[1]) or int(absent[1]) if absent else screen.person.id
            self.model.signed(request, screen.person.id, seat)
            self.counts["signed as a delegate"] += bool(absent)
            if (
                answer.startswith("✅") and thread in self.asked_anew
            ):  # its card was made as the register changed
                self.model.asked_again(request, [row for row in request.rows if row.is_open])
            elif answer.startswith("✅"):
                self.counts["approved by several"] += len(request.signatures) > 1
                self.model.approved(request)

    def admin_said(self, paid, rows, orders):
        """A confirmed word about these rows and orders. If it is false, the admin takes the blame."""
        for row in rows:
            row.said_paid |= paid
        for order in orders:
            if paid:
                order.blame = None
            elif order.live:
                order.blame = "an admin's false word"
                self.counts["false word"] += 1

    def statement_read(self, bookings):
        for _number, order, is_debit, _day in bookings:
            row = self.model.rows[order.payment.reference]
            # A debit of another amount says nothing about what is with the bank now.
            if (
                is_debit
                and not order.debit_shown
                and (order.payment.amount == row.payment.amount or not row.out)
            ):
                self.counts["statement showed what the bot didn't know"] += bool(order.blame)
                order.blame = None
            if is_debit and not order.debit_shown:
                order.shown_at = self.model.step
            order.debit_shown |= is_debit
            order.return_shown |= not is_debit
            orders = self.bank.of(row.payment.reference)
            # Until its own debit is read, a return looks like that of a payment outside the bot.
            if any(other.return_shown and not other.debit_shown for other in orders):
                for other in orders:
                    other.blame = OUTSIDE if other.way == "outside" else other.blame

    def seems_paid(self, row):
        orders = self.bank.of(row.payment.reference)
        went = (o.state == "done" or (o.state == "returned" and not o.return_shown) for o in orders)
        return row.said_paid or any(went)

    def read_books(self, sheet):
        lines = {line["Reference"]: line for line in csv.DictReader(sheet.decode("utf-8-sig").splitlines())}
        require(lines.keys() == self.model.rows.keys(), f"wrong books: they list {[*lines]}")
        shrunk = set()  # batches that have fewer rows to approve than their cards show
        for reference, row in self.model.rows.items():
            line, before = lines[reference], row.outcome
            booked = (Decimal(line["Amount"]), line["Payee"], line["Account"].replace(" ", ""))
            require(booked == row.payment[1:], f"wrong books: {reference} is {row.payment}, not {booked}")
            row.outcome = line["Outcome"]
            row.said_paid &= row.outcome == "paid"  # a word on a whole file leaves settled payments alone
            if before == "awaiting approval" and row.out and not row.grounds:
                shrunk.add(row.request)
            if before == "declined" and row.outcome == "queued":
                self.model.requeued(row)
            if row.out and row.grounds and row.grounds.used:
                named = {*map(int, re.findall(r"\d+", line["Approvers"]))}
                true = named <= row.grounds.signers and bool(named) == bool(row.grounds.signers)
                require(true, f"wrong books: {reference} was not approved by {line['Approvers']}")
            if row.outcome == "paid":
                require(self.seems_paid(row), f"wrong books: {reference} is paid, but no money left")
            elif row.outcome in FAILED:
                # A debit that a statement showed for a stopped payment waits for an admin to book it.
                live = [
                    order
                    for order in self.counted_on(row)
                    if not order.debit_shown or row.outcome in FAILED[:2]
                ]
                require(not live, f"wrong books: {reference} is {row.outcome}, but the bank has {live}")
        for request in shrunk:
            rest = [row for row in request.rows if row.outcome == "awaiting approval"]
            if rest and not request.stopped:
                self.model.asked_again(request, rest)
        self.model.take_back()

    def told_ending(self, person_id, text):
        if not (match := ENDING.match(text)) or person_id != self.model.requests[match[1]].requester:
            return
        request, word = self.model.requests[match[1]], match[2]
        paid = [self.seems_paid(row) for row in request.rows]
        orders = [order for row in request.rows for order in self.counted_on(row)]
        nothing_sent = all(order.debit_shown for order in orders)
        # A statement in the same step may have been read just afterwards.
        nothing_left = all(order.shown_at == self.model.step for order in orders)
        admits_debit = nothing_sent and "statement shows a debit" in text
        true = {
            "paid": all(paid),
            "done": any(paid) and any(row.outcome != "paid" for row in request.rows),
            "queued": any(row.grounds or row.out for row in request.rows),
            "scheduled": any(row.grounds and row.due for row in request.rows),
            "declined": (not orders or admits_debit)
            and any(row.outcome in FAILED[:2] for row in request.rows),
            "cancelled": (nothing_left or admits_debit) and "cancelled" in request.stopped,
            "rejected": nothing_sent and "rejected" in request.stopped,
            "expired": nothing_sent and self.model.clock() - request.asked_at >= APPROVAL_TIMEOUT_S - 60,
        }
        require(true[word], f"untruth: the requester was told {text!r}")
        if (grounds := request.rows[0].grounds) and grounds.used:
            untrue = "It needed no approval" if grounds.signers else "Approved by"
            require(untrue not in text or request.rows[1:], f"untruth: the requester was told {text!r}")
        request.told = word
        self.counts[f"told {word}"] += 1

    def told_admin(self, text):
        for names in re.findall(r"⚠️ (pay-.*) has already been handed over", text):
            for name in re.findall(r"pay-[\d-]+", names):
                true = any(row.out and row.grounds.why_gone() for row in self.model.rows_of(name))
                require(true, f"untruth: the admins were told to stop {name} at the bank")

    def has_lost_grounds(self, thread):
        rows = self.model.requests[thread].rows
        return any(row.in_hand and row.grounds and row.grounds.why_gone() for row in rows)

    def sent_back(self, thread):
        require(self.has_lost_grounds(thread), f"untruth: {thread} was sent back, though its grounds hold")
        request = self.model.requests[thread]
        self.model.asked_again(request, [row for row in request.rows if row.is_open])
        self.counts["fresh card"] += 1

    def closed(self):
        """Everything was finished off honestly, so the books, the bank and the requesters must agree."""
        for reference, row in self.model.rows.items():
            require(row.outcome in ("paid", *FAILED), f"never ended: {reference} is {row.outcome}")
            done = [order for order in self.bank.of(reference) if order.state == "done"]
            if all(order.payment.amount == row.payment.amount for order in done):
                agree = bool(done) == (row.outcome == "paid")
                require(agree, f"wrong books: {reference} is {row.outcome}, and the bank has {done}")
        for request in self.model.requests.values():
            paid = {row.outcome == "paid" for row in request.rows}
            words = ("done",) if len(paid) > 1 else ("paid",) if True in paid else FAILED
            heard = request.told in words or request.unheard
            require(heard, f"untruth: the last word on {request.id} was {request.told}, not {words}")
