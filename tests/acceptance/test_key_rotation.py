"""`signoff rotate-key`: a new key opens all that the former one did."""

import re
from unittest.mock import patch

from bot.store.vault import Vault
from tests.office import ACME
from tests.terminal import key_file, mode, refuses, sql, succeeds


async def with_key_file(office):
    """Leaves a payment waiting, under a key in the key file."""
    office.settings["encryption_key"] = None
    await succeeds(office, "init")
    await office.open(encryption_key=key_file(office).read_text().strip())
    await office.anna.says(f"/pay 2000 Acme GmbH {ACME}")
    await office.close()
    return office.settings.pop("encryption_key")


async def test_a_rotated_key_file_opens_the_data_and_the_former_key_only_old_backups(closed_office):
    office = closed_office
    former = await with_key_file(office)
    await succeeds(office, "backup", "old.db")

    output = await succeeds(office, "rotate-key")

    key = key_file(office).read_text().strip()
    assert key != former and key not in output and mode(key_file(office)) == 0o600
    assert "is not the key" in await refuses(office, "audit", "verify", ENCRYPTION_KEY=former)
    await office.open(encryption_key=key)
    await office.bob.approves("pay-1")
    assert office.provider.charges == [("pay-1", "2000.00")]
    assert sql(office, "SELECT detail FROM audit ORDER BY id DESC")[0][0][:2] == b"\0\2"  # a new data key
    assert ",key_rotated," in await succeeds(office, "audit", "export")
    await office.close()
    await succeeds(office, "recover", "old.db", ENCRYPTION_KEY=None)
    await succeeds(office, "audit", "verify", ENCRYPTION_KEY=key)


async def test_a_rotation_that_is_cut_short_loses_nothing(closed_office):
    office = closed_office
    former = await with_key_file(office)
    with patch.object(Vault, "store", side_effect=OSError("the power failed")):
        await refuses(office, "rotate-key")
    key = key_file(office).read_text().strip()
    assert key != former
    await succeeds(office, "audit", "verify")
    await succeeds(office, "audit", "verify", ENCRYPTION_KEY=key)  # the key file alone is enough again


async def test_with_encryption_key_set_the_operator_holds_the_new_key_first(office):
    await office.has_paid()
    key = re.search(r"fresh one: (\S+)", await refuses(office, "rotate-key"))[1]
    assert "running" in await refuses(office, "rotate-key", NEW_ENCRYPTION_KEY=key)
    await office.close()
    for wrong in ("hunter2", office.settings["encryption_key"]):
        line = await refuses(office, "rotate-key", NEW_ENCRYPTION_KEY=wrong)
        assert "NEW_ENCRYPTION_KEY" in line and wrong not in line

    await succeeds(office, "rotate-key", NEW_ENCRYPTION_KEY=key)

    assert "is not the key" in await refuses(office, "audit", "verify")
    await office.open(encryption_key=key)
    await office.anna.says("/pay 20 Acme GmbH for toner")  # the payee is still found by its hash
    assert len(office.provider.charges) == 2 and not key_file(office).exists()
