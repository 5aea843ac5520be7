"""What the settings and signoff.toml say about payments, and what `signoff doctor` makes of it."""

from bot.config import Config, Step
from bot.engine.core import Tx
from bot.findings import Findings
from bot.quorum import can_fill
from bot.settings import Settings
from flows import kit
from flows.payment.policy import Policy, Tier
from flows.payment.rails.bank import BankRail
from flows.payment.rails.base import Rail
from flows.payment.rails.http import HttpRail


def rail_for(settings: Settings) -> Rail:
    if settings.payment_url and settings.payment_secret:
        return HttpRail(settings.payment_url, settings.payment_secret, settings.payment_timeout)
    return BankRail()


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


def check_settings(findings: Findings, settings: Settings) -> None:
    if not findings.can_check("payments", "payment_url", "payer_name", "payer_iban"):
        return
    if rail_for(settings).provider:
        findings.ok("payments", "go to the provider at PAYMENT_URL, which was not called")
    elif settings.payer_name and settings.payer_iban:
        findings.ok("payments", f"go by bank file, from the account of {settings.payer_name}")
    elif settings.payer_name or settings.payer_iban:
        findings.fail("payments", f"{'PAYER_IBAN' if settings.payer_name else 'PAYER_NAME'}: set it too")
    else:
        findings.note("payments", "are made by hand until you set PAYER_NAME and PAYER_IBAN, or PAYMENT_URL")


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
