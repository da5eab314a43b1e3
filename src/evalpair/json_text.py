"""Rows as strict JSON."""

import msgspec


def to_json(value: object) -> str:
    """NaN and infinity become null, times ISO 8601, and anything else unknown its text."""
    return msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode(value).decode()
