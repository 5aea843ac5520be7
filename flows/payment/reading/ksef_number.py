"""The number that KSeF gives each Polish invoice: the seller's NIP, a date, an id and a checksum."""

import re

from flows.payment.identity import KSEF_NUMBER
from flows.payment.names import excerpt
from flows.text import Refusal, _

_CRC_POLYNOMIAL = 0x107


def read_ksef_number(text: str) -> str:
    compact = re.sub(r"\s", "", text).upper()
    if not KSEF_NUMBER.fullmatch(compact):
        raise Refusal(
            _(
                "I can't read {text} as a KSeF number. It has 35 characters, like {example}.",
                text=excerpt(text),
                example="5265877635-20250826-0100001AF629-AF",
            )
        )
    if not (found := ksef_numbers(compact)):
        raise Refusal(
            _("That KSeF number's checksum doesn't match: {text}. Check it and send it again.", text=compact)
        )
    return found[0]


def ksef_numbers(text: str) -> list[str]:
    """Those in the text whose checksum is right."""
    numbers = (number.upper() for number in KSEF_NUMBER.findall(text))
    return [number for number in numbers if _crc8(number[:-3]) == int(number[-2:], 16)]


def issuer(number: str) -> str:
    """The seller's tax id."""
    return f"PL{number[:10]}"


def _crc8(text: str) -> int:
    crc = 0
    for byte in text.encode():
        crc ^= byte
        for _bit in range(8):
            crc = (crc << 1) ^ (_CRC_POLYNOMIAL if crc & 0x80 else 0)
    return crc
