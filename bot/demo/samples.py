"""Files to attach in the demo. The people are made up, and the accounts are textbook examples."""

import hashlib
from datetime import UTC, datetime
from xml.etree.ElementTree import Element, SubElement, tostring

from defusedxml.ElementTree import fromstring

from bot.demo.printing import in_rows, pdf

COMPANY = "Example Trading Ltd"
COMPANY_IBAN = "IE29AIBK93115212345678"
ACME_IBAN = "DE89 3704 0044 0532 0130 00"

BATCH = f"""\
payee,account,amount,currency,title
Acme GmbH,{ACME_IBAN},640.00,EUR,invoice 31
Tulip Print BV,NL91 ABNA 0417 1643 00,215.50,EUR,brochures
Atelier Lune SARL,FR14 2004 1010 0505 0001 3M02 606,980.00,EUR,photo shoot
""".encode()

COMPLAINT = b"""\
Complaint no. 2027/014

Jan Kowalski (PESEL 44051401359) of ul. Lipowa 12/4, 00-950 Warszawa, writes \
that his desk arrived scratched. He asks for 240.00 EUR back, to the account \
PL61 1090 1014 0000 0712 1981 2874.

Mr Kowalski can be reached at jan.kowalski@example.com or on +48 601 234 567. \
The case is handled by Emily Carter.
"""


def contract() -> bytes:
    """It has values that wrap, a table, and a signature."""
    terms = [
        f"{COMPANY} employs Jan Kowalski, PESEL 44051401359, of ul. Lipowa",
        "12/4, 00-950 Warszawa, as a warehouse manager from 1 March 2027.",
        "",
        "The salary of 4,200.00 EUR a month is paid to the account PL61 1090 1014",
        "0000 0712 1981 2874. Payslips go to jan.kowalski@example.com.",
    ]
    contacts = [
        ("Name", "Phone", "Relation"),
        ("Maria Kowalska", "+48 601 234 567", "wife"),
        ("Piotr Kowalski", "+48 602 345 678", "son"),
    ]
    lines = [(60, 80, 20, "Employment contract"), *in_rows(120, [60], [(line,) for line in terms])]
    lines += [(60, 240, 13, "In an emergency"), *in_rows(265, [60, 200, 340], contacts)]
    lines += [(60, 400, 10, "For the employer: Emily Carter")]
    signature = "70 470 m 100 540 110 440 130 480 c 150 520 150 450 175 478 c 190 495 200 470 225 485 c"
    return pdf(lines, f"q 0 0 0.5 RG {signature} S Q\n")


def statement(bank_file: bytes, *, returned: bool = False) -> bytes:
    """The stand-in bank: a camt.053 in which every transfer of this pain.001 is booked, or comes back."""
    now = datetime.now(UTC)
    created = now.isoformat(timespec="seconds")
    statement_id = hashlib.sha256(bank_file + bytes(returned)).hexdigest()[:16].upper()
    document = Element("Document", xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.02")
    message = _add(document, "BkToCstmrStmt")
    _fill(_add(message, "GrpHdr"), {"MsgId": statement_id, "CreDtTm": created})
    report = _add(message, "Stmt")
    _fill(report, {"Id": statement_id, "CreDtTm": created, "Acct/Id/IBAN": COMPANY_IBAN})
    balance = _add(report, "Bal")
    _add(balance, "Tp/CdOrPrtry/Cd", "CLBD")
    _add(balance, "Amt", "250000.00", Ccy="EUR")
    _fill(balance, {"CdtDbtInd": "CRDT", "Dt/Dt": now.date().isoformat()})
    for number, transfer in enumerate(fromstring(bank_file).iterfind(".//{*}CdtTrfTxInf"), 1):
        _book(_add(report, "Ntry"), transfer, f"{statement_id}-{number}", now.date().isoformat(), returned)
    return bytes(tostring(document, encoding="utf-8", xml_declaration=True))


def _book(entry: Element, transfer: Element, bank_reference: str, day: str, returned: bool) -> None:
    for amount in transfer.iterfind("{*}Amt/{*}InstdAmt"):
        _add(entry, "Amt", amount.text, Ccy=amount.attrib["Ccy"])
    _fill(
        entry,
        {
            "CdtDbtInd": "CRDT" if returned else "DBIT",
            "Sts": "BOOK",
            "BookgDt/Dt": day,
            "AcctSvcrRef": bank_reference,
            "BkTxCd/Prtry/Cd": "TRANSFER",
        },
    )
    _fill(
        _add(entry, "NtryDtls/TxDtls"),
        {
            "Refs/EndToEndId": transfer.findtext("{*}PmtId/{*}EndToEndId"),
            "RltdPties/Cdtr/Nm": transfer.findtext("{*}Cdtr/{*}Nm"),
            "RmtInf/Ustrd": transfer.findtext("{*}RmtInf/{*}Ustrd"),
            "RtrInf/Rsn/Cd": "AC04" if returned else None,  # the account is closed
        },
    )


def _add(parent: Element, path: str, text: str | None = None, **attributes: str) -> Element:
    for tag in path.split("/"):
        parent = SubElement(parent, tag)
    parent.text = text
    parent.attrib.update(attributes)
    return parent


def _fill(parent: Element, texts: dict[str, str | None]) -> None:
    for path, text in texts.items():
        if text:
            _add(parent, path, text)
