import json
import subprocess
import sys
from pathlib import Path

import docx
import pytest
from typer.testing import CliRunner

from bot.cli import app
from flows.bounds import Limits
from flows.pseudonymize import document
from flows.text import Refusal
from tests import pdfs

ORIGINAL = "PESEL 44051401359\r\njan@firma.pl, zażółć\r\n".encode()
HIDDEN = "PESEL [PESEL_1]\r\n[EMAIL_1], zażółć\r\n".encode()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CONFIG_FILE", raising=False)
    Path("in.txt").write_bytes(ORIGINAL)


def signoff(command, stdin=None):
    return CliRunner().invoke(app, command, input=stdin, catch_exceptions=False)


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def test_a_file_goes_there_and_back_with_a_private_mapping():
    signoff("pseudonymize in.txt -o out.txt --mapping map.json")
    signoff("restore out.txt --mapping map.json -o back.txt")
    assert Path("out.txt").read_bytes() == HIDDEN
    assert Path("back.txt").read_bytes() == ORIGINAL
    assert json.loads(Path("map.json").read_text()) == {
        "[PESEL_1]": "44051401359",
        "[EMAIL_1]": "jan@firma.pl",
    }
    assert Path("map.json").stat().st_mode & 0o777 == 0o600


def test_the_commands_work_in_a_pipe():
    assert signoff("pseudonymize - --mapping map.json", ORIGINAL).stdout_bytes == HIDDEN
    assert (
        signoff("restore - --mapping map.json", r"Write to \[Email\_1\].").stdout == "Write to jan@firma.pl."
    )


def test_a_pdf_is_written_as_one_only_when_the_output_names_one():
    Path("in.pdf").write_bytes(
        pdfs.pdf(pdfs.text(60, 60, "PESEL 44051401359") + pdfs.picture(60, 99, pdfs.signature()))
    )
    assert signoff("pseudonymize in.pdf").stdout == "PESEL [PESEL_1]\n"
    assert "is covered" in signoff("pseudonymize in.pdf -o out.pdf --text out.txt --mapping map.json").stderr
    assert pdfs.extracted(Path("out.pdf").read_bytes()) == "PESEL [PESEL_1]"
    assert signoff("restore out.txt --mapping map.json").stdout == "PESEL 44051401359\n"
    assert "stay: [PESEL_2]" in signoff("restore - --mapping map.json", "[PESEL_2]").stderr
    assert "are left on page 1" in signoff("pseudonymize in.pdf -o out.png --keep-pictures").stderr
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


def test_a_word_document_is_written_as_one_or_printed_as_text():
    document = docx.Document()
    document.add_paragraph("PESEL 44051401359")
    document.save("in.docx")
    assert "properties" in signoff("pseudonymize in.docx -o out.docx").stderr
    assert docx.Document("out.docx").paragraphs[0].text == "PESEL [PESEL_1]"
    assert signoff("pseudonymize in.docx").stdout == "PESEL [PESEL_1]\n"


def test_rules_come_from_the_config_file():
    Path("signoff.toml").write_text('[pseudonymize]\nnever = ["jan@firma.pl"]\n')
    assert "[PESEL_1]\njan@firma.pl" in signoff("pseudonymize in.txt").stdout


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("pseudonymize in.txt -o out.txt --mapping old.json", "already exists"),
        ("pseudonymize in.txt -o old.json", "is a mapping"),
        ("pseudonymize in.txt -o ./in.txt", "would overwrite"),
        ("pseudonymize in.txt -o new.json --mapping new.json", "would overwrite"),
        ("pseudonymize in.txt -o missing/out.txt --mapping new.json", "folder that exists"),
        ("pseudonymize in.txt -o out.txt --mapping missing/new.json", "No such file"),
        ("pseudonymize in.txt -o out.docx --mapping new.json", "a .txt file"),
        ("restore in.txt --mapping old.json -o old.json", "would overwrite"),
        ("restore old.json --mapping in.txt -o out.txt", "isn't a mapping"),
    ],
)
def test_a_refused_command_changes_no_file(command, cause):
    Path("old.json").write_text('{"[PERSON_1]": "Ola"}')
    before = contents()
    with pytest.raises((Refusal, OSError), match=cause):
        signoff(command)
    assert contents() == before


def test_a_failed_write_leaves_neither_output_nor_mapping(monkeypatch):
    def fail(*_paths):
        raise OSError("disk full")

    monkeypatch.setattr(Path, "replace", fail)
    with pytest.raises(OSError, match="disk full"):
        signoff("pseudonymize in.txt -o out.txt --mapping map.json")
    assert contents() == {"in.txt": ORIGINAL}


def test_detect_answers_each_line_in_code_points():
    lines = json.dumps({"text": "😀 PESEL 44051401359"}) + '\n{"text": ""}\n'
    assert list(map(json.loads, signoff("detect --jsonl", lines).stdout.splitlines())) == [
        {"spans": [{"start": 8, "end": 19, "kind": "PESEL"}]},
        {"spans": []},
    ]


def test_detect_names_a_bad_line():
    with pytest.raises(Refusal, match="Line 2"):
        signoff("detect --jsonl", '{"text": "a"}\n{"text": 5}\n')


def test_the_local_commands_load_nothing_of_the_bot():
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-c",
        "from bot.cli import main; main()",
        "pseudonymize",
        "-",
    ]
    finished = subprocess.run(command, input=ORIGINAL, capture_output=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in finished.stderr.decode().splitlines()}
    assert finished.stdout == HIDDEN
    assert not imported & {"langgraph", "telegram", "sqlalchemy", "lxml", "pypdf"}


@pytest.mark.parametrize("command", ["pseudonymize in.txt -o out.txt", "restore in.txt --mapping map.json"])
def test_a_command_past_a_limit_is_refused_and_writes_nothing(monkeypatch, command):
    def spin(*_arguments, **_options):
        while True:
            pass

    Path("map.json").write_text("{}")
    monkeypatch.setattr(document, "open_document", spin)
    monkeypatch.setattr(document, "LIMITS", Limits(time_s=600, memory_mb=1))
    with pytest.raises(Refusal, match="over 1 MB of memory"):
        signoff(command)
    assert contents().keys() == {"in.txt", "map.json"}
