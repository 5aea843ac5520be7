"""Banking days: TARGET's for the euro, and for another currency those of its country."""

from datetime import date, timedelta
from functools import cache
from typing import TYPE_CHECKING

from flows.payment.payment import Payment

if TYPE_CHECKING:  # it is imported late, since most commands never need it
    from holidays import HolidayBase

_DAY = timedelta(days=1)
_BANKING_CENTRES = {"GB": "ENG", "CH": "ZH"}  # where the regions' holidays differ


@cache
def _closed(currency: str, year: int) -> HolidayBase:
    """Filled for one year, so that threads only ever read it."""
    import holidays

    if currency == "EUR":
        return holidays.financial_holidays("XECB", years=year)
    country = currency[:2]  # as ISO 4217 makes its codes
    try:
        kinds = {"public", "bank"} & {*holidays.country_holidays(country).supported_categories}
    except NotImplementedError:
        return holidays.HolidayBase(years=year)  # weekends alone
    return holidays.country_holidays(country, _BANKING_CENTRES.get(country), year, categories=kinds)


def _nearest(day: date, currency: str, step: timedelta) -> date:
    while not _closed(currency, day.year).is_working_day(day):
        day += step
    return day


def on_or_after(day: date, currency: str) -> date:
    return _nearest(day, currency, _DAY)


def after(day: date, currency: str) -> date:
    return on_or_after(day + _DAY, currency)


def pay_day(payment: Payment) -> str | None:
    """The last banking day that isn't late, as an ISO date."""
    if "due" not in payment:
        return None
    return _nearest(date.fromisoformat(payment["due"]), payment["currency"], -_DAY).isoformat()
