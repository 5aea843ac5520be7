"""A text goes in, a reviewer corrects and approves it, and it comes back without personal data."""

import io

import docx
import pytest

from tests.office import PESEL

TEXT = f"Klient {PESEL} pisze z a@b.pl"
CLEAN = "Klient [PESEL_1] pisze z [EMAIL_1]"


async def test_a_text_is_reviewed_returned_restored_and_its_original_deleted(office):
    original = office.anna.phone.send(f"/pseudonymize {TEXT}")
    await office.settled()
    card = office.bob.card()
    assert CLEAN in card.text
    assert PESEL not in card.text
    assert "a@b.pl" not in card.text
    assert "doc-1" in (await office.anna.says(f"/pseudonymize {TEXT}")).text
    assert "no approved result" in (await office.anna.says("/restore doc-1 [PESEL_1]")).text

    await office.bob.approves("doc-1")

    result = office.anna.got("done")[-1]
    assert f"<pre>{CLEAN}</pre>" in result.html
    assert await office.thread("doc-2") is None
    assert f"Dear {PESEL}," in (await office.anna.says("/restore doc-1 Dear [PESEL_1],")).text
    assert "no tokens from doc-1" in (await office.anna.says("/restore doc-1 Dear [PERSON_7],")).text
    for person in (office.adam, office.bob, office.ola):
        assert PESEL not in (await person.says("/restore doc-1 [PESEL_1]")).text
    await office.anna.taps(result, "Delete")
    assert original.deleted
    history = await office.ola.reads_steps("doc-1")
    assert "review" in history.text
    assert "Klient" not in history.text


async def test_a_reviewer_corrects_and_then_approves(office):
    await office.anna.says("/pseudonymize Jan Kowalski runs project bluebird from a@b.pl")
    first, cleos = office.bob.card(), office.cleo.card()

    await office.bob.says("bluebird", reply_to=first)
    assert "bluebird" not in office.bob.card().text
    assert "already settled" in await office.cleo.taps(cleos, "Approve")
    assert "out of date" in (await office.cleo.says("runs", reply_to=cleos)).text

    await office.bob.says("[EMAIL_1]", reply_to=office.bob.card())
    await office.bob.says("looks good to me", reply_to=office.bob.card())
    assert office.anna.got("looks good to me")
    await office.bob.approves("doc-1")

    result = office.anna.got("done")[-1].text
    assert "from a@b.pl" in result
    assert "bluebird" not in result
    assert "Kowalski" not in result
    assert "bluebird" not in (await office.ola.reads_steps(1)).text


async def test_buttons_show_a_false_find_and_hide_a_doubtful_word(office):
    await office.anna.says("/pseudonymize Jan Kowalski gave us 5550001112223 today")
    await office.bob.taps(office.bob.card(), "Show [PERSON_1]")
    await office.bob.taps(office.bob.card(), "Hide 5550001112223")
    await office.bob.approves("doc-1")
    assert office.anna.got("done", "Jan Kowalski gave us [")


async def test_an_unavailable_export_folder_is_waited_for(closed_office):
    export = closed_office.folder / "share"
    office = await closed_office.open(export_dir=export)
    await office.anna.says(f"/pseudonymize {TEXT}")
    await office.bob.approves("doc-1")
    assert "save failed, attempt 1" in (await office.ola.reads_steps("doc-1")).text
    assert office.anna.endings("doc-1") == []

    export.mkdir()
    await office.waits("1m")

    assert {path.name: path.read_text() for path in export.iterdir()} == {"doc-1.txt": CLEAN}
    assert office.anna.endings("doc-1") == ["done"]
    assert len(office.bob.inbox) == 1


async def test_a_paste_that_was_split_inside_a_number_is_one_text(office):
    whole = "/pseudonymize " + "słowo " * 679 + f"nr {PESEL} koniec"
    assert PESEL not in whole[:4096]
    assert PESEL not in whole[4096:]
    parts = [office.anna.phone.send(part) for part in (whole[:4096], whole[4096:])]
    await office.settled()
    assert office.bob.inbox[0].file.content.decode().endswith("nr [PESEL_1] koniec")
    await office.bob.approves("doc-1")

    assert office.anna.inbox[-1].file.content.decode() == whole[14:].replace(PESEL, "[PESEL_1]")
    await office.anna.taps(office.anna.got("done")[-1], "Delete")
    assert all(part.deleted for part in parts)


@pytest.mark.parametrize("how", ["caption", "reply"])
async def test_a_file_comes_back_as_a_file_of_its_type(office, how):
    word, saved = docx.Document(), io.BytesIO()
    word.add_paragraph(TEXT)
    word.save(saved)
    file = (f"umowa {PESEL}.docx", saved.getvalue())
    if how == "caption":
        await office.anna.says("/pseudonymize", document=file)
    else:
        await office.anna.says("/pseudonymize", reply_to=office.anna.phone.send(document=file))
    await office.bob.approves("doc-1")

    name, data = office.anna.inbox[-1].file
    assert name.endswith(".docx")
    assert PESEL not in name
    assert docx.Document(io.BytesIO(data)).paragraphs[0].text == CLEAN
    restored = await office.anna.says("/restore 1", document=(name, data))
    assert docx.Document(io.BytesIO(restored.file.content)).paragraphs[0].text == TEXT


async def test_what_cant_be_cleaned_is_refused_with_the_reason(office):
    assert "empty" in (await office.anna.says("/pseudonymize", document=("a.csv", b"\r\n"))).text
    assert "20 MB" in (await office.anna.says("/pseudonymize", document=("a.txt", bytes(21 << 20)))).text
    await office.anna.says("/pseudonymize", document=("a.docx", b"PK\x03\x04 broken"))
    assert office.anna.endings("doc-1") == ["declined"]
    assert office.bob.inbox == []


async def test_long_work_shows_progress(office):
    await office.anna.says("/pseudonymize", document=("big.txt", f"{TEXT}\n".encode() * 6000))
    assert office.anna.got("Step 1 of 2")
    assert office.bob.card().text.startswith("Review: 2 values hidden")


async def test_a_forwarded_text_waits_for_confirm_and_a_group_is_refused(office):
    await office.anna.says(f"/pseudonymize {TEXT}", chat=office.telegram.group(-100, "Office"))
    question = await office.anna.says(f"/pseudonymize {TEXT}", forwarded=True)
    assert await office.thread("doc-1") is None
    await office.anna.taps(question, "Confirm")
    assert CLEAN in office.bob.card().text


async def test_the_users_own_rules_apply(closed_office):
    rules = '[pseudonymize]\nalways = ["Bluebird"]\nnever = ["a@b.pl"]\npatterns = { CASE = "K-[0-9]{4}" }'
    office = await closed_office.open(rules)
    await office.anna.says("/pseudonymize bluebird, K-1234, a@b.pl")
    assert "_1], [CASE_1], a@b.pl" in office.bob.card().text


async def test_cancelling_an_approved_document_admits_that_it_may_have_been_exported(closed_office):
    office = await closed_office.open(export_dir=closed_office.folder / "share")
    await office.anna.says(f"/pseudonymize {TEXT}")
    await office.bob.approves("doc-1")
    assert "may have taken effect" in (await office.anna.says("/cancel 1")).text
