"""What a result lacks of its file's exact bytes: how hidden values were escaped, and how it was encoded."""

from base64 import b64decode, b64encode
from compression import zstd

from flows.files import damaged

_WINDOW_LOG = 27  # 128 MB, which holds a file and its result


def patch_for(original: bytes, result: bytes) -> str:
    options: dict[int, int] = {
        zstd.CompressionParameter.window_log: _WINDOW_LOG,
        zstd.CompressionParameter.checksum_flag: 1,
    }
    return b64encode(zstd.compress(original, options=options, zstd_dict=_prefix(result))).decode()


def patched(result: bytes, patch: str) -> bytes:
    try:
        unpacker = zstd.ZstdDecompressor(_prefix(result))
        original = unpacker.decompress(b64decode(patch), max_length=1 << _WINDOW_LOG)
    except zstd.ZstdError, ValueError:
        raise damaged() from None
    if not unpacker.eof:
        raise damaged()
    return original


def _prefix(result: bytes) -> tuple[zstd.ZstdDict, int]:
    return zstd.ZstdDict(result.ljust(8), is_raw=True).as_prefix
