"""How invoices word things, in English, Polish, German, French and Dutch, and always in that order.

The patterns match `folded` text. A wording that is missing here should only leave a value out.
"""

import re
from functools import cache

from flows.payment.names import without_accents


def folded(text: str) -> str:
    """In small letters without accents, and of the same length: ß becomes s."""
    return "".join(map(_folded, text))


@cache
def _folded(char: str) -> str:
    return {"’": "'", "−": "-", "–": "-", "‑": "-"}.get(char) or (without_accents(char).lower() or char)[0]


def _any(*languages: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{'|'.join(languages)})(?![a-z])")


# Titles.
INVOICE = _any(
    r"(?:(?:tax|vat|commercial|sales|final|pro ?-?forma) )?invoice|bill(?= (?:no|number|#))",
    r"(?:e-)?faktura(?: (?:vat|koncowa|zaliczkowa|sprzedazy|korygujaca|korekta|marza|pro ?-?forma))*"
    r"|rachunek(?= nr \S{1,20}$)",
    r"(?:ihre |pro ?-?forma[ -]?)?(?:handels|schluss|abschlags|teil|miet|anzahlungs)?rechnung",
    r"(?:votre )?facture(?: d'acompte| de solde| pro ?-?forma)?",
    r"(?:uw |verkoop|pro ?-?forma ?)?factuur",
)
CREDIT_NOTE = _any(
    r"credit (?:note|memo|invoice)",
    r"nota (?:kredytowa|uznaniowa)",
    r"gutschrift|storno-?rechnung|rechnungskorrektur|korrekturrechnung",
    r"(?:facture d')?avoir|note de credit",
    r"credit ?(?:nota|factuur)",
)
OTHER_DOCUMENT = _any(
    r"(?:bank |account )?statement(?: of account)?|quot(?:e|ation)|estimate|purchase order|order confirmation"
    r"|delivery note|packing slip|(?:payment )?reminder|remittance advice",
    r"wyciag(?: bankowy| z rachunku)?|oferta|zamowienie|wezwanie do zaplaty|potwierdzenie (?:przelewu|salda)",
    r"kontoauszug|angebot|kostenvoranschlag|auftragsbestatigung|lieferschein|(?:\d\. )?mahnung"
    r"|zahlungs(?:erinnerung|avis)",
    r"releve(?: de compte)?|devis|bon de (?:commande|livraison)|relance|rappel",
    r"(?:rekening)?afschrift|offerte|orderbevestiging|pakbon|(?:betalings)?herinnering|aanmaning",
)
SELF_BILLED = _any(r"self-?bill\w*|samofakturowanie|selbst ausgestellte|gutschriftsverfahren|autofacturation")
CORRECTION = _any(r"koryg\w+|korekta")
REPLACES = _any(
    r"(?:corrected|revised|amended|replacement) invoice"
    r"|(?:replaces|supersedes|corrects) (?:\w+ ){0,2}invoice",
    r"faktura (?:vat )?(?:korygujaca|korekta)|korekta (?:do )?faktury|zastepuje fakture",
    r"(?:korrigierte|berichtigte|geanderte) rechnung|ersetzt (?:\w+ ){0,2}rechnung",
    r"facture rectificative|annule et remplace",
    r"(?:gecorrigeerde|herziene) factuur|vervangt (?:\w+ ){0,2}factuur",
)
PRO_FORMA = _any(r"pro ?-?forma\w*")
_NO = r"(?:number|numer|nummer|numero|no|nr|n ?°|id)(?![a-z])\.?|#"
NUMBER_LABEL = re.compile(
    rf"(?:{INVOICE.pattern}|{CREDIT_NOTE.pattern})(?: ?/ ?[a-z]+)?(?: ?\([^)]*\))*[ -]?(?:{_NO})?"
    rf"|(?:rechnungs|factuur|gutschrifts?)[ -]?(?:{_NO})"
    rf"|(?:{_NO}) (?:faktury|de (?:la )?facture|facture|d'avoir)"
)
BARE_NUMBER_LABEL = re.compile(_NO)
_NUMBER = re.compile(r"(?:[A-Z]{1,5} )?(?=[\w/.-]*[0-9])[A-Za-z0-9](?:[\w/.-]{0,38}[A-Za-z0-9])?")
_AFTER_NUMBER = re.compile(r"$|[,;.]? (?:vom|du|van|z dnia|dated?|of|from|oryginal|original|kopia|[(|·-])")
_DATE = re.compile(r"\d\d?([.-])\d\d?\1\d{4}|\d{4}-\d\d-\d\d")  # 6/01/2027 is a usual number in Poland

# Labels of sums. Each has to match a whole label.
BALANCE = _any(
    r"(?:total |invoice )?balance (?:due|to pay|payable)|(?:remaining|outstanding) (?:balance|amount)"
    r"|amount (?:outstanding|remaining)|left to pay",
    r"(?:kwota )?pozosta(?:lo|je|la)(?: kwota)? do zaplaty|do doplaty",
    r"noch zu zahlen(?:der betrag)?|restbetrag|offener betrag|restzahlung|verbleibender betrag",
    r"(?:reste|restant|solde|montant restant) (?:a (?:payer|regler)|du)",
    r"nog te (?:betalen|voldoen)|openstaand(?: bedrag| saldo)?|restant te betalen",
)
TO_PAY = _any(
    r"(?:total )?(?:amount|total|payment) (?:now )?(?:due|payable|to pay|to be paid)|to pay|please pay",
    r"(?:(?:razem|kwota|lacznie|suma|ogolem|naleznosc|wartosc) )?do zaplaty(?: brutto)?",
    r"zahl(?:ungs)?betrag|(?:(?:gesamt|betrag|summe) )?zu (?:be)?zahlen(?:der (?:gesamt)?betrag)?"
    r"|falliger (?:gesamt)?betrag|uberweisungsbetrag",
    r"(?:(?:(?:montant )?total|montant|somme) )?(?:(?:net|ttc) )?a (?:payer|regler)(?: ttc)?"
    r"|(?:total|montant) du(?: ttc)?",
    r"(?:totaal ?)?(?:bedrag )?te (?:betalen|voldoen)(?: bedrag)?(?: incl\.? btw)?",
)
_WITH_TAX = (
    r"\(?(?:inc|incl|including|inkl|inklusive|inclusief|with|z|met)\.? ?(?:vat|tax|gst|mwst|ust|btw)\.?\)?"
)
_NO_TAX = (
    r"\(?(?:ex|excl|excluding|exkl|exclusief|before|without|ohne|bez)\.? ?(?:vat|tax|gst|mwst|ust|btw)\.?\)?"
)
TOTAL = _any(
    r"total(?: amount| price)?",
    r"razem|suma|ogolem|lacznie",
    r"summe|gesamt|gesamtpreis",
    r"totaal(?:bedrag)?",
)
GROSS = _any(
    rf"(?:[a-z]+ ){{1,2}}{_WITH_TAX}",
    r"(?:grand|invoice|gross) (?:total|amount)|total (?:gross|invoice(?: amount| value)?)",
    r"(?:(?:razem|suma|wartosc|kwota) )?brutto|kwota naleznosci ogolem|wartosc faktury",
    r"(?:rechnungs|gesamt|end|brutto)(?:betrag|summe)(?: brutto)?|(?:summe|gesamt) brutto",
    r"(?:montant total|total|montant) t\.?t\.?c|total general|montant total",
    r"factuur(?:bedrag|totaal)|eindtotaal|totaal factuur(?:bedrag)?",
)
NET = _any(
    rf"(?:[a-z]+ ){{1,2}}{_NO_TAX}",
    r"sub-? ?total|net(?: total| amount)?|total net|untaxed amount",
    r"(?:(?:razem|suma|wartosc|kwota) )?netto",
    r"netto(?:betrag|summe)|(?:summe|gesamt|gesamtbetrag) netto|zwischensumme(?: netto)?",
    r"(?:sous-total|total|montant) h\.?t|sous-total",
    r"subtotaal",
)
VAT = _any(
    r"(?:(?:total|kwota|podatek|razem|zzgl\.?|montant|totaal|sales) )?"
    r"(?:vat|tax(?:es)?|mwst|ust|umsatzsteuer|mehrwertsteuer|steuerbetrag|t\.?v\.?a|btw)(?: total| amount)?"
)
TENDER = _any(  # how a till's receipt shows a payment
    r"(?:visa|mastercard|amex|credit|debit)(?: card)?|card|cash|paypal",
    r"karta(?: platnicza)?|gotowka",
    r"(?:ec-|kredit)karte|bar(?:zahlung)?",
    r"carte bancaire|cb|especes",
    r"contant|pin|ideal",
)
# Found anywhere in a line.
PREPAID = _any(
    r"paid|deposit|advance|prepa\w+|payments?(?: received| made| on|/credits)|less|credits? applied|retention"
    r"|withh\w+|received|credit(?:ed)? of",
    r"(?:za|o)placon[oa]|wplac\w+|zaliczk\w+|przedplat\w+|nadplat\w+|otrzymano|wplata",
    r"anzahlung\w*|(?:be|ge)zahlt|abzgl|abzuglich|abschlags\w+|erhalten\w*|guthaben|vorauszahlung\w*",
    r"acomptes?|deja (?:regle|paye|verse)e?|regle|paye|arrhes|retenue",
    r"aanbetaling|(?:aan|vooruit)?betaald|voorschot|voldaan|ontvangen",
)
REBATE = _any(r"discount|rabat|rabatt|nachlass|remise|korting")
REMAINDER = _any(r"balance|remain\w+|pozost\w+|rest\w*|verbleib\w+|offen\w*|solde|openstaand\w*|saldo")
STILL_DUE = _any(
    r"due|payable|required|do (?:za|w)platy|fallig|zu zahlen|a (?:verser|payer|regler)|te betalen"
)
DISCOUNT = _any(r"skont\w+|escompte|betalingskorting|(?:early|prompt)[ -]\w+|discount if|if paid")
REQUEST = _any(
    r"please (?:pay|transfer|remit)",
    r"prosimy o (?:wplate|zaplate|przelew)",
    r"uberweisen sie|zahlen sie",
    r"(?:merci de|veuillez) (?:regler|payer|virer)",
    r"gelieve|verzoeken (?:wij )?u",
)
CAPITAL = _any(r"\w*[ck]apita+l\w*|indemnite")
TAX_WORD = _any(r"vat|tax\w*|netto\w*|net|mwst|ust|\w*steuer\w*|tva|ht|btw|podat\w+|w tym")
PAGE_COUNT = re.compile(r"(?:page|strona|seite|pagina|blad):? \d+ ?(?:of|z|von|sur|van|/) ?(\d{1,3})\b")

DUE_DATE = _any(
    r"(?:payment )?due(?: date| on| by)?|date due|pay(?:able|ment)? (?:by|before)",
    r"(?:termin|data) (?:platnosci|zaplaty)|(?:platne|zaplac|wplate|zaplate) do(?: dnia)?"
    r"|(?:termin|w terminie)(?=:)",
    r"fallig(?: am| bis| zum)?|falligkeit(?:sdatum)?|zahlungsziel|zahlbar(?: [\w ]{1,30})? bis(?: zum)?"
    r"|bis(?: zum| spatestens)?(?= \S+ (?:auf|ohne abzug|netto))|bis spatestens(?: zum)?",
    r"(?:date d')?echeance(?: le)?|date limite de (?:paiement|reglement)"
    r"|a (?:payer|regler) (?:avant|au plus tard) le",
    r"vervaldatum|vervaldag|uiterste betaaldatum|(?:te )?betalen (?:voor|uiterlijk)",
)
_CARD = _any(r"\w*(?:card|kart[aey]|carte|kaart)|paypal")
_OR_BY_TRANSFER = _any(r"(?:transfer|przelew\w*|uberweisung|virement|overboeking),? (?:or|lub|oder|ou|of)")
_COLLECTED = _any(
    r"direct debit|will be (?:automatically )?(?:debited|collected|charged)|auto-?pay",
    r"polecenie zaplaty|poleceniem zaplaty",
    r"\w*lastschrift\w*|abgebucht|bankeinzug|eingezogen|buchen wir|ziehen wir",
    r"prelevement|prelevee?",
    r"(?:automatische |sepa[ -])?incasso|afgeschreven|geincasseerd|domiciliering|schrijven .{1,60} af",
)
PAID_STAMP = _any(r"paid", r"(?:za|o)placon[oa]", r"bezahlt", r"acquittee|reglee", r"betaald|voldaan")
_PAID = _any(
    r"paid in full|(?:has been|was|already) paid|paid (?:by|via|with) (?:\w+ )?(?:card|paypal|cash)"
    r"|status:? paid|do not pay|no payment (?:is )?(?:due|required)",
    r"(?:za|o)placon[oa] (?:w calosci|gotowka|karta|przelewem)"
    r"|(?:faktura|zostala|status:?) (?:za|o)placon[oa]",
    r"(?:bereits|wurde|vollstandig|ist) (?:\w+ ){0,3}(?:beglichen|bezahlt)|dankend erhalten|status:? bezahlt"
    r"|bezahlt (?:per|mit|via)",
    r"facture (?:acquittee|payee|reglee)|(?:a ete|deja) (?:payee|reglee)"
    r"|(?:paye|regle)e? par (?:carte|cb|paypal)",
    r"(?:reeds|is|al) (?:betaald|voldaan)|(?:betaald|voldaan) (?:via|met|per)",
)
# Terms and offers use the same words: "goods remain ours until paid in full".
HYPOTHETICAL = _any(
    r"if|unless|until|must|should|shall|can|may|not|be paid|switch|sign up|set up",
    r"jesli|jezeli|nie|do czasu|mozesz|mozna",
    r"falls|sollten?|wenn|sofern|bis zur|nicht|konnen|muss",
    r"si|pas|pouvez|jusqu'\w+|optez|doit",
    r"indien|als|mocht|niet|kunt|totdat|dient|moet",
)
SPLIT_PAYMENT = _any(r"mechanizm podzielonej platnosci|split payment|mpp")

# Headings of the parties.
SELLER = _any(
    r"seller|supplier|vendor|(?:bill |invoice )?from|issued by|sold by",
    r"sprzedawca|sprzedajacy|wystawca|dostawca",
    r"verkaufer|lieferant|rechnungssteller|leistungserbringer",
    r"vendeur|fournisseur|emetteur|prestataire",
    r"verkoper|leverancier|afzender|van",
)
BUYER = _any(
    r"buyer|customer|client|(?:bill|billed|invoice|invoiced|sold) to|to|(?:billing|invoice) address",
    r"nabywca|kupujacy|platnik",
    r"kaufer|kunde|rechnungs(?:empfanger|adresse|anschrift)|rechnung an",
    r"acheteur|facturee? a|adresse de facturation|destinataire|adresse a",
    r"koper|klant|afnemer|factuuradres|(?:factuur )?aan|debiteur",
)
PAYEE = _any(
    r"payee|beneficiary|account (?:holder|name)|pay(?:able)? to",
    r"odbiorca (?:platnosci|przelewu)|faktor|wlasciciel rachunku",
    r"(?:abweichender )?zahlungsempfanger|konto(?:inhaber(?:in)?|name)",
    r"beneficiaire|titulaire(?: du compte)?",
    r"begunstigde|ten name van|t\.n\.v|rekeninghouder",
)
DELIVERY = _any(
    r"(?:ship|deliver) to|(?:shipping|delivery) address",
    r"odbiorca|adres dostawy",
    r"liefer(?:adresse|anschrift)|warenempfanger",
    r"adresse de livraison|livre a",
    r"(?:aflever|lever|verzend)adres",
)
NAME = _any(r"name|nazwa|firma|nom|raison sociale|naam")
YOURS = _any(
    r"your|customer|client|buyer",
    r"nabywcy|klienta|twoj\w*|panstwa",
    r"ihre?[mnr]?|kaufers?|kunden?|\w*empfangers",
    r"votre|acheteur",
    r"uw|klant|afnemer",
)
DEBITED_FROM = re.compile(
    r"\b(?:from|z|von|vo[mn] (?:dem )?konto|depuis|du compte|van)"
    r"(?: (?:account|rachunku|konta|rekening|iban))*\W*$"
)
BANK = _any(r"\w*bank\w*|banque|sparkasse|credit|bnp|ing|pko|iban|bic")


def says_paid(line: str) -> bool:
    """In words. A line with a sum of money may mean a part payment."""
    if re.search(r"\d[.,]\d\d(?![.,]?\d)", line) or not _PAID.search(line):
        return False
    return not HYPOTHETICAL.search(line.replace("do not pay", ""))


def says_prepaid(key: str) -> bool:
    """A "less" that takes off a discount is no payment."""
    return bool(PREPAID.search(key)) and not (REBATE.search(key) or DISCOUNT.search(key))


def says_direct_debit(line: str) -> bool:
    doubts = (_CARD, _OR_BY_TRANSFER, HYPOTHETICAL)
    return bool(_COLLECTED.search(line)) and not any(doubt.search(line) for doubt in doubts)


def says_card_is_charged(line: str) -> bool:
    return bool(_COLLECTED.search(line) and _CARD.search(line) and not HYPOTHETICAL.search(line))


def number_at(text: str) -> str | None:
    """The invoice number that the text starts with, if it is clear where that ends."""
    found = _NUMBER.match(text)
    if not found or _DATE.fullmatch(found[0]) or not _AFTER_NUMBER.match(folded(text[found.end() :])):
        return None
    return found[0]


def number_in(title: str) -> str | None:
    """The invoice number in a transfer's title, such as "Invoice 17" or "FV 7/2027"."""
    if label := NUMBER_LABEL.match(folded(title)):
        return number_at(title[label.end() :].lstrip(" :.#"))
    return number_at(title) if re.match(r"(?:FV|FA|INV|RE)[ /-]?\d", title) else None
