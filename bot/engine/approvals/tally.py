"""Who has signed an open question, and who may sign it now."""

from functools import cached_property

from bot.engine.core import Tx
from bot.quorum import can_fill
from bot.store.tables import Question, Thread, Vote, votes
from flows.kit import Card
from flows.text import Text, _, join


class Tally:
    def __init__(self, tx: Tx, thread: Thread, question: Question) -> None:
        self.people = tx.people
        self.thread = thread
        self.question = question
        self.prompt: Card = question.prompt
        self.steps = self.prompt["steps"]
        self._flow = tx.flows.get(thread.flow)
        self.barred: set[int] = {thread.requester_id, *thread.forkers}
        if self._flow and self._flow.self_approve:  # a replay or fork of their own thread too
            self.barred.remove(thread.requester_id)
        # An admin doesn't get to choose who signs the admin's own requests.
        self._delegates = {
            away: delegate
            for away, delegate in self.people.delegates.items()
            if not self.prompt.get("in_person")
            and self.people.row(away).delegated_by not in (thread.requester_id, *thread.forkers)
        }
        self.votes: list[Vote] = []
        self.lost_votes: list[Vote] = []  # a revoked person's signature is worth nothing on an open question
        for vote in sorted(tx.find(votes, question_id=question.id), key=lambda vote: vote.step):
            counts = {vote.voter_id, vote.seat_id} <= self.people.approvers
            (self.votes if counts else self.lost_votes).append(vote)
        self.counted = {person for vote in self.votes for person in (vote.voter_id, vote.seat_id)}
        # One entry for each approval that is still needed: the step that it belongs to.
        self.missing = [
            index
            for index, step in enumerate(self.steps)
            for _seat in range(step["approvals"] - sum(vote.step == index for vote in self.votes))
        ]

    @cached_property
    def _escalated_to(self) -> set[int]:
        escalation = self.prompt.get("escalate")
        return self.people.members(escalation["to"]) if escalation and self.question.escalated else set()

    @cached_property
    def _candidates(self) -> list[set[int]]:
        """For each step, the people in whose name it can still be signed."""
        groups = (self.people.members(step["group"], step.get("members")) for step in self.steps)
        return [(members | self._escalated_to) - self.barred - self.counted for members in groups]

    def _fillable(self, missing: list[int], without: set[int]) -> bool:
        return can_fill([self._candidates[step] - without for step in missing])

    def _fillable_by_those_here(self, missing: list[int], without: set[int]) -> bool:
        """With a delegate in the place of each absent person. A delegate still has one turn only."""
        away = self.people.delegates.keys() | self.people.unreachable
        here = self.people.approvers - away - self.barred - self.counted - without
        stand_ins = {seat: one for seat, one in self._delegates.items() if one != self.thread.requester_id}
        seats = [self._candidates[step] - without for step in missing]
        return can_fill([here & {stand_ins.get(seat, seat) for seat in names} for names in seats])

    @cached_property
    def _needs_nobody_absent(self) -> bool:
        return self._fillable_by_those_here(self.missing, set())

    def absent_but_needed(self) -> set[int]:
        """Those who have delegated, if it can't be finished without one of them."""
        if not self.people.delegates or self.prompt.get("requester_answers") or self._needs_nobody_absent:
            return set()
        return {
            seat for step in self.missing for seat in self._candidates[step]
        } & self.people.delegates.keys()

    def _can_spare(self, signers: set[int], step: int) -> bool:
        """Someone whom a later step can't do without is kept for it, even while this one is short."""
        rest = self.missing.copy()
        rest.remove(step)
        if self.people.delegates and self._needs_nobody_absent:
            return self._fillable_by_those_here(rest, signers)
        if self._fillable(self.missing, set()):
            return self._fillable(rest, signers)
        later = [other for other in rest if other > step]
        return self._fillable(later, signers) or not self._fillable(later, set())

    def seat_for(self, person_id: int) -> tuple[int, int] | None:
        """In whose name, and for which step, this person's vote would count."""
        if self.prompt.get("requester_answers"):
            is_asked = person_id == self.thread.requester_id and self.people.roles(person_id)
            return (person_id, 0) if is_asked else None
        if person_id not in self.people.approvers or person_id in self.barred or person_id in self.counted:
            return None
        absent = sorted(away for away, delegate in self._delegates.items() if delegate == person_id)
        for seat in (person_id,) if person_id == self.thread.requester_id else (person_id, *absent):
            for step in dict.fromkeys(self.missing if seat in self._escalated_to else self.missing[:1]):
                if seat in self._candidates[step] and self._can_spare({seat, person_id}, step):
                    return seat, step
        return None

    def voters(self) -> set[int]:
        return set(filter(self.seat_for, {*self.people.approvers, self.thread.requester_id}))

    def can_be_decided(self) -> bool:
        away = self.people.unreachable
        if self.prompt.get("requester_answers"):
            return bool(self.voters() - away)
        stand_ins = self.people.approvers - away - self.barred - self.counted
        return self._fillable(self.missing, {p for p in away if self._delegates.get(p) not in stand_ins})

    def advice_for_one(self) -> Text | None:
        """For a requester who has nobody else to ask."""
        flow, requester_id = self._flow, self.thread.requester_id
        if not (flow and flow.is_custom) or self.prompt.get("requester_answers") or len(self.missing) > 1:
            return None
        step = self.steps[self.missing[0]]
        if self.people.members(step["group"], step.get("members")) - {requester_id}:
            return None
        line = _(
            "On a one-person bot, add {line} under {table} in signoff.toml, and restart.",
            line="self_approve = true",
            table=f"[flows.{flow.name}]",
        )
        role = _("The requester must be an approver too: see {setting}.", setting="APPROVER_IDS")
        return join(
            [None if flow.self_approve else line, None if requester_id in self.people.approvers else role],
            " ",
        )

    def why_not(self, person_id: int) -> Text:
        thread_id = self.thread.id
        if self.prompt.get("requester_answers"):
            return _("That question in {thread} is for its requester.", thread=thread_id)
        if person_id == self.thread.requester_id and person_id in self.barred:
            return _("You requested {thread}, so someone else must decide.", thread=thread_id)
        if person_id in self.barred:
            return _("You replayed or forked {thread}, so someone else must decide.", thread=thread_id)
        if person_id not in self.people.approvers:
            return _("Only approvers can decide on {thread}.", thread=thread_id)
        if person_id in self.counted:
            return _("Your approval of {thread} is already counted.", thread=thread_id)
        return _("{thread} is waiting for other approvers.", thread=thread_id)
