"""A file goes to a custom flow as bytes, and bytes come back as a file."""

import io
import zipfile

pytest_plugins = ["tests.shop"]

SCAN = b"%PDF-1.7 \xff\xfe confidential"
FLOWS = """
[flows.stamp]
graph = "tests.file_graphs:stamping"
max_state_mb = 1

[flows.order]
graph = "flows.order:graph"
"""


async def test_a_file_goes_in_and_comes_back_and_is_never_printed(closed_office, shop):
    office = await closed_office.open(FLOWS)
    await office.anna.says("/stamp topic=lease", document=("umowa.pdf", SCAN))
    assert shop.calls("look") == [("lease", SCAN)]
    assert "scan: <file, 24 B" in office.bob.card().text
    assert [message.file.content for message in office.bob.inbox if message.file] == [SCAN]
    await office.open()
    await office.bob.approves("stamp-1")
    file = office.anna.inbox[-1].file
    assert (file.name, file.content) == ("stamp-1.pdf", SCAN + b" stamped")

    await office.ola.taps(await office.ola.says("/fork 1 -1 topic=named"), "Confirm")
    await office.bob.approves("stamp-1")
    await office.bob.approves("stamp-1")
    assert shop.calls("look")[1:] == [("named", SCAN)]
    assert office.anna.inbox[-1].file.name == "out.csv"

    await office.ola.taps(await office.ola.says("/history 1"), "Steps")
    await office.ola.taps(office.ola.got("step 0")[-1], "step 0")
    assert office.ola.got("stamp-1 · step 0", "file: <file")
    everyone = [*office.anna.inbox, *office.bob.inbox, *office.ola.inbox]
    assert not [message for message in everyone if "%PDF" in message.text]
    assert b"confidential" not in office.stored_bytes()


async def test_a_file_that_cant_be_used_starts_nothing(closed_office, shop):
    office = await closed_office.open(FLOWS)
    for words, file, refusal in [
        ("/order item=ink amount=5", SCAN, "order takes no file"),
        ("/stamp topic=a file=b", SCAN, "file is given twice"),
        ("/stamp topic=a", bytes(2**20 + 1), "up to 1 MB"),
    ]:
        assert refusal in (await office.anna.says(words, document=("a.pdf", file))).text
    page = await office.anna.says("/stamp topic=a", photo=SCAN, media_group_id="7")
    assert "one file at a time" in page.text
    assert "file is required" in (await office.anna.says("/stamp topic=a")).text
    assert not office.anna.got("Received")

    sent = office.anna.phone.send("", document=("a.pdf", SCAN))
    await office.anna.says("/stamp topic=two", reply_to=sent)
    await office.bob.approves("stamp-1")
    archive = zipfile.ZipFile(io.BytesIO(office.anna.inbox[-1].file.content))
    assert archive.namelist() == ["stamp-1-1.pdf", "stamp-1-2.png"]


async def test_a_graph_that_keeps_both_files_in_its_state_names_the_new_one(closed_office):
    office = await closed_office.open(
        '[flows.loud]\ngraph = "tests.file_graphs:converting"\ninputs = ["file"]'
    )
    assert "Send one with /loud as its caption" in (await office.anna.says("/loud")).text
    file = (await office.anna.says("/loud", document=("in.csv", b"a,b"))).file
    assert (file.name, file.content) == ("loud.csv", b"A,B")
