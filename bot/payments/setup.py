"""What the settings and signoff.toml say about payments, and what `signoff doctor` makes of it."""

from bot.config import Config, Step
from bot.engine.core import Tx
from bot.findings import Findings
from bot.quorum import can_fill
from bot.settings import Settings
from flows import kit
from flows.payment.accounts import shortened
from flows.payment.bank.payers import Format, Payer
from flows.payment.policy import Policy, Tier
from flows.payment.rails.bank import BankRail
from flows.payment.rails.base import Rail
from flows.payment.rails.http import HttpRail

_ABROAD = "outside the EEA or in a foreign currency need both parties' addresses:"


def payers_of(settings: Settings, config: Config) -> list[Payer]:
    if config.payment.accounts or not (settings.payer_name and settings.payer_iban):
        return [account.payer for account in config.payment.accounts]
    version: Format = "pain.001.001.09" if settings.bank_file_version == "09" else "pain.001.001.03"
    return [Payer(settings.payer_name, settings.payer_iban, version, is_lenient=True)]


def rail_for(settings: Settings, config: Config) -> Rail:
    if settings.payment_url and settings.payment_secret:
        return HttpRail(settings.payment_url, settings.payment_secret, settings.payment_timeout)
    return BankRail(payers_of(settings, config))


def _steps(steps: list[Step]) -> list[kit.Step]:
    return [{"group": step.group, "approvals": step.approvals} for step in steps]


def policy_of(settings: Settings, config: Config) -> Policy:
    tiers = [
        Tier(
            tier.currency,
            tier.above,
            _steps(tier.steps),
            tier.confirm,
            {"after_s": tier.escalate.after, "to": tier.escalate.to} if tier.escalate else None,
        )
        for tier in config.payment.tiers
    ]
    categories = {name: _steps(category.steps) for name, category in config.payment.categories.items()}
    limits = (settings.default_currency, settings.approval_threshold, settings.auto_pay_limit)
    return Policy(config.policy_id, *limits, config.payment.slice_window, tiers, categories)


def check_settings(findings: Findings, settings: Settings, config: Config) -> None:
    if not findings.can_check("payments", "payment_url", "payer_name", "payer_iban"):
        return
    if settings.white_list_url:
        findings.ok(
            "payments", "in PLN are checked against the white list at WHITE_LIST_URL, which was not called"
        )
    if rail_for(settings, config).provider:
        findings.ok("payments", "go to the provider at PAYMENT_URL, which was not called")
    elif config.payment.accounts:
        _check_accounts(findings, settings, payers_of(settings, config))
    elif settings.payer_name and settings.payer_iban:
        findings.ok("payments", f"go by bank file, from the account of {settings.payer_name}")
        findings.note("payments", f"{_ABROAD} give the account under [[payment.accounts]], with its address")
    elif settings.payer_name or settings.payer_iban:
        findings.fail("payments", f"{'PAYER_IBAN' if settings.payer_name else 'PAYER_NAME'}: set it too")
    else:
        findings.note("payments", "are made by hand until you set PAYER_NAME and PAYER_IBAN, or PAYMENT_URL")


def _check_accounts(findings: Findings, settings: Settings, payers: list[Payer]) -> None:
    for payer in payers:
        currencies, account = ", ".join(payer.currencies) or "any other currency", shortened(payer.iban)
        findings.ok("payments", f"in {currencies} go by {payer.format} file, from {account}")
        if not payer.address and payer.format != "elixir":
            findings.note("payments", f"{_ABROAD} give {account} an address")
    if settings.payer_name or settings.payer_iban:
        findings.note("payments", "PAYER_NAME and PAYER_IBAN are not used beside [[payment.accounts]]")
    if all(payer.currencies and settings.default_currency not in payer.currencies for payer in payers):
        findings.note("payments", f"no account has {settings.default_currency}, which is DEFAULT_CURRENCY")


def check_data(findings: Findings, tx: Tx) -> None:
    tiers, limit = tx.config.payment.tiers, f"{tx.settings.approval_threshold} {tx.settings.default_currency}"
    in_file = f"tiers in {tx.settings.config_file}: {len(tiers)}"
    findings.ok("policy", in_file if tiers else f"any one approver decides above {limit}")
    if tx.fact("paused"):
        findings.note("payments", "are paused. An admin's /resume releases them")
    routes = {f"above {tier.above} {tier.currency}": tier.steps for tier in tiers}
    routes |= {f"for #{name}": category.steps for name, category in tx.config.payment.categories.items()}
    for which, steps in routes.items():
        if not can_fill([tx.people.members(s.group) for s in steps for _ in range(s.approvals)]):
            findings.fail("policy", f"revocations left too few approvers {which}. Edit [groups]")
