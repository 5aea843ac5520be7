"""What payments hand to the bot: their flow, commands and buttons."""

from bot.chat.turn import Command, Door, Routes
from bot.config import Config
from bot.payments import endpoints
from bot.payments.commands import banking, books, dialogue, payees, requesting, settling, statements
from bot.payments.flow import PaymentFlow
from bot.settings import Settings
from flows.payment.bank.recognising import looks_like_statement
from flows.text import _, plain

EXAMPLE = "/pay 1500 EUR Acme GmbH DE89 3704 0044 0532 0130 00 invoice 17"
ROUTES = Routes(
    commands={
        "pay": Command(
            requesting.pay,
            "requester",
            _("Request a payment"),
            _("AMOUNT PAYEE ACCOUNT TITLE"),
            starts_thread=True,
            in_groups=True,
            takes_files=True,
            takes_albums=True,
            file_button=_("💸 Pay"),
            confirms_forwarded=True,
        ),
        "find": Command(
            books.find, "anyone", _("Find payments by payee, invoice, tax id or amount"), _("TEXT")
        ),
        "payees": Command(payees.listed, "accountant", _("The accounts on file"), _("[NAME]")),
        "bankfile": Command(
            banking.bankfile,
            "admin",
            _("Collect payments in a file for the bank"),
            _("[until DATE or NUMBER]"),
        ),
        "statement": Command(
            statements.read,
            "accountant",
            _("As a statement's caption: settle its payments"),
            takes_files=True,
            file_button=_("🏦 Read as a bank statement"),
            recognises=looks_like_statement,
        ),
        "report": Command(
            books.report, "accountant", _("A month's totals, spreadsheet and invoices"), plain("[2027-01]")
        ),
        "pause": Command(banking.pause, "admin", _("Hold all outgoing payments"), is_brake=True),
        "resume": Command(banking.resume, "admin", _("Release the held payments, or one"), _("[THREAD]")),
    },
    buttons={
        "pick": (dialogue.pick, "requester"),
        "pay": (dialogue.confirm, "requester"),
        "amend": (dialogue.amend, "requester"),
        "payees": (payees.listed, "accountant"),
        "payee": (payees.opened, "accountant"),
        "find": (books.find, "anyone"),
        "report": (books.report, "accountant"),
        "match": (statements.confirm, "accountant"),
        "unlist": (payees.unlist, "admin"),
        "bankfile": (banking.bankfile, "admin"),
        **dict.fromkeys(
            ("went", "stayed", "requeue", "byhand", "paynow", "filepaid"), (settling.ask, "admin")
        ),
        "said": (settling.confirm, "admin"),
    },
    dialogues={"pay": dialogue.typed},
    listeners=[requesting.without_the_slash],
    daily={
        "requester": [
            _(
                "Send me an invoice, as a file or a photo with {pay} as its caption, and tap Confirm.",
                pay=plain("/pay"),
            ),
            _("With no invoice, send {pay} alone, and I'll ask.", pay=plain("/pay")),
        ],
        "admin": [
            _(
                "{command} collects the payments that are due, in a file for the bank.",
                command=plain("/bankfile"),
            ),
            _("Send the bank's statement with {command} as its caption.", command=plain("/statement")),
        ],
        "accountant": [
            _(
                "{command}, as the caption of a bank statement, settles its payments.",
                command=plain("/statement"),
            ),
            _("{command} gives a month's totals, spreadsheet and invoices.", command=plain("/report")),
            _("{command} looks for a payment by payee, invoice, tax id or amount.", command=plain("/find")),
        ],
    },
    tips=[
        _("For example: {example}", example=EXAMPLE),
        _("Put {pay} in the caption of an invoice, or of a CSV or XLSX file of payments.", pay=plain("/pay")),
    ],
)
ENDPOINTS = endpoints.ENDPOINTS


def door(settings: Settings, config: Config) -> Door:
    return Door(PaymentFlow(settings, config), ROUTES)
