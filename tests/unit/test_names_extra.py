"""Setting the `names` extra up. The last test runs the real model, where it is installed."""

import hashlib
import socket
import sys
from types import SimpleNamespace

import pytest

from bot.documents.setup import check_names_extra
from bot.findings import Findings
from flows.pseudonymize import document
from flows.pseudonymize.detect import detect, models
from flows.pseudonymize.spans import Rules
from flows.text import Reader, Refusal

RUNTIME = {"huggingface_hub", "torch", "transformers"}
WEIGHTS = b"weights"


@pytest.fixture(autouse=True)
def new_process():
    def forget():
        models.folder.cache_clear()
        models.load.cache_clear()

    forget()
    yield forget
    forget()


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """Packages by name, a hub whose cache is a folder, and a model that finds nobody."""
    machine = SimpleNamespace(packages=set(), fetched=[], online=True)

    def cached(name, file, revision):
        return str(path) if (path := tmp_path / name / file).exists() else None

    def fetch(name, file, revision, force_download=False):
        if not machine.online:
            raise OSError("no route to host")
        if force_download or not cached(name, file, revision):
            machine.fetched.append(file)
            (tmp_path / name).mkdir(parents=True, exist_ok=True)
            (tmp_path / name / file).write_bytes(WEIGHTS)

    def bert(folder):
        if (folder / "model.safetensors").read_bytes() != WEIGHTS:
            raise ValueError("header too small")
        return lambda sentences: [[0.0] * len(words) for words in sentences]

    machine.fetch = fetch
    hub = SimpleNamespace(try_to_load_from_cache=cached, hf_hub_download=fetch)
    monkeypatch.setitem(sys.modules, "huggingface_hub", hub)
    monkeypatch.setitem(sys.modules, "flows.pseudonymize.detect.bert", SimpleNamespace(Bert=bert))
    monkeypatch.setattr(models, "find_spec", lambda name: name in machine.packages)
    monkeypatch.setattr(models, "_WEIGHTS_SHA256", hashlib.sha256(WEIGHTS).hexdigest())
    return machine


@pytest.fixture
def doctor(capsys):
    def run():
        capsys.readouterr()
        check_names_extra(Findings())
        return capsys.readouterr().out

    return run


def warnings():
    data = b"is grace in"
    return [
        Reader().show(note) for note in document.replace(data, "", document.find(data, "", Rules())).notes
    ]


def test_only_the_command_downloads_and_the_doctor_names_each_next_step(machine, doctor):
    assert (doctor(), warnings()) == ("", [])
    with pytest.raises(SystemExit, match="Install the extra first"):
        models.download()

    machine.packages |= RUNTIME
    assert doctor().startswith("note") and models.DOWNLOAD in doctor()
    assert (warnings(), machine.fetched) == ([], [])
    machine.online = False
    with pytest.raises(SystemExit, match="no route to host"):
        models.download()

    machine.online = True
    models.download()
    assert doctor().startswith("ok")


def test_a_damaged_model_refuses_documents_until_it_is_downloaded_again(machine, doctor, new_process):
    machine.packages |= RUNTIME
    models.download()
    (models.folder() / "model.safetensors").write_bytes(b"wei")
    new_process()
    with pytest.raises(Refusal):
        warnings()
    assert doctor().startswith("FIX") and models.DOWNLOAD in doctor()
    models.download()
    assert doctor().startswith("ok") and warnings() == []


@pytest.mark.parametrize("new_environment", [False, True])
def test_a_setup_with_the_former_models_is_warned_until_it_has_the_new_one(machine, doctor, new_environment):
    if new_environment:
        machine.packages |= RUNTIME
        machine.fetch("dslim/distilbert-NER", "model.safetensors", "")
    else:
        machine.packages |= {"en_core_web_lg", "pl_core_news_md"}
    (warning,) = warnings()
    assert models.DOWNLOAD in warning and (models.INSTALL in warning) != new_environment
    assert doctor().startswith("FIX") and warning in doctor()

    machine.packages |= RUNTIME
    models.download()
    assert doctor().startswith("ok") and warnings() == []


def test_the_real_model_finds_names_in_chat_without_the_network(monkeypatch):
    if not models.folder():
        pytest.skip("the model of the `names` extra is not installed")
    reached = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: reached.append(address) or [])
    assert models.works()
    text = "abby and grace are both off sick\n\nthe bill for the office is late\n\nspytaj pawlaka o fakture"
    assert [text[start:end] for start, end, _ in detect(text)] == ["abby", "grace", "pawlaka"]
    # An invisible sign has no pieces, and the second sentence has more than the model takes.
    assert list(map(len, models.load()([("\u200b", "bob"), ("xq" * 15,) * 64]))) == [2, 64]
    assert reached == []
