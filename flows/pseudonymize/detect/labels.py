"""What a column header, a JSON key or the words beside a number say that it is."""

import re
from functools import lru_cache

from flows.pseudonymize.detect.folding import any_of, bare

# Beside the kinds themselves, a label can mean:
HARMLESS = "HARMLESS"  # an amount, an invoice number
NOBODY = "NOBODY"  # a country, a firm, a product
MAYBE_PERSON = "MAYBE_PERSON"  # "customer" or "name": a person, a firm or a thing
TOWN = "TOWN"  # personal only beside somebody's name or street
VAGUE = "VAGUE"  # "ID" or "number", which takes a checksum to mean a person's

REACH = 48  # how many characters before a number its label may start


def _vocabulary(**words: str) -> re.Pattern[str]:
    """Finds whole words in `bare` text. The name of the group that matched is their meaning."""
    groups = "|".join(f"(?P<{meaning}>{any_of(these)})" for meaning, these in words.items())
    return re.compile(rf"(?:(?<![a-z])|(?=[一-鿿]))(?:{groups})(?:(?![a-z])|(?<=[一-鿿]))")


_NUMBER = r".?(?:id|no|nr|num|number)"
_NUMBERED = any_of("""policy licen[cs]e permit visa employee staff payroll personnel patient member(?:ship)?
    student badge medical.record certificate insurance gmc nmc""")
_DOCUMENTS = rf"""passports? paszport[a-z]{{0,3}} dow\..?os (?:id|identity|residence).(?:card|document|permit)
    dowod(?:u|em|zie)?(?!.(?:wplaty|zakupu))(?:.osobist[a-z]{{1,3}}|.tozsamosci)?
    dokument[a-z]{{0,2}}.tozsamosci driv(?:er.{{0,2}}|ing).licen[cs]e praw[oa].jazdy
    kar(?:t[ayeo]|cie).(?:stalego.|czasowego.)?(?:pobytu|polaka) legitymacj[a-z]
    ksie(?:g[a-z]|dze).wieczyst[a-z]{{1,2}} polis[ayeo] (?:nr|numer).(?:albumu|pracownika|pacjenta)
    (?:nr|numer)\.?.(?:ewid(?:encyjny)?|kadrowy|nadwozia) uprawnien(?:ia)? pwz vin imei work.permit ekuz ehic
    (?:personal)?ausweis(?:nummer)? reisepass(?:nummer)? passeport pasaporte passaporto fuhrerschein
    {_NUMBERED}{_NUMBER} 身份证 护照"""
_NATIONAL_NUMBERS = rf"""(?:identity|identification|national|resident|personal|tax|ni){_NUMBER} nino nhs
    (?<!faktur..)vat{_NUMBER} utr national.insurance medicare itin codice.fiscale partita.iva
    steuer.?(?:id|nummer|identifikationsnummer) idnr ust.?id(?:nr)? (?:sozial|renten)?versicherungsnummer
    ahv(?:.?nummer)? securite.sociale numero.fiscal nif bsn burgerservicenummer rijksregisternummer
    personnummer fodselsnummer henkilotunnus rodne.cislo aadha?ar cnp egn oib cpf curp ppsn? rnokpp cpr"""
# These are ordinary words too, so they count only in capitals.
_ACRONYM = re.compile(r"\b(?:DNI|NIE|NIR|NIN|TIN|SIN|AVS|INN|MRN|KW|C\.F\.)(?![A-Za-z])(?! [A-Z]{3,}\b)")
_PLATES = r"""(?:number|licen[cs]e|registration).?plates? plates? (?:vehicle|car).reg(?:istration)? reg.no vrm
    (?:nr|numer[a-z]{0,2})\.?.rej(?:estracyjn[a-z]{1,3})? rejestracj[a-z]
    tablic[a-z]{0,3}.rejestracyjn[a-z]{1,3} kennzeichen immatriculation targa kenteken"""
_NUMBERS = {
    "PESEL": r"pesel[a-z]{0,2}",
    "NIP": r"nip(?:u|em)?",
    "REGON": r"regon(?:u|em)?",
    "SSN": r"ssns? ss# social.security social.is",
    "ID": rf"""{_DOCUMENTS} {_NATIONAL_NUMBERS}""",
    "CARD": r"cards? cc visa mastercard amex maestro kart[ayeo] karcie 卡号 银行卡 信用卡",
    "IBAN": r"""iban nrb sort.code routing.(?:no|number) blz kontonummer
        (?:bank.)?account.(?:no|number) bank.account acct kont[oa] rachun(?:ek|ku) 账号""",
    "PHONE": r"""(?:tele|cell)?phones? tel telefon[a-z]{0,3} mobile mob cell fax faks[a-z]{0,2} kom
        komork[a-z]{1,4} landline hotline infolini[a-z] whatsapp sms msisdn 电话 手机 传真 联系方式""",
}
_CALLING = r"""call(?:s|ed|ing)? dial(?:led|ed)? ring text(?:ed)? messages? answering reach(?:ed)? contact
    desk office (?:my|his|her|your|our|their)(?=(?:.[a-z]+)?.number)
    (?:za|od)?dzwon[a-z]* kontakt[a-z]*
    (?:moj|twoj|jego|jej|pod).numer(?:em)? 致电 拨打"""
_HARMLESS = r"""invoices? inv orders? po ref reference tracking serial sku ean isbn gtin ticket transaction
    receipt amount total sum price balance salary quantity qty timestamp version build krs sprawy paragonu?
    faktur[a-z]{0,2} fv fa zamowieni[a-z]{1,2} przesylk[a-z] umow[a-z] kwot[a-z] suma razem cena saldo
    wartosc ilosc netto brutto 订单号? 发票号?码? 金额"""
BIRTH = r"""born birth.?(?:date|day)? dob d\.o\.b ur urodz[a-z]* urodzin[a-z]* bday geb geboren
    geburts(?:datum|tag) nee?.le naissance nat[oa](?=.(?:il|a).) nascita nacid[oa] nacimiento geboortedatum
    出生 生日 生于"""

_BEFORE = _vocabulary(**_NUMBERS | {"PHONE": f"{_NUMBERS['PHONE']} {_CALLING}"})
_FILLER = any_of(r"""no nr number numer[a-z]{0,2} nummer numero id is was to o seri[ai] i series code card
    of.the.[a-z]+ [a-z]{2,12}(?=.(?:nr|no|number)) osobist[a-z]{1,3} pojazdu""")
_RIGHT_BEFORE = re.compile(
    _vocabulary(
        ID=_NUMBERS["ID"],
        PLATE=_PLATES,
        IBAN=f"{_NUMBERS['IBAN']} account",
        VAGUE="id identifier identyfikator",
    ).pattern
    + rf"(?:[\W_]{{1,3}}{_FILLER}){{0,4}}(?:[^\w,;\n\0]|_){{0,12}}\Z"
)
_HARMLESS_BEFORE = re.compile(
    rf"(?:(?<![a-z]){any_of(_HARMLESS)}(?:[\W_]{{1,3}}(?:no|nr|number|numer|o.numerze|id|is|of|vat)){{0,2}}"
    r"[ :#.=\"'_-]*"
    r"|(?:[$€£¥]|\b(?:pln|eur|usd|gbp|chf|cny)) ?)\Z"
)
_PHONE_AFTER = re.compile(
    r"[ (-]{1,2}(?:office|fax|mobile|cell|home|work|phone|tel|kom)\b(?![.: ]*[\d+(])", re.I
)
_AFTER_LAST_DIGIT = re.compile(r"[^\d\0]*")

_HEADER = _vocabulary(
    EMAIL=r"e.?mail",
    IP=r"ip mac web url",
    SECRET=r"""pass(?:word|wd|phrase|code)s? pwd haslo secret token (?:api|access|secret|private).?key ^pin$
        cv[cv] authorization""",
    USERNAME=r"user.?names? ^(?:user.)?log[io]n(?:.name)?$ nickname nazwa.uzytkownika skype screen.?name",
    PLATE=_PLATES,
    **_NUMBERS,
    BIRTHDATE=BIRTH,
    ADDRESS=r"""address(?:es)? addr street post.?code postal.?code zip(?:code)? adres[a-z]{0,2}
        ulica kod.?pocztowy (?:nr|numer).?(?:domu|lokalu|mieszkania|budynku) adresse anschrift strasse plz
        (?:house|flat|apartment|building).?(?:no|number) hausnummer
        zameldowan[ay] zamieszkal[ay] 地址 住址""",
    PERSON=r"""(?:first|last|middle|given|family|full|maiden|sur|fore|f|l).?names? imie imiona nazwisk[oa]
        (?:vor|nach)name prenom cognome apellidos? next.of.kin
        (?:employee|patient|person|student|contact|card.?holder|father|mother|spouse)(?:.s)?.name
        姓名 名字 氏名 名前 """
    + bare("이름 성명"),
    HARMLESS=_HARMLESS,
    MAYBE_PERSON=r"""^name$ names author owner customer client employee patient person contact manager payee
        recipient sender assignee student holder user creator by klient pracownik pacjent osoba autor odbiorca
        nadawca wlasciciel kierownik opiekun reporter approver request[eo]r
        supervisor deputy guest tenant spouse driver witness przelozony zastepca kierowca swiadek lekarz
        (?:sporzadzil|zatwierdzil|wystawil|podpisal)a?""",
)
# These outrank the rest: "phone type" is no phone, and "place of birth" no date.
_OUTRANKING = _vocabulary(
    BIRTHDATE=r"(?:date.and.place|place.and.date).of.birth data.i.miejsce.urodzenia",
    LOCATION=r"""(?:place|town|city).of.(?:birth|residence) birth.?(?:place|town|city) home.?town geburtsort
        wohnort miejsc[a-z]{1,5}.(?:urodzenia|zamieszkania|zameldowania|ur) latitude longitude
        ^(?:lat|lon|lng)$ gps geo coordinates wspolrzedne""",
    TOWN=r"city town locality miasto miejscowosc poczta ort ville",
    NOBODY=r"""type status count place country state company brand product category department currency typ
        rodzaj miejsce kraju? firm[ay] marka produkt towar kategoria dzial waluta""",
)
_HAS_AN_OWNER = re.compile(r"^(?:company|firm[ay]) (?=.)|(?<=.) firmy$")  # "company phone" is still a phone


@lru_cache(maxsize=4096)
def header_meaning(label: str) -> str:
    """The kind that a column header or key names, one of the meanings above, or nothing."""
    words = _spelled(re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", label[-200:])).strip()
    meanings = {match.lastgroup for match in _HEADER.finditer(words)}
    if outranking := _OUTRANKING.search(_HAS_AN_OWNER.sub("", words) if meanings else words):
        return outranking.lastgroup or ""
    return next((meaning for meaning in _HEADER.groupindex if meaning in meanings), "")


def _spelled(words: str) -> str:
    return bare(_ACRONYM.sub("national id", words))


def label_before(text: str, start: int) -> str:
    """The kind that a label right before `start` gives to any code, VAGUE or nothing."""
    return _label_ending(_words_before(text, start))


@lru_cache(maxsize=4096)
def _label_ending(words: str) -> str:
    label = _RIGHT_BEFORE.search(words := _spelled(words))
    if not label or _HARMLESS_BEFORE.search(words):
        return ""
    return label.lastgroup or ""


def _words_before(text: str, start: int) -> str:
    backwards = text[max(0, start - REACH) : start][::-1]
    return str(_AFTER_LAST_DIGIT.findall(backwards)[0][::-1])


def meaning_beside(text: str, start: int, end: int) -> str:
    """The kind that the nearest words give to the number at `text[start:end]`, HARMLESS or nothing."""
    return _meaning_before(_words_before(text, start)) or ("PHONE" if _PHONE_AFTER.match(text, end) else "")


@lru_cache(maxsize=4096)
def _meaning_before(words: str) -> str:
    words = bare(words)
    if _HARMLESS_BEFORE.search(words):
        return HARMLESS
    meanings = [match.lastgroup or "" for match in _BEFORE.finditer(words)]
    return meanings[-1] if meanings else ""
