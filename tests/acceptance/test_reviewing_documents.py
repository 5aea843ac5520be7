"""A review on a phone: pages, buttons, the list of finds, replies, and what stays in the chat."""

from bot.demo import samples
from bot.demo.methods import DELETE_WITHIN_S
from tests import pdfs
from tests.office import PESEL, free_port
from tests.programs import program

NAMES = ["Jan Kowalski", "Emily Carter", "Piotr Nowak", "Maria Zielińska"]


def still_there(person):
    return [message for message in person.inbox if not message.deleted]


def readable(person):
    return " ".join(message.text + " ".join(message.buttons) for message in still_there(person))


async def test_a_pdf_is_reviewed_by_its_pages_and_comes_back_with_its_text(closed_office, monkeypatch):
    monkeypatch.setenv("PATH", "")  # a PDF with text needs no Tesseract
    (export := closed_office.folder / "share").mkdir()
    office = await closed_office.open(export_dir=export, api_port=free_port())
    anna, bob, cleo = office.anna, office.bob, office.cleo
    await anna.taps(await anna.says(document=("contract.pdf", samples.contract())), "Pseudonymize")
    page, card = bob.inbox
    assert page.attachment.kind == "photo"
    assert page.extra_fields["has_protected_content"]
    assert "signature or a barcode, is covered on page 1" in card.text

    cleo.inbox[0].date -= DELETE_WITHIN_S + 1
    await bob.says("hide column Relation, warehouse and unicorn", reply_to=page)
    assert bob.got("Hidden: column Relation, w••", "Not applied: unicorn")
    assert page.deleted
    assert cleo.inbox[0].file.name == "closed.txt"  # too old to be deleted
    await bob.approves("doc-1")

    assert not any(message.file for message in still_there(bob))
    result, text = (message.file for message in anna.inbox[-2:])
    assert (result.name, text.name) == ("contract.pdf", "contract.txt")
    for words in (pdfs.extracted(result.content), text.content.decode()):
        assert "[PESEL_1]" in words
        assert not any(word in words for word in (PESEL, "Kowalsk", "2874", "wife", "warehouse"))
    assert {path.name: path.read_bytes() for path in export.iterdir()} == {
        "doc-1.pdf": result.content,
        "doc-1.txt": text.content,
    }
    assert PESEL.encode() in (await anna.says("/restore", reply_to=anna.inbox[-1])).file.content

    crm = await program(office, "crm", "pseudonymize")
    await crm.starts("pseudonymize", file=("a.pdf", pdfs.pdf(*[pdfs.text(60, 60, f"PESEL {PESEL}")] * 4)))
    await office.settled()
    assert "first 3 of 4 pages" in bob.card().text
    assert [message.attachment.kind for message in bob.inbox[-5:-1]] == ["photo"] * 3 + ["document"]
    await bob.approves("doc-2")
    assert "PESEL [PESEL_1]" in str(await crm.sees("doc-2"))


async def test_a_double_tap_uncovers_nobody_else_and_closed_cards_hold_no_text(office):
    bob = office.bob
    await office.anna.says("/pseudonymize Signed by " + ", ".join(NAMES))
    first = bob.card()
    place = first.buttons.index("👁 Show [PERSON_1]")
    await bob.taps(first, "Show [PERSON_1]", times=2)
    await bob.taps(bob.card(), bob.card().buttons[place])  # a slow second tap lands on the next card
    assert "Signed by Jan Kowalski, [PERSON_2], [PERSON_3], [PERSON_4]" in bob.card().text

    await bob.says("hide PERSON_1", reply_to=bob.card())
    assert "Signed by [PERSON_1], [PERSON_2]" in bob.card().text
    await bob.taps(bob.card(), "Reject")
    for person in (bob, office.cleo):
        assert "Kowalski" not in readable(person)
        assert "Signed by" not in readable(person)
    await office.anna.taps(office.anna.got("rejected")[-1], "Delete my original")
    assert office.telegram.messages(office.anna.id)[0].deleted


async def test_every_find_is_reached_in_a_list_and_a_column_is_hidden_with_one_tap(office):
    bob = office.bob
    rows = "".join(f"user{number}@firma.pl,grade {number % 3}\n" for number in range(1, 31))
    await office.anna.says("/pseudonymize", document=("staff.csv", f"Mail,Level\n{rows}".encode()))
    await bob.taps(bob.card(), "Hide column Level")
    assert "grade" not in bob.card().text

    assert "approvers" in await office.anna.taps(office.anna.inbox[0], "", data="finds:doc-1")
    await bob.taps(bob.card(), "All finds")
    finds = bob.inbox[-1]
    assert "Tick what" in await bob.taps(finds, "Apply")
    await bob.taps(finds, "Show [EMAIL_2]")
    for _page in range(3):
        await bob.taps(finds, "▶️")
    await bob.taps(finds, "Show [EMAIL_30]", times=2)
    assert await bob.taps(finds, "Apply (2)") == "Shown: [EMAIL_2], [EMAIL_30]"
    assert finds.deleted
    assert "Nothing changed" in (await bob.says("show EMAIL_31", reply_to=bob.card())).text
    await bob.approves("doc-1")

    result = office.anna.inbox[-1].file.content.decode()
    assert result.count("@") == 2
    assert result.endswith("[EMAIL_29],[OTHER_2]\nuser30@firma.pl,[OTHER_3]\n")


async def test_a_text_may_come_before_or_after_the_command_and_be_restored_by_a_reply(office):
    anna = office.anna
    whole = "słowo " * 681 + f"nr: {PESEL} koniec"
    parts = [anna.phone.send(part) for part in (whole[:4096], whole[4096:])]
    await office.settled()
    await anna.says("/pseudonymize", reply_to=parts[0])
    await office.bob.approves("doc-1")
    assert anna.inbox[-1].file.content.decode() == whole.replace(PESEL, "[PESEL_1]")
    assert "Restoring works until" in anna.got("doc-1", "done")[0].text
    answer = anna.phone.send("Dear [PESEL_1] and [PERSON_7]")
    restored = (await anna.says("/restore", reply_to=answer)).text
    assert f"Dear {PESEL} and" in restored
    assert "so they stay: [PERSON_7]" in restored

    assert "Send me the text" in (await anna.says("/pseudonymize")).text
    await anna.says("Write to a@b.pl")
    await office.bob.approves("doc-2")
    assert "Which document" in (await anna.says("/restore Dear [EMAIL_1]")).text
    assert (
        "2 notes to a@b.pl"
        in (await anna.says("/restore 2 notes to [EMAIL_1]", reply_to=anna.got("doc-2", "done")[0])).text
    )

    await office.waits("2d")  # by when the paste is forgotten
    await anna.says("/pseudonymize", reply_to=parts[0])
    assert anna.got("I took only that one message")


@pdfs.needs_ocr
async def test_a_photo_comes_back_as_a_picture_file(office):
    photo = pdfs.as_file(pdfs.lettered((900, 300), f"The customer has PESEL {PESEL}"), "JPEG")
    await office.anna.taps(await office.anna.says(photo=photo), "Pseudonymize")
    await office.bob.approves("doc-1")
    picture, text = office.anna.inbox[-2:]
    assert (picture.attachment.kind, picture.file.name) == ("document", "photo.jpg")
    assert text.file.content == b"The customer has PESEL [PESEL_1]\n"
