"""Whether a number is a phone number when no label says so."""

import re

import phonenumbers
from phonenumbers import PhoneNumber

# Bare digits are tried as numbers of these countries only: nearly any digits are a phone number somewhere.
_HOME = {"PL": (48, 9), "US": (1, 10), "GB": (44, 10), "CN": (86, 11)}  # country code, digits after it
_DIALLED_WITH_ZERO = (
    "GB",
    "CN",
    "FR",
    "DE",
    "NL",
    "BE",
    "CH",
    "SE",
    "IE",
    "UA",
    "IL",
    "IN",
    "JP",
    "AU",
    "TR",
)

_TELLING_LAYOUT = re.compile(
    r"""(?:(?:00)?1[ .-]?)? (?:\(\d{3}\)[ -]?\d{3}[ .-]? | [2-9]\d\d([.-])\d{3}\1) \d{4}  # (415) 555-0132
    | \((?!19|20\d\d)\d{2,5}\)[ -]?\d{3,5}(?:[ -]\d{2,4}){1,2}  # (71) 4233-6306
    | (?:0?86[ -]?)? 1[3-9]\d([ -]?)\d{4}\2\d{4}  # a Chinese mobile, whose ranges grow every year
    | 0[127]\d{3}[ ]?\d{3}[ ]?\d{3}  # a British number""",
    re.VERBOSE,
)
_NOT_A_PHONE_LAYOUT = re.compile(
    r"\d{1,3}(?:\.\d{3})+|.*000 ?000|\d{5}-\d{4}|.*\b\d\b.*\b\d\b.*"
)  # amount, ZIP+4, list
_MOST_DIGITS = 15  # by E.164, with the country code


def is_international(number: str, *, assigned: bool) -> bool:
    """Whether it has + or 00 and a country code, and is long enough or even in an `assigned` range."""
    digits = re.sub(r"\D", "", number.replace("(0)", ""))
    if number.lstrip("(").startswith("00"):
        digits = digits[2:]
    elif "+" not in number:
        return False
    if not 8 <= len(digits) <= _MOST_DIGITS or digits[0] == "0":
        return False
    for size in (1, 2, 3):
        if (code := int(digits[:size])) in phonenumbers.COUNTRY_CODE_TO_REGION_CODE:
            return not assigned or phonenumbers.is_valid_number(_number(code, digits[size:]))
    return False


def is_national(number: str, digits: str) -> bool:
    """Whether it is a phone number written without + or 00."""
    if not 8 <= len(digits) <= 14:
        return False
    if _TELLING_LAYOUT.fullmatch(number):
        return True
    if _NOT_A_PHONE_LAYOUT.fullmatch(number):
        return False
    if digits[0] == "0":
        regions = ("GB",) if number == digits else ("PL", *_DIALLED_WITH_ZERO)
        return len(digits) > 8 and digits[1] != "0" and any(_is_valid(digits[1:], where) for where in regions)
    for region, (code, length) in _HOME.items():
        prefix, national = digits[:-length], digits[-length:]
        # Britain and China need their 0 or their country code.
        allowed = ("", str(code)) if region in ("PL", "US") else (str(code),)
        if len(national) == length and prefix in allowed and _is_valid(national, region):
            return True
    return False


def _is_valid(national: str, region: str) -> bool:
    code = phonenumbers.country_code_for_region(region)
    return phonenumbers.is_valid_number_for_region(_number(code, national), region)


def _number(code: int, national: str) -> PhoneNumber:
    return PhoneNumber(code, int(national), italian_leading_zero=national[0] == "0" or None)
