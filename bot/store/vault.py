"""Encryption at rest: AES-GCM under data keys, which the operator's key only wraps."""

import base64
import hmac
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from platformdirs import user_config_path
from sqlalchemy import Connection, delete, insert, select

from bot.problems import SetupError
from bot.settings import Settings, key_bytes
from bot.store import disk, retirement
from bot.store.tables import facts, keyring

NONCE_BYTES = 12
HASHING_KEY = 0  # the others encrypt, the newest for new data


def _encrypt(cipher: AESGCM, data: bytes) -> bytes:
    nonce = os.urandom(NONCE_BYTES)
    return nonce + cipher.encrypt(nonce, data, None)


def _decrypt(cipher: AESGCM, sealed: bytes) -> bytes:
    return cipher.decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], None)


class Vault:
    def __init__(self, keys: Mapping[int, bytes]) -> None:
        self._keys = dict(keys)
        self._ciphers = {number: AESGCM(key) for number, key in keys.items() if number != HASHING_KEY}
        self._newest = max(keys)

    def seal(self, data: bytes) -> bytes:
        return self._newest.to_bytes(2) + _encrypt(self._ciphers[self._newest], data)

    def open(self, sealed: bytes) -> bytes:
        """Raises InvalidTag if the data was changed."""
        if (cipher := self._ciphers.get(int.from_bytes(sealed[:2]))) is None or len(sealed) < 2 + NONCE_BYTES:
            raise InvalidTag
        return _decrypt(cipher, sealed[2:])

    def hash(self, *parts: object) -> str:
        """For look-ups: equal for equal parts, and useless without the key."""
        message = "\0".join(map(str, parts)).encode(errors="surrogatepass")
        return hmac.digest(self._keys[HASHING_KEY], message, "sha256")[:16].hex()

    def rotated(self) -> Vault:
        """With a fresh key for new data, which the holder of an old backup and its key can't read."""
        return Vault({**self._keys, self._newest + 1: os.urandom(32)})

    def store(self, connection: Connection, key: bytes) -> None:
        rows = [{"id": number, "wrapped": _encrypt(AESGCM(key), data)} for number, data in self._keys.items()]
        connection.execute(delete(keyring))
        connection.execute(insert(keyring), rows)


def key_file() -> Path:
    return user_config_path("signoff") / "encryption.key"


def new_key() -> str:
    return base64.urlsafe_b64encode(os.urandom(32)).decode()


def _write_key_file(key: str, *, replace: bool = False) -> None:
    key_file().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with disk.new_file(key_file(), replace=replace) as draft:
        draft.write_text(key + "\n")


def replace_key_file(key: str) -> Path:
    """Returns where the former key is kept. Older backups need it, and so does a rotation cut short."""
    former = key_file().with_name(f"former-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.key")
    with disk.new_file(former) as draft:
        draft.write_bytes(key_file().read_bytes())
    _write_key_file(key, replace=True)
    return former


def operator_key(settings: Settings, *, may_create: bool) -> bytes:
    if settings.encryption_key:
        return key_bytes(settings.encryption_key)
    path = key_file()
    try:
        if not path.exists():
            if not may_create:
                raise SetupError(f"ENCRYPTION_KEY: the stored data needs its key. Set it, or put back {path}")
            check_key_place(settings)
            with suppress(FileExistsError):  # another process was first, and its key will do
                _write_key_file(new_key())
        return key_bytes(path.read_text("ascii", "replace"))
    except ValueError as error:
        raise SetupError(f"ENCRYPTION_KEY: {path} {error}") from None
    except OSError as error:
        raise SetupError(f"ENCRYPTION_KEY: set it, since {path} can't be used: {error.strerror}") from None


def check_key_place(settings: Settings) -> None:
    if key_file().resolve().is_relative_to(settings.data_dir.resolve()):
        raise SetupError(f"ENCRYPTION_KEY: set it, since the key file {key_file()} would lie inside DATA_DIR")


def _former_keys(settings: Settings) -> Iterator[bytes]:
    for path in [] if settings.encryption_key else key_file().parent.glob("former-*.key"):
        with suppress(ValueError, OSError):
            yield key_bytes(path.read_text())


def _unwrap(wrapped: Sequence[Any], key: bytes) -> Vault | None:
    try:
        return Vault({row.id: _decrypt(AESGCM(key), row.wrapped) for row in wrapped})
    except InvalidTag, ValueError:
        return None


def read_vault(connection: Connection, settings: Settings) -> Vault:
    """Opens the vault of existing data, and writes nothing."""
    if not (wrapped := connection.execute(select(keyring)).all()):
        raise SetupError("The database has lost its keyring. Bring back a backup with: signoff recover FILE")
    for key in (operator_key(settings, may_create=False), *_former_keys(settings)):
        if vault := _unwrap(wrapped, key):
            return vault
    source = "this" if settings.encryption_key else str(key_file())
    raise SetupError(f"ENCRYPTION_KEY: {source} is not the key that the data was stored with")


def unlock(connection: Connection, settings: Settings) -> Vault:
    """Opens a database's vault, or makes one if the database is new."""
    retirement.refuse_if_retired(connection)
    wrapped = connection.execute(select(keyring)).all()
    if wrapped or connection.scalar(select(facts.c.name).limit(1)):
        vault = read_vault(connection, settings)
    else:
        vault = Vault({HASHING_KEY: os.urandom(32), 1: os.urandom(32)})
    key = operator_key(settings, may_create=not wrapped)
    if not (wrapped and _unwrap(wrapped, key)):  # it is new, or a former key opened it
        vault.store(connection, key)
    return vault
