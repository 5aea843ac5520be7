"""Invoices to send in the demo. The firms are made up, and their numbers are textbook examples."""

from datetime import date, timedelta
from decimal import Decimal

from bot.demo.printing import in_rows, pdf
from bot.demo.samples import ACME_IBAN, COMPANY

USUAL, CHANGED_ACCOUNT = "invoice-17.pdf", "invoice-18.pdf"
KSEF = "5265877635-20250826-0100001AF629-AF.xml"  # KSeF names a download after its number


def named(name: str, today: date) -> bytes | None:
    if name == USUAL:
        return _acme("17", today, "Office chairs", 4, Decimal(375), ACME_IBAN)
    if name == CHANGED_ACCOUNT:
        return _acme("18", today, "Desk lamps", 5, Decimal(90), "PL61 1090 1014 0000 0712 1981 2874")
    return _ksef(today) if name == KSEF else None


def _acme(number: str, today: date, item: str, count: int, price: Decimal, account: str) -> bytes:
    """Due at once, so that the demo shows it paid."""
    total = f"{count * price:,.2f}"
    seller = ["Waldweg 2", "50667 Köln", "VAT no. DE136695976"]
    facts = [("Invoice date", f"{today:%d %b %Y}"), ("Due date", f"{today:%d %b %Y}")]
    table = [("Description", "Quantity", "Unit price", "Amount"), (item, str(count), f"{price:.2f}", total)]
    sums = [("Subtotal", total), ("VAT 0%", "0.00"), ("Amount due", f"{total} EUR")]
    lines = [(60, 70, 20, "Acme GmbH"), (380, 70, 20, f"Invoice {number}")]
    lines += in_rows(95, [60], [(one,) for one in seller]) + in_rows(95, [380, 470], facts)
    lines += in_rows(190, [60], [("Bill to:",), (COMPANY,), ("1 Quay Street",), ("Galway, Ireland",)])
    lines += in_rows(310, [60, 280, 380, 470], table) + in_rows(370, [380, 470], sums)
    lines += in_rows(470, [60], [("Reverse charge. Please pay by transfer.",), (f"IBAN: {account}",)])
    return pdf(lines)


def _ksef(today: date) -> bytes:
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<Faktura xmlns="http://crd.gov.pl/wzor/2025/06/25/13775/">
  <Podmiot1>
    <DaneIdentyfikacyjne><NIP>5265877635</NIP><Nazwa>Drukarnia Lipa sp. z o.o.</Nazwa></DaneIdentyfikacyjne>
    <Adres><KodKraju>PL</KodKraju><AdresL1>ul. Leśna 4</AdresL1><AdresL2>90-001 Łódź</AdresL2></Adres>
  </Podmiot1>
  <Podmiot2><DaneIdentyfikacyjne><BrakID>1</BrakID><Nazwa>{COMPANY}</Nazwa></DaneIdentyfikacyjne></Podmiot2>
  <Fa>
    <KodWaluty>PLN</KodWaluty><P_1>{today}</P_1><P_2>FV 7/{today.year}</P_2>
    <P_13_1>4000.00</P_13_1><P_14_1>920.00</P_14_1><P_15>4920.00</P_15>
    <RodzajFaktury>VAT</RodzajFaktury>
    <FaWiersz><NrWierszaFa>1</NrWierszaFa><P_7>Katalog A4</P_7><P_8B>500</P_8B><P_11>4000.00</P_11></FaWiersz>
    <Platnosc>
      <TerminPlatnosci><Termin>{today + timedelta(7)}</Termin></TerminPlatnosci>
      <RachunekBankowy><NrRB>27114020040000300201355387</NrRB></RachunekBankowy>
    </Platnosc>
  </Fa>
</Faktura>
""".encode()
