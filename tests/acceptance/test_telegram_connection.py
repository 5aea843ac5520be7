"""Certificates, proxies and self-hosted Bot API servers: what is wrong is named, and the token never is."""

import ssl
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.office import ACME, free_port
from tests.terminal import fixes, signoff

BATCH = ("batch.csv", f"Payee,Account,Amount,Currency\nAcme GmbH,{ACME},6000,EUR\n".encode())


def self_signed(path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=127.0.0.1")
    now, day, pem = datetime.now(UTC), timedelta(days=1), serialization.Encoding.PEM
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    path.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        + certificate.sign(key, hashes.SHA256()).public_bytes(pem)
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


async def wants_a_password(request):
    return web.Response(status=407, text=f"No entry to {request.raw_path}")


async def diagnosis(office, api_url, **variables):
    _status, output = await signoff(office, "doctor", TELEGRAM_API_URL=api_url, **variables)
    assert office.telegram.token not in output and "hunter2" not in output
    return fixes(output)[-1]


async def test_the_doctor_names_a_bad_certificate(closed_office, tmp_path):
    server = RawTestServer(wants_a_password)
    await server.start_server(ssl=self_signed(tmp_path / "server.pem"))
    try:
        found = await diagnosis(closed_office, f"https://127.0.0.1:{server.port}")
    finally:
        await server.close()
    assert "the certificate of 127.0.0.1 is not trusted: self" in found


async def test_the_doctor_names_a_proxy_that_refuses_or_is_down(closed_office):
    api_url = f"https://127.0.0.1:{free_port()}"
    async with RawTestServer(wants_a_password) as server:
        proxy = f"http://me:hunter2@127.0.0.1:{server.port}"
        assert "proxy in HTTPS_PROXY answered 407" in await diagnosis(
            closed_office, api_url, HTTPS_PROXY=proxy
        )
        assert "HTTP 407" in await diagnosis(closed_office, f"http://127.0.0.1:{server.port}")
    found = await diagnosis(closed_office, api_url, HTTPS_PROXY=proxy)
    assert "no connection to the proxy 127.0.0.1" in found and "Connection refused" in found


async def test_a_file_is_read_from_a_local_servers_folder(office, tmp_path):
    office.telegram.keep_files_in(tmp_path / office.telegram.token)
    await office.anna.says("/pay", document=BATCH)
    assert "6,000.00" in office.bob.card().text


@pytest.mark.parametrize("linked", [False, True])
async def test_a_path_outside_the_bots_folder_is_not_read_and_the_sender_is_told_at_once(
    office, tmp_path, caplog, linked
):
    (folder := tmp_path / "private").mkdir()
    (link := tmp_path / office.telegram.token).symlink_to(folder)
    office.telegram.keep_files_in(link if linked else folder)
    answer = await office.anna.says("/pay", document=BATCH)
    assert "doesn't hand that file over" in answer.text and office.bob.cards() == []
    assert [call.method for call in office.telegram.calls].count("getFile") == 1
    assert "--local" in caplog.text and office.telegram.token not in caplog.text
