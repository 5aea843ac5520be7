"""The demo as a newcomer meets it: its own process, the real bot, and a real browser."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
WAIT_MS = 30_000


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """Starts the demo among settings that it must ignore, and checks that Ctrl-C leaves nothing behind."""
    folder = tmp_path_factory.mktemp("demo")
    (folder / ".env").write_text("APPROVAL_THRESHOLD=nonsense\n")
    (folder / "signoff.toml").write_text("not toml\n")
    (folder / "tmp").mkdir()
    environment = os.environ | {
        "PYTHONPATH": str(ROOT),
        "TMPDIR": str(folder / "tmp"),
        "TELEGRAM_API_URL": "http://127.0.0.1:0",
        "RETRY_LIMIT": "nonsense",
    }
    command = [sys.executable, "-m", "bot", "demo", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0]
            (data,) = folder.glob("tmp/signoff-demo-*")
            subprocess.run([*command[:3], "audit", "verify"], cwd=data, env={"PYTHONPATH": ROOT}, check=True)
            process.send_signal(signal.SIGINT)
            assert process.wait() == 0
        finally:
            process.kill()
    assert sorted(path.name for path in folder.rglob("*")) == [".env", "signoff.toml", "tmp"]


@pytest.fixture(scope="module")
def page(address):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=WAIT_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(permissions=["clipboard-read", "clipboard-write"])
        problems = []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: request.url.startswith(address) or problems.append(request.url))
        yield page
    assert problems == []


class Phone:
    def __init__(self, page, position):
        self.seat = page.locator(".seat").nth(position)
        self.input = self.seat.get_by_role("textbox")

    def type(self, text):
        self.input.fill(text)
        self.input.press("Enter")

    def suggest(self, label):
        self.seat.locator("details").evaluate("details => details.open = true")
        self.seat.locator(".suggestions").get_by_role("button", name=label).click()

    def sees(self, pattern):
        """The bot's newest message that matches."""
        found = self.seat.locator(".theirs").filter(has_text=re.compile(pattern, re.S)).last
        expect(found).to_be_visible()
        return found

    def tap(self, pattern, label):
        self.sees(f"{pattern}.*{label}").get_by_role("button", name=label).click()

    def hand_to(self, person_id):
        self.seat.get_by_role("combobox").select_option(str(person_id))


@pytest.fixture
def phones(page, address):
    page.set_viewport_size({"width": 1440, "height": 900})
    page.goto(address)
    return [Phone(page, position) for position in range(3)]


def switch_rail(page, label):
    page.get_by_label(label, exact=True).check()
    expect(page.locator("#bank-hint")).to_be_visible(visible=label == "Bank file")
    expect(page.locator(".presence").first).to_have_text("bot")


def thread_of(message):
    return re.search(r"(pay|doc|order)-\d+", message.inner_text())[0]


def paid(thread):
    return rf"^(?=.*{thread}\b)(?=.*\b[Pp]aid\b)"


def test_the_first_minute_shows_approval_automatic_payment_retry_and_history(page, phones):
    anna, bob, ola = phones
    charges = page.locator("#charges")

    anna.suggest("Send an invoice")
    anna.tap("1,500.00 EUR to Acme GmbH", "Confirm")
    thread = thread_of(bob.sees("1,500.00 EUR.*Approve"))
    bob.tap(thread, "Approve")
    expect(bob.seat.get_by_role("status")).to_contain_text("Approved")
    anna.sees(paid(thread))
    expect(charges).to_contain_text("1500.00 EUR")
    bob.hand_to(22)
    bob.sees(f"{thread}.*Approved by Bob").get_by_text("Invoice 17").click()
    expect(bob.seat.get_by_role("status")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "Invoice 17"

    anna.suggest("Pay 300")
    expect(charges).to_contain_text("300.00 EUR")

    with page.expect_response("**/switch"):
        page.get_by_role("switch").check()
    anna.suggest("Pay 80")
    thread = thread_of(anna.sees(r"\b80\.00 EUR"))
    anna.sees(f"{thread}.*(delay|trying)")
    expect(charges).not_to_contain_text(thread)
    page.get_by_role("switch").uncheck()
    anna.sees(paid(thread))
    expect(charges.get_by_text(thread)).to_have_count(1)

    ola.suggest(f"/history {thread}")
    ola.tap(thread, "Steps")
    ola.sees(f"{thread}.*503")


def test_a_payment_goes_to_the_bank_and_its_statement_settles_it(page, phones):
    anna, bob, ola = phones
    switch_rail(page, "Bank file")
    anna.suggest("Type it")
    thread = thread_of(bob.sees("1,840.00 EUR"))
    bob.tap(thread, "Approve")
    anna.sees("[Qq]ueued")

    ola.suggest("/bankfile")
    with page.expect_download() as download:
        ola.sees(r"\.xml").locator(".file").click()
    assert thread in Path(download.value.path()).read_text().lower()
    ola.suggest("Bank statement")
    anna.sees(paid(thread))
    ola.suggest("Statement with returns")
    anna.sees(f"{thread}.*returned")
    switch_rail(page, "Provider")


def test_skipping_days_brings_a_reminder_and_then_the_expiry(page, phones):
    anna, bob, _ = phones
    anna.suggest("In złoty")
    thread = thread_of(bob.sees("5,200.50 PLN"))
    skip = page.get_by_role("button", name="Skip a day")
    skip.click()
    bob.sees(f"Reminder.*{thread}")
    skip.click(click_count=6)
    anna.sees(f"{thread}.*expired")


def test_an_attached_document_is_reviewed_and_comes_back_as_a_file(page, phones):
    anna, bob, _ = phones
    note = {"name": "note.txt", "mimeType": "text/plain", "buffer": b"Write to a@b.pl"}
    anna.seat.locator("input[type=file]").set_input_files(note)
    anna.type("/pseudonymize")
    bob.tap("doc-", "Approve")
    with page.expect_download() as download:
        anna.sees(r"\.txt").locator(".file").click()
    assert Path(download.value.path()).read_text() == "Write to [EMAIL_1]"


def test_markup_that_people_type_stays_text_in_requests_and_replies(page, phones):
    anna, bob, _ = phones
    anna.type("/pay 2100 Acme GmbH for <u>chairs</u>")
    bob.sees("<u>chairs</u>.*Approve").get_by_role("button", name="Reply").click()
    bob.type("<u>which</u> ones?")
    anna.sees("<u>which</u> ones")
    expect(page.locator("main u")).to_have_count(0)


def test_an_invitation_opens_on_a_newcomers_phone_by_keyboard(page, phones):
    phone = phones[2]
    phone.input.fill("/inv")
    phone.seat.locator(".menu").get_by_role("button", name="/invite").press("Enter")
    page.keyboard.type("requester\n")
    phone.sees(r"t\.me/").get_by_role("link", name="t.me/").press("Enter")
    page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="Sam's phone").locator(".mine")).to_contain_text(
        [re.compile(r"/start \S")]
    )
    phone.input.fill("/pa")
    expect(phone.seat.locator(".menu")).to_contain_text("/pay")


def test_the_page_fits_a_narrow_screen(page, phones):
    page.set_viewport_size({"width": 360, "height": 700})
    expect(phones[2].input).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize("headers", [{"Host": "other.example"}, {"Origin": "http://other.example"}])
def test_other_sites_are_refused(address, headers):
    form = {"person": "11", "text": "/help"}
    assert httpx.post(f"{address}/send", data=form, headers=headers, trust_env=False).status_code == 403
