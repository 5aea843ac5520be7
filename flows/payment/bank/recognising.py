"""Tells a bank statement from other files, by its first bytes alone."""

import re

_STATEMENT = re.compile(rb"camt\.05[234]|BkToCstmr|:20:.*:25:.*:60[FM]:", re.DOTALL)


def looks_like_statement(head: bytes) -> bool:
    return bool(_STATEMENT.search(head.replace(b"\0", b"")))  # UTF-16 too
