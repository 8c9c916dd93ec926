"""A paging cursor lists the bundles served so far, so no event or model swap can repeat one."""

import base64
import struct
import zlib
from collections.abc import Sequence

MAX_DEPTH = 1000


def encode(served: Sequence[int]) -> str | None:
    """None once the depth is used up."""
    if len(served) >= MAX_DEPTH:
        return None
    packed = struct.pack(f"<{len(served)}I", *served)
    return base64.urlsafe_b64encode(_checksum(packed) + packed).decode().rstrip("=")


def decode(cursor: str) -> tuple[int, ...]:
    try:
        raw = base64.urlsafe_b64decode(cursor + "==")
        packed = raw[4:]
        if packed and raw[:4] == _checksum(packed):
            return struct.unpack(f"<{len(packed) // 4}I", packed)
    except (ValueError, struct.error):
        pass
    raise ValueError("must be the `next_cursor` of an earlier answer")


def _checksum(packed: bytes) -> bytes:
    return zlib.crc32(packed).to_bytes(4)
