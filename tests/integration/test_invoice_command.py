import json
import subprocess
import sys

from tests.invoices import DUTCH, GERMAN, POLISH, cii, ksef, pdf, pdf_of_objects


def signoff_invoice(file, folder, stdin=b"", before="pass"):
    """In a process of its own, with no settings."""
    command = [sys.executable, "-c", f"{before}; from bot.cli import main; main()", "invoice", file]
    environment = {"TELEGRAM_API_URL": "http://127.0.0.1:9"}
    done = subprocess.run(command, input=stdin, cwd=folder, env=environment, capture_output=True, timeout=60)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def test_it_prints_what_was_read(tmp_path):
    terms = f"""<Platnosc><TerminPlatnosci><Termin>2027-02-01</Termin></TerminPlatnosci>
        <RachunekBankowy><NrRB>{POLISH[2:]}</NrRB></RachunekBankowy></Platnosc>"""
    (tmp_path / "faktura").write_bytes(ksef(terms))
    assert signoff_invoice("faktura", tmp_path) == (
        0,
        '{"amount": "1230.00", "currency": "PLN", "payee": "Lipa sp. z o.o.", '
        f'"account": "{POLISH}", "tax_id": "PL5265877635", "number": "FV 7/2027", '
        '"due": "2027-02-01", "payable": true, "reason": null, "exact": true}\n',
        "",
    )


def test_a_disagreement_goes_to_standard_error(tmp_path):
    status, output, errors = signoff_invoice("-", tmp_path, pdf(f"#Rechnung 17\nIBAN {DUTCH}", xml=cii()))
    assert (status, json.loads(output)["account"]) == (0, None)
    assert f"on the account (its XML: {GERMAN}; its page: {DUTCH})" in errors


def test_what_is_no_invoice_gets_one_line_and_status_1(tmp_path):
    status, output, errors = signoff_invoice("-", tmp_path, pdf("#Menu\nSoup    4.50"))
    assert (status, output, errors.count("\n")) == (1, "", 1)


def test_a_pdf_that_unfolds_without_end_is_stopped(tmp_path):
    def form(drawing, inner):
        kind = f"/Subtype/Form/BBox[0 0 9 9]/Resources<</XObject<</X {inner} 0 R>>>>"
        return f"<<{kind}/Length {len(drawing)}>>\nstream\n{drawing}\nendstream"

    data = pdf_of_objects(
        [
            "<</Type/Catalog/Pages 2 0 R>>",
            "<</Type/Pages/Count 1/Kids[3 0 R]>>",
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]/Resources<</XObject<</X 5 0 R>>>>/Contents 4 0 R>>",
            *(form("/X Do " * 20, inner) for inner in range(5, 14)),
            form("0 0 1 1 re f", 1),
        ]
    )
    lower = "import flows.payment.reading.invoices as i; i.LIMITS = i.Limits(60, 150)"
    status, _output, errors = signoff_invoice("-", tmp_path, data, lower)
    assert status == 1
    assert "over 150 MB of memory" in errors


def test_other_commands_start_without_the_reader():
    code = "import sys, bot.cli; sys.exit(bool({'PIL', 'pypdfium2', 'zxingcpp'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
