"""A PDF gives a PDF, and a picture a picture, in which nothing of the hidden values is left."""

import json
from io import BytesIO

import pytest
import segno
import zxingcpp
from PIL import Image
from pypdf import PdfReader
from pypdf.annotations import FreeText, Link, Text
from pypdf.generic import NameObject

from flows import ocr
from flows.pseudonymize.document import find, pseudonymize, replace, restore
from flows.pseudonymize.paged import binding, reading, sheets
from flows.pseudonymize.spans import Rules
from flows.text import Reader, Refusal
from tests import pdfs
from tests.office import PESEL
from tests.pdfs import needs_ocr, pdf, text

ACCOUNT = "PL61 1090 1014 0000 0712 1981 2874"


def clean(data, name="a.pdf", corrections=None):
    findings = json.loads(json.dumps(find(data, name, Rules(), corrections)))  # as a thread stores them
    return replace(data, name, findings)


def notes(result):
    return " ".join(map(Reader().show, result.notes))


@pytest.fixture
def without_ocr(monkeypatch):
    monkeypatch.setattr(ocr, "installed", lambda: False)


@pytest.fixture(scope="module")
def contract():
    """Has a value in every place where a PDF can hold one."""
    writer = pdfs.writer_of(
        text(
            60,
            60,
            "The salary of the employee is paid each month to the account PL61 1090 1014",
            "0000 0712 1981 2874 unless agreed otherwise.",
        )
        + text(60, 120, "Identity number:")
        + text(30, 500, "Copy for ewa@firma.pl", matrix="0 1 -1 0")
        + text(200, 500, "Only for ola@firma.pl", matrix="0.8 0.6 -0.6 0.8")
        + text(60, 200, "whiteword", before="1 g")
        + text(60, 220, "unseenword", before="3 Tr")
        + text(60, 240, "blackedword")
        + "55 597 90 17 re f"
    )
    field = {"Type": "/Annot", "Subtype": "/Widget", "FT": "/Tx", "T": "id", "V": PESEL, "F": 4}
    field |= {"Rect": [160, 717, 300, 735], "DA": " /Helv 11 Tf 0 g"}
    added = writer.add_annotation(0, pdfs.pdf_object(field))
    form = {"Fields": [added.indirect_reference], "DR": pdfs.FONTS, "DA": " /Helv 11 Tf 0 g"}
    writer.root_object[NameObject("/AcroForm")] = pdfs.pdf_object(form)
    writer.add_annotation(0, Text(rect=(500, 700, 520, 720), text="stickyword"))
    writer.add_annotation(0, FreeText(rect=(60, 540, 300, 560), text="Ask jan@firma.pl", font_size="11pt"))
    writer.add_annotation(0, Link(rect=(60, 100, 90, 110), url="mailto:linkword@firma.pl"))
    writer.add_attachment("attachedword.txt", b"attachedword")
    writer.add_outline_item(title="outlineword", page_number=0)
    writer.add_metadata({"/Author": "authorword"})
    return clean(pdfs.saved(writer), "umowa.pdf")


def test_nothing_of_a_value_is_left_in_the_file(contract):
    reader, layer = PdfReader(BytesIO(contract.data)), pdfs.extracted(contract.data)
    assert contract.name == "umowa.pdf"
    assert [round(side) for side in reader.pages[0].mediabox[2:]] == [pdfs.WIDTH, pdfs.HEIGHT]
    assert "paid each month to the account [IBAN_1] unless agreed" in layer
    assert "Identity number: [PESEL_1]" in layer
    assert not (reader.pages[0].annotations or reader.attachments or reader.outline or reader.get_fields())
    everything = pdfs.all_bytes(contract.data)
    places = ["white", "unseen", "blacked", "sticky", "link", "attached", "outline", "author"]
    for value in [PESEL, "1981 2874", "firma.pl", *(f"{place}word" for place in places)]:
        assert value not in layer + contract.text
        assert not any(value.encode(code) in everything for code in ("ascii", "utf_16_be"))
    assert {"ewa@firma.pl", "ola@firma.pl"} <= set(contract.mapping.values())
    assert "Comments are left out" in notes(contract)


def test_the_text_is_restored_exactly(contract):
    restored = restore(contract.text.encode(), "umowa.txt", contract.mapping).decode()
    assert "account PL61 1090 1014\n0000 0712 1981 2874 unless agreed otherwise." in restored
    with pytest.raises(Refusal, match="restore that"):
        restore(contract.data, contract.name, contract.mapping)


@needs_ocr
def test_nor_can_a_value_be_read_off_the_page(contract):
    seen = pdfs.recognised(pdfs.rendered(contract.data))
    assert "unless agreed otherwise" in seen
    assert "IBAN" in seen
    assert not any(part in seen for part in ("1090", "2874", PESEL[:6], "firma"))


def test_a_value_that_wraps_is_found_in_a_column_in_a_cell_and_over_pages(without_ocr):
    left = [
        "The first column says that the sum",
        "is paid to account PL61 1090 1014",
        "0000 0712 1981 2874 by the tenth.",
    ]
    right = ["The second column is about", "something else, and goes on", "for as long as the first."]
    rows = [
        ("Item", "Account", "Sum"),
        ("Rent", "DE89 3704 0044", "100.00"),
        ("", "0532 0130 00", ""),
        ("Fee", "", "5.00"),
    ]
    columns = "".join(
        text(60, 60 + 14 * n, a) + text(246, 60 + 14 * n, b)
        for n, (a, b) in enumerate(zip(left, right, strict=True))
    )
    first = columns + pdfs.table(200, [60, 200, 400], rows) + text(60, 800, "The rest goes to GB29 NWBK 6016")
    result = clean(pdf(first, text(60, 60, "1331 9268 19 in May.")))
    assert "account [IBAN_1] by the tenth.\nThe second column is about\nsomething" in result.text
    assert "\nFee\t\t5.00" in result.text
    assert not any(group in result.text for group in ("3704", "0130", "NWBK", "9268"))


@pytest.mark.parametrize("degrees", [90, 180])
def test_a_token_lies_on_its_value_on_a_turned_and_cropped_page(without_ocr, degrees):
    writer = pdfs.writer_of(text(100, 100, PESEL))
    page = writer.pages[0].rotate(degrees)
    page.cropbox.lower_left = 50, 300
    before, after = pdfs.rendered(data := pdfs.saved(writer)), pdfs.rendered(clean(data).data)
    value, token = (
        image.getchannel("B").point(lambda shade: shade < 200).getbbox() for image in (before, after)
    )
    assert after.size == pytest.approx(before.size, abs=2)
    assert token[0] < value[0] < value[2] < token[2] < value[2] + 15
    assert token[1] < value[1] < value[3] < token[3] < value[3] + 15


def test_a_form_keeps_the_size_and_fonts_that_its_pages_inherit(without_ocr):
    writer = pdfs.writer_of(text(60, 20, f"PESEL {PESEL}"))
    writer.add_annotation(0, FreeText(rect=(60, 540, 300, 560), text="Seen"))
    for key in map(NameObject, ("/MediaBox", "/Resources")):
        writer.root_object["/Pages"][key] = writer.pages[0].pop(key)
    assert clean(pdfs.saved(writer)).text.startswith("PESEL [PESEL_1]")


def test_what_cant_be_read_is_covered_until_a_reviewer_shows_it(without_ocr):
    segno.make(PESEL).save(code := BytesIO(), "png", scale=6)
    drawings = [pdfs.lettered((500, 80), "jan@firma.pl"), pdfs.signature(), Image.open(code)]
    rules = "60 400 400 100 re S 60 450 m 460 450 l S\n"
    data = pdf(
        text(60, 60, "Signed:")
        + rules
        + "".join(pdfs.picture(60, 80 * n, one) for n, one in enumerate(drawings, 1))
    )

    result = clean(data)
    assert result.pictures == {"[IMAGE_1]": 1, "[IMAGE_2]": 1, "[IMAGE_3]": 1}
    assert "3 parts that I can't read" in notes(result)
    assert zxingcpp.read_barcodes(pdfs.rendered(result.data)) == []

    shown = clean(data, corrections={"pictures": ["[IMAGE_3]"]})
    assert [code.text for code in zxingcpp.read_barcodes(pdfs.rendered(shown.data))] == [PESEL]
    assert "Pictures that I can't check are left on page 1" in notes(shown)


@needs_ocr
def test_text_in_a_picture_inside_a_pdf_is_read():
    words = text(60, 60, "This letter has enough words of its own not to be a scan.")
    result = clean(
        pdf(words + pdfs.picture(60, 100, pdfs.lettered((700, 80), "Write to jan@firma.pl today")))
    )
    assert "Write to [EMAIL_1] today" in result.text
    assert result.pictures == {}


@needs_ocr
def test_a_tilted_photo_gives_a_picture_without_its_exif():
    lines = [
        "The tenant is Jan Kowalski, who pays the rent",
        f"to the account {ACCOUNT}",
        "and whose reference is 44051401358 as agreed.",
    ]
    page = pdfs.lettered((1100, 700), *lines)
    page.paste(pdfs.signature(), (600, 400))
    (exif := Image.Exif()).update({0x0112: 6, 0x013B: "authorword"})  # it lies on its side
    photo = page.rotate(3, Image.Resampling.BICUBIC, expand=True, fillcolor="white").rotate(90, expand=True)
    result = clean(pdfs.as_file(photo, "JPEG", exif=exif, comment="authorword"), "IMG_1.jpeg")

    made = Image.open(BytesIO(result.data))
    assert (result.name, made.format, made.size) == ("IMG_1.jpg", "JPEG", photo.size[::-1])
    assert not made.getexif()
    assert b"authorword" not in result.data
    assert "OCR can misread" in notes(result)
    assert result.pictures
    seen = pdfs.recognised(made.rotate(-3, Image.Resampling.BICUBIC, fillcolor="white"))
    assert "pays the rent" in seen
    # The last number fails its checksum, as a misread one would.
    assert not any(part in seen + result.text for part in ("Kowalski", "1090", "2874", "440514"))


def test_words_that_ocr_is_unsure_of_are_hidden(monkeypatch):
    found = [ocr.Found("Signed", 30, 20, 140, 60, 95), ocr.Found("kxwolskl,", 150, 20, 300, 60, 45)]
    monkeypatch.setattr(ocr, "installed", lambda: True)
    monkeypatch.setattr(ocr, "straightened", lambda image, timeout_s: ocr.Straightened(image, 1, 0))
    monkeypatch.setattr(ocr, "words", lambda image, timeout_s: found)
    page = Image.new("L", (900, 900), "white")
    assert clean(pdfs.as_file(page, "PNG"), "a.png").text == "Signed [UNREAD_1],\n"

    pages = pdfs.as_file(page, "TIFF", save_all=True, append_images=[page])
    assert Image.open(BytesIO(clean(pages, "a.tif").data)).n_frames == 2
    with pytest.raises(Refusal, match="several pages"):
        pseudonymize(pages, "a.tif", Rules(), ".png")
    monkeypatch.setattr(reading, "MAX_SCANNED_PAGES", 1)
    with pytest.raises(Refusal, match="scanned pages"):
        clean(pages, "a.tif")


def test_letters_that_ocr_sees_in_a_drawing_leave_no_hole_in_its_cover(monkeypatch):
    monkeypatch.setattr(ocr, "installed", lambda: True)
    monkeypatch.setattr(ocr, "words", lambda image, timeout_s: [ocr.Found("ZS", 60, 30, 160, 130, 90)])
    words = "This letter has enough words of its own not to be a scan."
    result = clean(pdf(text(60, 60, words) + pdfs.picture(60, 100, pdfs.signature())))
    assert result.text == words + "\n"
    assert pdfs.rendered(result.data).crop((150, 250, 420, 280)).convert("L").getextrema()[0] > 150


def test_pages_are_packed_tighter_until_the_result_fits(monkeypatch):
    page = binding.Painted(
        pdfs.rendered(pdf(text(40, 50, *["Many words fill this line. " * 4] * 50))), 2.5, []
    )
    assert len(binding.bound([page] * 4, 4, ".pdf")) > 2 * 10**6
    monkeypatch.setattr(binding, "MAX_RESULT_MB", 2)
    assert len(binding.bound([page] * 4, 4, ".pdf")) < 2 * 10**6
    with pytest.raises(Refusal, match="in parts"):
        binding.bound([page] * 8, 8, ".pdf")


def test_a_long_pdf_gives_only_its_text():
    data = pdf(*[text(60, 60, f"PESEL {PESEL}")] * (sheets.MAX_PAGES + 1))
    result = clean(data)
    assert (result.name, result.data[:15]) == ("a.txt", b"PESEL [PESEL_1]")
    assert "over 100 pages" in notes(result)
    with pytest.raises(Refusal, match="over 100 pages"):
        pseudonymize(data, "a.pdf", Rules(), ".pdf")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (pdfs.as_file(pdfs.signature(), "PNG"), "Tesseract"),
        (b"\0\0\0\x18ftypheic", "save it as JPEG"),
        (b"\xff\xd8\xff", "damaged"),
    ],
    ids=["scan", "heic", "cut"],
)
def test_a_picture_that_cant_be_read_is_refused_with_the_reason(without_ocr, data, cause):
    with pytest.raises(Refusal, match=cause):
        clean(data, "a.jpg")
