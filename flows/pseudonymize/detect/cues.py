"""Words that say something about their neighbours. All are in lower case."""


def words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


def _declined(nouns: str) -> frozenset[str]:
    """Polish nouns with every ending that they might take. Forms that don't exist do no harm."""
    endings = ("", "a", "u", "owi", "em", "iem", "e", "ie", "ze", "y", "i", "ę", "ą", "o", "owie", "ów")
    return frozenset(noun.removesuffix("a") + ending for noun in nouns.split() for ending in endings)


ENGLISH_GRAMMAR = words("""the of and is are was were be been it that this these those for with from
    you your he she his her him they their them our have has had not but or at an as if in will would
    can could should what which who when where how there about please thanks just me am does did so up
    out all any some very""")
POLISH_GRAMMAR = words("""w z na nie się sie że ze jest są od po za dla jak ale czy co oraz przez przy
    tak już juz tylko jego jej ich był była było być ten ta tym tego tej który która które lub albo bo
    mnie mi mu pan pani też tez może moze będzie bedzie jestem mam ma ja ty u o dzięki proszę prosze
    cześć czesc będę bede""")
GRAMMAR = (
    ENGLISH_GRAMMAR | POLISH_GRAMMAR | words("a i to do on no we my by us its yes ok oh re fw fwd")
) - {"will"}

# What follows one of these is a name, even if it is an ordinary word too.
HONORIFICS = words("""mr mrs ms mx miss dr prof sir dame rev pan pana panu panem panie pani panią pania
    mgr inż hab ks mec red płk ppłk mjr kpt sierż śp herr herrn frau mme mlle monsieur madame
    signor signora señor señora""")
# What follows one of these is a name if it can be.
ROLES = words("""president senator sen governor gov judge justice professor doctor minister secretary
    mayor chairman director manager officer captain capt general gen colonel col sergeant sgt lt lord
    lady king queen prince princess pope father sister brother uncle aunt cousin niece nephew son
    daughter wife husband
    friend colleague boss coach nurse attorney agent detective rep congressman sheikh imam rabbi
    ceo cfo author patient customer client employee named called poseł ksiądz księdza ojciec ojca książę
    księcia sędzia sędziego marszałek minister kolega koledze żonie siostrze córce mąż męża hrabiego św
    bp abp""") | _declined("""posł posłanka senator prezydent premier ministr marszałk wicemarszałk
    prezes dyrektor kierownik burmistrz wójt starosta wojewoda profesor doktor generał kapitan pułkownik
    król królowa cesarz biskup papież trener redaktor mecenas prokurator kolega koleżanka brat siostra
    syn córka żona wujk ciocia babcia sąsiad pacjent pacjentka klient klientka pracownik autor reżyser
    świadk panna matka wnuczka sąsiadka sekretarka pielęgniarka lekarka księgowa asystentka pseudonim""")
GREETINGS = words("""hi hello hey dear thanks thank thx regards cheers sincerely yours bye morning
    cześć czesc hej witaj witam siema dzięki dzieki
    dziękuję dziekuje pozdrawiam pozdrowienia poważaniem drogi droga kochana""")
CLOSINGS = words("""thanks thx regards best cheers sincerely faithfully yours love wishes pozdrawiam pozdr
    pzdr pozdrowienia poważaniem szacunku dzięki""")
# Verbs whose subject, or object, is mostly a person.
AFTER_A_PERSON = words("""said says wrote writes told tells asked asks replied added explained thinks
    thought wants wanted called phoned emailed agreed argued argues noted claimed believes knows signed
    sent who whom jr sr mówi pisze twierdzi uważa dodaje powiedział powiedziała napisał napisała dodał
    dodała zapytał zapytała odparł odparła rzekł rzekła odpowiedział odpowiedziała stwierdził
    stwierdziła dzwonił dzwoniła""")
BEFORE_A_PERSON = words("""ask asked tell told call email ping meet met thank said says cc attn contact
    married zapytaj powiedz powiedział powiedziała mówi dodaje według zdaniem""")
# What follows one of these is mostly a place or a thing.
BEFORE_A_THING = words(
    "the a an in at near our your their its into across around via use uses using hurricane"
)
BEFORE_A_PLACE = words("to from of for outside visit visiting")
BEFORE_A_THING_PL = words("nazwie w we na pod koło im ul ulica ulicy al pl os") | _declined(
    "firma spółka gmina powiat miast miejscowość miejscowośc program serwis portal system projekt "
    "blog zespół zespoł klub marka model prowincja okolica wieś wsi "
    "region departament departamenc dystrykt dystrykc hrabstw okręg dzielnica wyspa jezior rzeka "
    "park most parki liga drużyna politechnika uniwersytet uniwersyteci huragan"
)
# What follows one of these is a place, or is named after somebody long dead.
BEFORE_A_PLACE_PL = words("w we ul ulica ulicy ulicę al alei pl placu os im")
SETTLEMENTS = words("city town village capital port province state county district suburb university")
PLACE_PREPOSITIONS = words("in near outside")
# A capitalised phrase with one of these in it names a firm or a place.
LEGAL_FORMS = words("inc ltd llc llp plc corp gmbh ag sp bv")
OPENS_A_PLACE = words("san santa los las fort port saint st new north south east west lake mount mt ul pl os")
THING_WORDS = (
    LEGAL_FORMS
    | OPENS_A_PLACE
    | words("""co sa company corporation group holdings bank
    capital partners associates systems services solutions technologies software industries energy gas power
    airlines university college school academy institute foundation museum library hospital clinic
    center centre hotel inn restaurant cafe grill bar club store shop market church
    street road rd avenue ave boulevard blvd
    drive square station airport bridge river island islands valley bay beach mountain county city state times
    journal news press act award prize cup department ministry committee council association agency
    project army navy electric motors insurance logistics consulting media labs studio
    theatre kitchen salon spa""")
)
# Base forms of Polish words that are somebody's surname, but with a capital mostly name a body or a place.
INSTITUTIONS_PL = words("""rada izba sejm senat sąd urząd komisja unia bank gmina miasto szkoła kościół dom
    polski europejski narodowy krajowy państwowy ludowy obywatelski miejski główny wielki święty boży bóg
    liga puchar związek klub park rynek strona umowa ustawa spółka zarząd dział skarb fundusz zakład""")
# Labels, abbreviations and parties to a contract that the dictionaries don't know, or know as names.
OFFICE_WORDS = words("""iban bic dob ssn eta attn acct qty addr txn loc lon curr lp wn po odp pozdr pzdr rodo
    krs zus ksef pit cit vat dane data steuer""") | _declined(
    "pesel nip regon przewoźnik najemca dzierżawca dostawca odbiorca nabywca sprzedawca wykonawca płatnik"
)
# The frequency tables lack these, and have them only with a capital.
CONTRACTIONS = words("""hes shes thats whats lets ive youre theyre theres aint arent isnt wasnt dont doesnt
    didnt cant wont havent hasnt couldnt wouldnt shouldnt""")
PARTICLES = words("von van de der den del della di da du la le dos bin ibn al el ben ten ter zu")
CALENDAR = words("""january february march april may june july august september october november
    december jan feb mar apr jun jul aug sep sept oct nov dec monday tuesday wednesday thursday friday
    saturday sunday mon tue tues wed thu thur thurs fri sat sun christmas easter""")
AFTER_A_SUBJECT = words("""is was has had will would can could should must did does and s came went left took
    gave made got""")
OPENING_PARTICLES = words("von van bin ibn")
AFTER_A_VERB = words(
    "the a an it this that these them me us you your my our all as to of for up out off down"
)
# Common names that the dictionaries miss, or know as ordinary words and places too.
SHORT_NAMES_PL = words("kuba seba mati zuza")
USUALLY_SURNAMES_PL = words("""wójcik mazur mazurek kaczmarek wieczorek dudek duda sikora wróbel zając baran
    kołodziej krupa zawadzka""")
# Polish given names that are more often something else. For the rest, as "Paweł", the other sense is rare.
SELDOM_NAMES_PL = words("""róża jagoda malina kalina lilia nadzieja sława maja dana pola sam tom lew rob dan
    frank mila tania marina domek metody sala hala lot""")
