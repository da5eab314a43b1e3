"""Identities. Always SHA-256, so that they hold across versions of every library."""

import hashlib
import json

ID_LENGTH = 16
CONTENT_HASH_LENGTH = 32
_canonical = json.JSONEncoder(sort_keys=True, default=str).encode


def digest(*parts: object, length: int = ID_LENGTH) -> str:
    """Hash JSON-like values; the order of a dictionary's keys doesn't matter."""
    return hashlib.sha256(_canonical(parts).encode()).hexdigest()[:length]
