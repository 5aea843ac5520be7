"""European and American street addresses, with their flat, town and postcode."""

import re
from collections.abc import Iterator
from functools import cache

from flows.pseudonymize.detect.folding import LETTER, UPPER, any_of
from flows.pseudonymize.spans import Span

_ANY_WORD = rf"[{LETTER}][{LETTER}'-]{{0,30}}+"
_WORD = rf"[{UPPER}][{LETTER}'-]{{0,30}}+"
_NEXT = r"(?:,?[ ]{0,3}\r?\n[ ]{0,8}|,[ ]{0,3}|[ ]{1,3})"  # to the next line or part of an address
_BREAK = r"(?:,[ ]?|,?\r?\n)"
_END = rf"(?![{LETTER}\d])"

_PL_PREFIX = (
    r"(?:ul|al|pl|os)\.[ ]*|(?:ul|ulic[aąyę]|alej[aęi]|alei|alejach|placu?|osiedl[eu]|rondo|skwer)[ ]+"
)
_PL_TITLES = rf"(?:(?:[a-zśł]{{1,5}}|[{UPPER}])\.[ ]?){{0,2}}"  # "gen. J." in a street named after him
_PL_STREET = rf"(?:\d\d?(?:-go)?[ ])?{_PL_TITLES}{_WORD}(?:[ ]+(?:i[ ]|3[ ](?=Maja))?{_WORD}){{0,3}}"
_PL_HOUSE = (
    rf"(?:nr[ ])?\d{{1,4}}(?:[A-Za-z]|[ ][A-H](?![ ][{LETTER}]))?(?:[ ]?[/-][ ]?\d{{1,4}}[A-Za-z]?)?{_END}"
)
_PL_FLAT = rf"(?:,?[ ]*(?i:m|lok|lokal|mieszkania)\.?[ ]?\d{{1,4}}[A-Za-z]?{_END})?"
_PL_PLACE = rf"(?!NIP|REGON|PESEL|KRS|PLN|Tel){_WORD}"
_PL_EPITHET = rf"Gór[ay]|Wola|[{UPPER}]\w+(?:[sc]k(?:ie?|a)|[nw][ey])\b"  # "Tarnowo Podgórne"
_PL_TOWN = rf"\d\d-\d{{3}}[ ]+(?:(?:Now|Star)[aey][ ])?{_PL_PLACE}(?:[ ](?:{_PL_EPITHET}|nad[ ]{_WORD}))?"
# With no postcode, a town is one word that ends the clause, and so isn't somebody's name or a label.
_BARE_TOWN = rf"{_PL_PLACE}(?<=[a-ząęółńśźż]{{2}})(?=[.,;)]?[ ]*(?:\r?\n|\Z)|[.,;)][ ]|[ ][a-z(])"
_PL_REST = rf"(?:{_NEXT}{_PL_TOWN}|,[ ]{_BARE_TOWN}|[ ]we?[ ]{_PL_PLACE})?"
_POLISH = rf"""
    (?:(?:(?<=[ ]w[ ])|(?<=[ ]we[ ])){_WORD}(?:[ ]{_WORD})?,?[ ](?:przy|na)[ ]|{_PL_TOWN},?[ ])?
      (?i:{_PL_PREFIX}){_PL_STREET}[ ]+{_PL_HOUSE}{_PL_FLAT}{_PL_REST}
    | (?i:ul\.?[ ]|ulic[ay][ ]){_ANY_WORD}(?<=[aeijo])[ ]{_PL_HOUSE}{_PL_FLAT}  # in lower case
      (?:{_NEXT}\d\d-\d{{3}}[ ]{_ANY_WORD})?
    | (?:{_WORD}[ ])?{_WORD}[ ]{_PL_HOUSE}{_PL_FLAT}{_NEXT}{_PL_TOWN}  # no "ul.", but a postcode
    | [{UPPER}]\w{{2,20}}(?:[sc]k(?:a|iej|iego)|ow(?:a|ej)|n(?:a|ej)|icza)  # no "ul.", but a flat
      [ ]\d{{1,3}}[A-Za-z]?(?:/|[ ]m\.?[ ])\d{{1,3}}{_END}{_PL_REST}
    | (?:(?<=[ ]na[ ])|(?<=[ ]przy[ ]))[{UPPER}]\w{{2,20}}(?:[sc]kiej|owej|nej|iego)[ ](?!\d{{4}}){_PL_HOUSE}
      {_PL_FLAT}{_PL_REST}
    | (?<!-)(?![1-9][05]-\d[05]0){_PL_TOWN}  # a postcode, and not the range "10-100 Users"
"""

_SURE_SUFFIX = any_of("street st road rd avenue ave boulevard blvd lane ln crescent terrace parkway pkwy")
_SUFFIX = any_of(f"""{_SURE_SUFFIX} drive dr court ct place pl square sq way close circle cir highway
    hwy gardens grove mews row hill park walk trail plaza loop alley pike turnpike green parade quay
    wharf broadway""")
_UNIT_WORD = any_of("apt apartment flat suite ste unit studio floor room")
_UNIT = rf"(?:(?i:{_UNIT_WORD})\.?[ ]?\#?|\#)(?:\d{{1,5}}[A-Za-z]?|[A-Z]\d{{0,3}}){_END}"
_HOUSE = r"\d{1,6}[A-Za-z]?(?:-\d{1,4})?,?[ ]+"
_COMPASS = r"(?:[NS][EW]?|[EW])\b"
_FILLER = any_of("a the of on in to by for per and or minutes? mins? miles? km years? hours? days? lane way")
_TOWN = rf"{_WORD}\.?(?:[ ](?:upon[ ]|on[ ])?{_WORD}){{0,2}}"
_STATE = any_of("""A[AEKLPRSZ] C[AOT] D[CE] F[LM] G[AU] HI I[ADLN] K[SY] LA M[ADEHINOPST] N[CDEHJMVY] O[HKR]
    P[ARW] RI S[CD] T[NX] UT V[AIT] W[AIVY]""")
_ZIP = rf"\d{{5}}(?:-\d{{4}})?{_END}"
_POSTCODE = rf"[A-PR-UWYZ][A-HK-Y]?\d[A-Z\d]?[ ]?\d[ABD-HJLNP-UW-Z]{{2}}{_END}"
_EIRCODE = rf"(?:\d\d?,?[ ])?[AC-FHKNPRTV-Y]\d[\dW][ ][\dAC-FHKNPRTV-Y]{{4}}{_END}"  # after Dublin's district
_TOWN_AND_CODE = (
    rf"(?:{_NEXT}{_TOWN}){{0,3}}?{_NEXT}(?:{_POSTCODE}|{_ZIP}|{_EIRCODE})|,[ ]{_TOWN},?[ ]{_STATE}\b"
)
_ENGLISH = rf"""
    (?:{_UNIT}{_NEXT})?
    (?: {_HOUSE}(?:{_COMPASS}\.?[ ])?(?:(?:{_WORD}\.?|\d{{1,3}}(?i:st|nd|rd|th))[ ]+){{1,4}}
        (?=[A-Z])(?i:{_SUFFIX})
      | {_HOUSE}(?:(?!{_FILLER}\b){_ANY_WORD}[ ]){{1,2}}(?i:{_SURE_SUFFIX})
      | {_HOUSE}Broadway
      | (?i:p\.?[ ]?o\.?[ ]box)[ ]\d{{1,6}}
    ){_END}(?:[ ]{_COMPASS})?(?:\.?{_NEXT}{_UNIT})?(?:\.?(?:{_TOWN_AND_CODE}))?
    | (?:(?:{_UNIT}{_NEXT}(?:{_HOUSE})?|{_HOUSE}){_TOWN}(?:{_NEXT}{_UNIT})?(?:{_BREAK}{_TOWN})?{_BREAK})?
      {_TOWN}(?:,?[ ]{_STATE}[ ]+{_ZIP}|{_NEXT}{_POSTCODE})
    | (?=\w{{2,4}}[ ]){_POSTCODE}"""

_LINK = any_of(
    "de del della delle dei degli di da do dos das du des la le les los las van der den am an im und y"
)
_NAME = rf"(?:{_LINK}[ ]){{0,2}}(?:[dl]')?{_WORD}\.?(?:[ ](?:{_LINK}[ ]){{0,2}}(?:[dl]')?{_WORD}){{0,3}}"
_EU_HOUSE = (
    rf"(?:(?i:n[r°ºo]?)\.?[ ]?)?\d{{1,4}}(?:[ ][A-H][ ]\d\d?|[ ]?[a-hA-H](?![ ][a-z]))?"
    rf"(?:[/-]\d{{1,4}}[A-Za-z]?){{0,2}}{_END}"
)
_EU_FLOOR = r"(?:,?[ ](?:\d\d?\.?[ºª°][ ]?(?:[A-D]\b|(?i:izq|dcha|esq|dto))?|\d\.[ ](?:OG|Stock)))?"
_EU_POSTCODE = r"(?:[A-Z]{1,2}-)?(?:\d{4}[ ]?[A-Z]{2}(?=[ ])|\d{4}-\d{3}|\d{3}[ ]\d\d|\d{4,6})"
_EU_TOWN = (
    rf"{_EU_POSTCODE}[ ]{{1,2}}(?![A-Z]{{3}}\b)(?:(?:Bad|Den|Sankt|St\.|San|Santa|La|Le)[ ])?{_WORD}"
    rf"(?:[ ](?:am|an[ ]der|im|del?|sur)[ ]{_WORD}|[ ]\d\d?(?=[,.\n]|\Z)|[ ]\([A-Z]{{2}}\))?"
)
_STREET_ENDING = any_of(r"""stra(?:ß|ss)e str\. weg platz gasse allee damm ufer chaussee straat laan gracht
    plein
    kade singel dijk gatan vägen gade vej veien gata katu (?<=n)tie""")
_STREET_BEFORE = any_of(r"""Via Viale Piazza Piazzale Corso Vicolo Largo Calle C/ Avenida Avda\. Av\. Plaza
    Paseo
    Carrer Camino Rua Praça Travessa Strada Str\. Bulevardul Calea [Nn]áměstí Rue Avenue вул\.""")
_FRENCH_STREET = any_of(r"rue avenue av\. boulevard bd\.? place chemin impasse allée quai route cours")
_NUMBERED = any_of("Section Chapter Page Room Table Item Step Level Figure Line Part Phase Day Week Year")
_CONTINENTAL = rf"""
    (?: (?:{_WORD}(?<=er)[ ])?[{UPPER}][{LETTER}-]{{2,30}}?(?i:{_STREET_ENDING})[ ]?{_EU_HOUSE}
      | (?!The\b){_WORD}[ ]
        (?:(?=[A-Z])(?i:{_STREET_ENDING})|Ring|Markt|utca|út|tér|körút|gate|iela|g\.)[ ]{_EU_HOUSE}
      | {_STREET_BEFORE}[ ]?(?<![a-z]){_NAME},?[ ]{_EU_HOUSE}
      | \d{{1,4}}(?:[ ]?(?:bis|ter))?,?[ ]
        (?!(?:place|route|cours)[ ](?!d[eu']))(?i:{_FRENCH_STREET})[ ]{_NAME}
    ){_EU_FLOOR}(?:\.?(?:{_NEXT}|[ ]-[ ]){_EU_TOWN}|,[ ]{_BARE_TOWN})?
    # Any street, if a postcode that is no year follows:
    | (?:(?:Am|An[ ]der|Im|In[ ]der|Auf[ ]de[mr]|Zu[mr]|Unter[ ]den|Na)[ ](?:{_WORD}[ ])?)?
      (?!{_NUMBERED}[ ]){_WORD}[ ]{_EU_HOUSE}{_BREAK}(?!(?:19|20)\d\d[ ](?![A-Z]{{2}}[ ])){_EU_TOWN}"""

_LABELLED = rf"""
    (?:(?<=[Aa]dres[ ]to[ ])|(?<=[Aa]dres:[ ])|(?<=[Mm]ieszkam[ ]na[ ]))
      (?:{_ANY_WORD}[ ])?{_ANY_WORD}[ ]{_PL_HOUSE}{_PL_FLAT}(?:{_NEXT}\d\d-\d{{3}}[ ]{_ANY_WORD})?
    | (?<=[地住]址[:是为])[一-鿿]{{2,30}}+\d[一-鿿\dA-Z-]{{0,30}}"""

# The second look-behind keeps the end of "example.pl" from being read as a square.
_ADDRESS = rf"(?<![{LETTER}\d])(?<!\w\.(?=pl))(?:{_POLISH}|{_CONTINENTAL}|{_ENGLISH}|{_LABELLED})"
_NUMBERS = re.compile(r"\d(?:\D{0,120}+\d){0,10000}")
_AROUND = 120  # characters of an address before its first digit, or after its last


@cache
def _compiled() -> re.Pattern[str]:
    """On first use, since it takes a twentieth of a second."""
    return re.compile(_ADDRESS, re.VERBOSE)


def find_addresses(text: str) -> Iterator[Span]:
    # Every address has a number, so the slow pattern can skip most prose.
    position = 0
    for numbers in _NUMBERS.finditer(text):
        start = max(position, numbers.start() - _AROUND)
        for match in _compiled().finditer(text, start, numbers.end() + _AROUND):
            position = match.end()
            yield Span(*match.span(), "ADDRESS")
