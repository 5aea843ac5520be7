"""Invented invoices: as XML, as pages typed out in a test, and as pages put together at random."""

import random
import re
from datetime import date, timedelta
from decimal import Decimal
from io import BytesIO
from pathlib import Path

import pypdfium2 as pdfium
import segno
from babel.dates import format_date
from babel.numbers import format_decimal
from PIL import Image, ImageFilter
from pypdf import PdfWriter

GERMAN, POLISH = "DE89370400440532013000", "PL61109010140000071219812874"
DUTCH, FRENCH = "NL91ABNA0417164300", "FR1420041010050500013M02606"
BRITISH = "GB29NWBK60161331926819"
KSEF_NUMBER = "5265877635-20250826-0100001AF629-AF"
_POLISH_GLYPHS = dict(
    zip(
        "ąćęłńśźżĆŁŚŻ",
        "aogonek cacute eogonek lslash nacute sacute zacute zdotaccent "  # noqa: SIM905
        "Cacute Lslash Sacute Zdotaccent".split(),
        strict=True,
    )
)
_POLISH_CODES = {ord(letter): code for code, letter in enumerate(_POLISH_GLYPHS, 14)}


def pdf(*pages, font="Helvetica", code=None, xml=None, turned=False):
    """Each page is text in columns. A line after # is large, after ~ in the footer, after ^ white."""
    glyphs = " ".join(f"/{name}" for name in _POLISH_GLYPHS.values())
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{' '.join(f'{4 + 2 * n} 0 R' for n in range(len(pages)))}]>>",
        f"<</Type/Font/Subtype/Type1/BaseFont/{font}"
        f"/Encoding<</BaseEncoding/WinAnsiEncoding/Differences[14 {glyphs}]>>>>",
    ]
    for page in pages:
        drawing = ("0 1 -1 0 842 0 cm\n" if turned else "") + _text(page) + (_squares(code) if code else "")
        box = "/MediaBox[0 0 842 595]/Rotate 90" if turned else "/MediaBox[0 0 595 842]"
        contents = f"/Contents {len(objects) + 2} 0 R"
        objects.append(f"<</Type/Page/Parent 2 0 R{box}/Resources<</Font<</F 3 0 R>>>>{contents}>>")
        objects.append(f"<</Length {len(drawing)}>>\nstream\n{drawing}\nendstream")
    data = pdf_of_objects(objects)
    if xml is None:
        return data
    writer = PdfWriter(clone_from=BytesIO(data))
    writer.add_attachment("factur-x.xml", xml)
    writer.write(saved := BytesIO())
    return saved.getvalue()


def pdf_of_objects(objects):
    body, table = "%PDF-1.7\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    trailer = f"trailer<</Size {size}/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF"
    return f"{body}xref\n0 {size}\n{table}{trailer}".encode()


def _text(page):
    drawing, y, footer_y = "", 800, 80
    for line in page.strip("\n").splitlines():
        mark = line.lstrip()[:1]
        if mark in ("#", "~", "^"):
            line = line.replace(mark, " ", 1)
        y, footer_y = y - (22 if mark == "#" else 13), footer_y - 12 * (mark == "~")
        for run in re.finditer(r"\S+(?: \S+)*", line):
            codes = run[0].translate(_POLISH_CODES).encode("cp1252").hex()
            size, at = {"#": (15, y), "~": (7, footer_y)}.get(mark, (9, y))
            drawing += (
                f"{int(mark == '^')} g BT /F {size} Tf {25 + 5.4 * run.start():.1f} {at} Td <{codes}> Tj ET\n"
            )
    return drawing


def _squares(content):
    rows = enumerate(segno.make_qr(content, encoding="utf-8").matrix)
    squares = (f"{450 + 2 * x} {220 - 2 * y} 2 2 re" for y, row in rows for x, dark in enumerate(row) if dark)
    return "0 g " + " ".join(squares) + " f"


def photo(data, degrees=0.0, height=1800, kind="JPEG"):
    """A PDF's first page, turned, a little blurred, and darker towards its foot."""
    page = pdfium.PdfDocument(data)[0].render(scale=height / 842).to_pil().convert("L")
    page = page.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    shade = Image.linear_gradient("L").resize(page.size).point(lambda level: level // 3)
    page.paste("black", mask=shade)
    page.filter(ImageFilter.GaussianBlur(0.4)).save(saved := BytesIO(), kind)
    return saved.getvalue()


def epc(amount="EUR119.00", account=GERMAN, payee="Eiche GmbH", title="Rechnung 17"):
    return "\n".join(["BCD", "002", "1", "SCT", "", payee, account, amount, "", "", title])


def ksef(inside="", total="1230", kind="VAT"):
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<Faktura xmlns="http://crd.gov.pl/wzor/2025/06/25/13775/">
  <Podmiot1>
    <DaneIdentyfikacyjne><NIP>5265877635</NIP><Nazwa>Lipa sp. z o.o.</Nazwa></DaneIdentyfikacyjne>
    <Adres><KodKraju>PL</KodKraju><AdresL1>ul. Leśna 4</AdresL1><AdresL2>90-001 Łódź</AdresL2></Adres>
  </Podmiot1>
  <Podmiot2><DaneIdentyfikacyjne><NIP>1111111111</NIP><Nazwa>Klon S.A.</Nazwa></DaneIdentyfikacyjne>
  </Podmiot2>
  <Fa>
    <KodWaluty>PLN</KodWaluty><P_2>FV 7/2027</P_2>
    <P_13_1>1000</P_13_1><P_14_1>230</P_14_1><P_14_1W>999</P_14_1W><P_15>{total}</P_15>
    <Adnotacje><P_18A>1</P_18A></Adnotacje><RodzajFaktury>{kind}</RodzajFaktury>{inside}
  </Fa>
</Faktura>""".encode()


def ubl(inside="", payable="119.00", kind="380", means="58", account=GERMAN):
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<Invoice xmlns="urn:oasis:names:specification:ubl:schema:xsd:Invoice-2">
  <ID>17</ID><DueDate>2027-02-01</DueDate><InvoiceTypeCode>{kind}</InvoiceTypeCode>
  <DocumentCurrencyCode>EUR</DocumentCurrencyCode>
  <AccountingSupplierParty><Party>
    <PostalAddress><StreetName>Waldweg 2</StreetName><CityName>Köln</CityName><PostalZone>50667</PostalZone>
      <Country><IdentificationCode>DE</IdentificationCode></Country></PostalAddress>
    <PartyTaxScheme><CompanyID>201/113/1</CompanyID><TaxScheme><ID>FC</ID></TaxScheme></PartyTaxScheme>
    <PartyTaxScheme><CompanyID>DE136695976</CompanyID><TaxScheme><ID>VAT</ID></TaxScheme></PartyTaxScheme>
    <PartyLegalEntity><RegistrationName>Eiche GmbH</RegistrationName></PartyLegalEntity>
  </Party></AccountingSupplierParty>
  <AccountingCustomerParty><Party><PartyName><Name>Klon S.A.</Name></PartyName></Party>
  </AccountingCustomerParty>
  <PaymentMeans>
    <PaymentMeansCode>{means}</PaymentMeansCode>
    <PayeeFinancialAccount><ID>{account}</ID></PayeeFinancialAccount>
  </PaymentMeans>{inside}
  <TaxTotal><TaxAmount currencyID="PLN">81.70</TaxAmount></TaxTotal>
  <TaxTotal><TaxAmount currencyID="EUR">19.00</TaxAmount></TaxTotal>
  <LegalMonetaryTotal>
    <TaxExclusiveAmount currencyID="EUR">100</TaxExclusiveAmount>
    <TaxInclusiveAmount currencyID="EUR">119</TaxInclusiveAmount>
    <PayableAmount currencyID="EUR">{payable}</PayableAmount>
  </LegalMonetaryTotal>
</Invoice>""".encode()


def cii(payable="119.00", kind="380", means="58", account=GERMAN):
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<CrossIndustryInvoice xmlns="urn:un:unece:uncefact:data:standard:CrossIndustryInvoice:100">
  <ExchangedDocument><ID>17</ID><TypeCode>{kind}</TypeCode></ExchangedDocument>
  <SupplyChainTradeTransaction>
    <ApplicableHeaderTradeAgreement>
      <SellerTradeParty><Name>Eiche GmbH</Name>
        <PostalTradeAddress><PostcodeCode>50667</PostcodeCode><LineOne>Waldweg 2</LineOne>
          <CityName>Köln</CityName><CountryID>DE</CountryID></PostalTradeAddress>
        <SpecifiedTaxRegistration><ID schemeID="VA">DE136695976</ID></SpecifiedTaxRegistration>
      </SellerTradeParty>
      <BuyerTradeParty><Name>Klon S.A.</Name></BuyerTradeParty>
    </ApplicableHeaderTradeAgreement>
    <ApplicableHeaderTradeSettlement>
      <InvoiceCurrencyCode>EUR</InvoiceCurrencyCode>
      <SpecifiedTradeSettlementPaymentMeans><TypeCode>{means}</TypeCode>
        <PayeePartyCreditorFinancialAccount><IBANID>{account}</IBANID></PayeePartyCreditorFinancialAccount>
      </SpecifiedTradeSettlementPaymentMeans>
      <SpecifiedTradePaymentTerms>
        <DueDateDateTime><DateTimeString format="102">20270201</DateTimeString></DueDateDateTime>
      </SpecifiedTradePaymentTerms>
      <SpecifiedTradeSettlementHeaderMonetarySummation>
        <TaxBasisTotalAmount>100</TaxBasisTotalAmount><TaxTotalAmount currencyID="EUR">19</TaxTotalAmount>
        <GrandTotalAmount>119</GrandTotalAmount><DuePayableAmount>{payable}</DuePayableAmount>
      </SpecifiedTradeSettlementHeaderMonetarySummation>
    </ApplicableHeaderTradeSettlement>
  </SupplyChainTradeTransaction>
</CrossIndustryInvoice>""".encode()


LANGUAGES = ("en_GB", "pl", "de", "fr", "nl")
# A column for each language, and a slash between wordings.
_WORDS = """
title   |Invoice/Tax Invoice|Faktura/Faktura VAT|Rechnung|Facture|Factuur
no      |No./number|nr/numer|Nr.|n°|nr./nummer
seller  |From/Supplier|Sprzedawca|Verkäufer|Vendeur/Émetteur|Leverancier/Van
buyer   |Bill to/Customer|Nabywca|Kunde/Rechnungsempfänger|Client/Facturé à|Klant/Factuuradres
issued  |Invoice date|Data wystawienia|Rechnungsdatum|Date de facture|Factuurdatum
due     |Due date/Payment due|Termin płatności|Fällig am/Zahlbar bis|Date d'échéance|Vervaldatum
item    |Paper|Papier|Papier|Papier|Papier
column  |Total/Amount|Wartość netto|Gesamt/Betrag|Total HT/Montant|Totaal/Bedrag
net     |Subtotal/Total excl. VAT|Razem netto|Nettobetrag/Zwischensumme|Total HT|Subtotaal/Totaal excl. btw
vat     |VAT/Tax|VAT/Kwota VAT|zzgl. MwSt./Umsatzsteuer|TVA|BTW
gross   |Total/Grand total|Razem brutto/Razem|Gesamtbetrag/Summe|Total TTC|Totaal/Totaal incl. btw
paid    |Deposit paid/Less advance|Zapłacono/Zaliczka|Anzahlung/Bereits gezahlt|Acompte|Aanbetaling
left    |Amount due/Balance due|Do zapłaty/Pozostało do zapłaty|Zahlbetrag/Restbetrag|Net à payer|Te betalen
tax     |VAT no.|NIP|USt-IdNr.|N° TVA|Btw-nummer
name    |Alder Ltd|Lipa sp. z o.o.|Eiche GmbH|Tilleul SARL|Wilg B.V.
street  |4 Mill Lane|ul. Leśna 4|Waldweg 2|8 rue Haute|Dijkweg 12
town    |York YO1 7HH|90-001 Łódź|50667 Köln|69001 Lyon|3511 AB Utrecht
id      |GB980780684|PL5265877635|DE136695976|FR40303265045|NL004495445B01
"""


def generated(seed):
    """A PDF, and what is true of it."""
    chance, column = random.Random(seed), seed % len(LANGUAGES)
    rows = [row.split("|") for row in _WORDS.strip().splitlines()]
    word = {key.strip(): chance.choice(cells[column].split("/")) for key, *cells in rows}
    locale, account = LANGUAGES[column], (BRITISH, POLISH, GERMAN, FRENCH, DUTCH)[column]
    currency, sign = {"en_GB": ("GBP", "£"), "pl": ("PLN", "zł")}.get(locale, ("EUR", "€"))
    form, colon = (
        chance.choice([f"{{}} {currency}", f"{{}} {sign}", f"{sign} {{}}"]),
        chance.choice(["", ":"]),
    )
    date_form = chance.choice(["yyyy-MM-dd", "dd.MM.yyyy", "d MMMM yyyy"])

    def figure(value):
        return form.format(re.sub(r"\s", " ", format_decimal(value, "#,##0.00", locale=locale)))

    items = [
        Decimal(chance.randrange(100, 10 ** chance.randint(3, 7))) / 100 for _ in range(chance.randint(1, 4))
    ]
    net, rate = sum(items), chance.choice([8, 19, 21, 23])
    vat = round(net * rate / 100, 2)
    paid = round(net / 3, 2) if chance.random() < 0.3 else 0
    sums = [(word["net"], net), (f"{word['vat']} {rate}%", vat), (word["gross"], net + vat)]
    sums += [(word["paid"], paid * chance.choice([1, -1]))] if paid else []
    sums += [(word["left"], net + vat - paid)] if paid or chance.random() < 0.5 else []
    number = chance.choice(["FV {}/2027", "2027-{:04}", "A{}", "{}/01/2027"]).format(chance.randint(1, 999))
    due = date(2027, 1, 1) + timedelta(chance.randrange(300))
    facts = [(word["issued"], "04.01.2027"), (word["due"], format_date(due, date_form, locale=locale))]
    seller = [word["name"], word["street"], word["town"], f"{word['tax']}: {word['id']}"]
    buyer = [word["buyer"] + colon, "Klon S.A.", "ul. Polna 1", "00-001 Warszawa", "NIP: 111-111-11-11"]
    bank = "IBAN: " + chance.choice([account, " ".join(re.findall(".{1,4}", account))])

    def listed(pairs, indent):
        match chance.choice(["beside", "after", "under"]):
            case "beside":
                return [f"{'':{indent}}{label + colon:28}{value:>18}" for label, value in pairs]
            case "after":
                return [f"{'':{indent}}{label}: {value}" for label, value in pairs]
        return [
            "".join(f"{part:{max(map(len, pair)) + 3}}" for part, pair in zip(row, pairs, strict=True))
            for row in zip(*pairs, strict=True)
        ]

    match chance.choice(["columns", "buyer first", "letterhead", "footer"]):
        case "columns":
            parties = [f"{a:50}{b}" for a, b in zip([word["seller"] + colon, *seller], buyer, strict=True)]
        case "buyer first":
            parties = [*buyer, "", word["seller"] + colon, *seller]
        case "letterhead":
            parties = [*(f"{'':60}{line}" for line in seller), "", *buyer]
        case "footer":
            parties = [*buyer[1:], *(f"~{line}" for line in seller)]
    lines = [
        f"#{word['title']} {word['no']} {number}",
        *("", *parties, "", *listed(facts, chance.choice([0, 45])), "", f"{word['column']:>88}"),
        *(f"{word['item']:40}1{figure(item):>24}{figure(item):>23}" for item in items),
        *("", *listed([(label, figure(value)) for label, value in sums], 42), "", "", bank),
    ]
    truth = {"amount": f"{net + vat - paid:.2f}", "currency": currency, "payee": word["name"]}
    truth |= {"account": account, "tax_id": word["id"], "number": number, "due": due, "payable": True}
    return pdf("\n".join(lines), font=chance.choice(["Helvetica", "Times-Roman", "Courier"])), truth


def typed_out(file="invoice_pages.txt"):
    """The pages of such a file by name, each with what is true of it."""
    fields = ("amount", "currency", "payee", "account", "tax_id", "number", "due", "reason")
    pages = {}
    for entry in Path(__file__).with_name(file).read_text().split("=== ")[1:]:
        head, _, page = entry.partition("\n")
        name, *values = (value.strip() or None for value in head.split("|"))
        truth = dict(zip(fields, values, strict=True))
        pages[name] = pdf(page), truth | {"due": truth["due"] and date.fromisoformat(truth["due"])}
    return pages
