"""Identifies a document's content, also where the harness's own hash covers an image's address in memory."""

import hashlib
import json
import re
from typing import Any

import msgspec

from evalpair.hashing import CONTENT_HASH_LENGTH, digest
from evalpair.readers.documents import Json

HALF_HASH = CONTENT_HASH_LENGTH // 2
_PRINTED_OBJECT = re.compile(r"(<(?:PIL|datasets|torchcodec)\.[^<>]*) at 0x[0-9A-Fa-f]+>")
_SHA256 = re.compile(r"[0-9a-f]{64}")


def document_of(record: Json) -> Json:
    return record["doc"] if isinstance(record.get("doc"), dict) else {}


def remove_addresses(records: list[Json]) -> bool:
    """Takes the address out of each printed image, and the hash that covered it. Says whether there were any."""
    if b" at 0x" not in msgspec.json.encode([record.get("doc") for record in records]):
        return False
    found = False
    for record in records:
        if (plain := _without_addresses(document_of(record))) != document_of(record):
            record["doc"], found = plain, True
            record.pop("doc_hash", None)
    return found


def remove_stale_hashes(records: list[Json]) -> None:
    """With a multimodal model, the harness replaces each image by its hash only after it has hashed the document."""
    for record in records:
        if "doc_hash" in record and any(map(_is_a_hash, document_of(record).values())):
            logged = json.dumps(record["doc"], indent=2, ensure_ascii=False)
            if hashlib.sha256(logged.encode()).hexdigest() != record["doc_hash"]:
                del record["doc_hash"]


def fingerprint(record: Json) -> str:
    if "doc_hash" in record:
        return record["doc_hash"][:HALF_HASH] + record["target_hash"][:HALF_HASH]
    return digest(record["doc"], record.get("target"), length=CONTENT_HASH_LENGTH)


def _is_a_hash(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_is_a_hash, value))
    return isinstance(value, str) and bool(_SHA256.fullmatch(value))


def _without_addresses(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_addresses(one) for key, one in value.items()}
    if isinstance(value, list):
        return [_without_addresses(one) for one in value]
    printed = isinstance(value, str) and _PRINTED_OBJECT.fullmatch(value)
    return f"{printed[1]}>" if printed else value
