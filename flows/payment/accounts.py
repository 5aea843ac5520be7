"""Bank accounts: an IBAN, kept compact and in upper case, or "account:TEXT" for anything else."""

import re
import unicodedata
from functools import cache

from flows.payment.names import excerpt, refuse_hidden
from flows.text import Refusal, _

OTHER = "account:"
MAX_OTHER_LENGTH = 100
SEPARATOR = r"[\s\-‐-―]"

# By the countries with which IBANs begin.
_NEW_IN_SEPA = {"AL", "MD", "ME", "MK"}  # schwifty doesn't know that they have joined
_SEPA_BEYOND_THE_EEA = _NEW_IN_SEPA | {"AD", "CH", "GB", "GG", "GI", "IM", "JE", "MC", "SM", "VA"}
_IBAN_SHAPE = re.compile(r"[A-Z]{2}[0-9]{2}[A-Z0-9]+")


def parse_account(text: str) -> str:
    text = text.strip()
    if text[: len(OTHER)].lower() == OTHER:
        return _other_account(text[len(OTHER) :])
    compact = _compact(text)
    if not _IBAN_SHAPE.fullmatch(compact):
        raise Refusal(
            _(
                "I can't read {text} as an account. Send an IBAN, a Polish number of 26 digits, "
                "or account:TEXT for any other kind.",
                text=excerpt(text),
            )
        )
    _check_iban(compact)
    return compact


def is_iban(account: str) -> bool:
    """Whether an account from `parse_account` is an IBAN."""
    return bool(_IBAN_SHAPE.fullmatch(account))


def iban_or_none(text: str) -> str | None:
    try:
        account = parse_account(text)
    except Refusal:
        return None
    return account if is_iban(account) else None


def spaced(account: str) -> str:
    return " ".join(re.findall(".{1,4}", account)) if is_iban(account) else account


def shortened(account: str) -> str:
    start = 4 if is_iban(account) else len(OTHER)
    return f"{account[:start]} … {account[-4:]}" if len(account) > start + 7 else account


def bank_name(account: str) -> str | None:
    from schwifty import IBAN

    return IBAN(account).bank_name if is_iban(account) else None


def bank_bic(account: str) -> str | None:
    from schwifty import IBAN

    return str(bic) if is_iban(account) and (bic := IBAN(account).bic) else None


def in_eea(account: str) -> bool:
    return in_sepa(account) and account[:2] not in _SEPA_BEYOND_THE_EEA


def in_sepa(account: str) -> bool:
    return is_iban(account) and _is_sepa_country(account[:2])


@cache
def _is_sepa_country(country: str) -> bool:
    from schwifty import IBAN

    return country in _NEW_IN_SEPA or IBAN(country, allow_invalid=True).in_sepa_zone


@cache
def iban_length(country: str) -> int | None:
    """None for a country without IBANs."""
    from schwifty import IBAN
    from schwifty.exceptions import InvalidCountryCode

    try:
        return IBAN(country, allow_invalid=True).spec.iban_length
    except InvalidCountryCode:
        return None


def _compact(text: str) -> str:
    compact = re.sub(SEPARATOR, "", unicodedata.normalize("NFKC", text)).upper()
    compact = re.sub("^IBAN:?", "", compact)
    return "PL" + compact if re.fullmatch("[0-9]{26}", compact) else compact


def _check_iban(iban: str) -> None:
    from schwifty import IBAN
    from schwifty.exceptions import SchwiftyException

    country, shown = iban[:2], shortened(iban)
    if not (length := iban_length(country)):
        raise Refusal(
            _(
                "No IBAN starts with {country}: {account}. Check it, or write account:TEXT if it is no IBAN.",
                country=country,
                account=shown,
            )
        )
    if len(iban) != length:
        raise Refusal(
            _(
                "An IBAN from {country} has {length} characters, but {account} has {found}. "
                "Check it and send it again.",
                country=country,
                length=length,
                account=shown,
                found=len(iban),
            )
        )
    try:
        IBAN(iban)
    except SchwiftyException:
        raise Refusal(
            _("That IBAN's check digits don't match: {account}. Check it and send it again.", account=shown)
        ) from None


def _other_account(text: str) -> str:
    refuse_hidden(text.strip())
    text = " ".join(unicodedata.normalize("NFC", text).strip().strip('"“”„').split())
    # An IBAN stays one behind the prefix. Otherwise it would slip past its check digits and the register.
    compact = _compact(text)
    if is_iban(compact) and len(compact) == iban_length(compact[:2]):
        _check_iban(compact)
        return compact
    if not 0 < len(text) <= MAX_OTHER_LENGTH:
        raise Refusal(
            _(
                "Write the account like account:12345678, in at most {limit} characters.",
                limit=MAX_OTHER_LENGTH,
            )
        )
    return OTHER + text
