"""How much time and memory the work on one file may take, and what its sender is told past that."""

from typing import NamedTuple

from flows.text import Refusal, _


class OverLimit(Refusal):
    """Work that was cut short. Unlike other refusals, the admins hear of it."""


class Limits(NamedTuple):
    time_s: float
    memory_mb: int = 4000  # a table with 10 MB of text takes 1,400, and the `names` extra 1,500 more

    def check(self, elapsed_s: float, memory_bytes: int) -> None:
        if elapsed_s > self.time_s:
            raise OverLimit(
                _(
                    "That took over {minutes} minutes, so I stopped. Send it in smaller parts.",
                    minutes=round(self.time_s / 60),
                )
            )
        if memory_bytes > self.memory_mb * 10**6:
            raise OverLimit(
                _(
                    "That needed over {limit} MB of memory, so I stopped. Send it in smaller parts.",
                    limit=self.memory_mb,
                )
            )


def out_of_memory() -> OverLimit:
    return OverLimit(_("That needed more memory than this machine has. Send it in smaller parts."))
