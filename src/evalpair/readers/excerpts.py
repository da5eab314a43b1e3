"""How much of an eval's text is kept."""

import hashlib

LABEL_LENGTH = 200
# With excerpts off, anything longer than a category's name may be the eval's text.
PRIVATE_LABEL_LENGTH = 40
LABEL_HASH_LENGTH = 12
CHARACTERS_PER_COLUMN, SHORTEST_EXCERPT = 32_000_000, 60


def label_bounds(excerpt_length: int) -> tuple[int, int]:
    """The longest label kept whole, and how much of a longer one is kept before its hash."""
    return (LABEL_LENGTH, LABEL_LENGTH // 4) if excerpt_length else (PRIVATE_LABEL_LENGTH, 0)


def short_label(text: str, excerpt_length: int) -> str:
    """The hash keeps long labels distinct, so they still work as clusters."""
    longest, kept = label_bounds(excerpt_length)
    if len(text) <= longest:
        return text
    return (
        f"{text[:kept]}…#{hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()[:LABEL_HASH_LENGTH]}"
    )


def length_for(n_rows: int, excerpt_length: int) -> int:
    """Excerpts shorten as a file's rows multiply, so that memory follows the scores."""
    while excerpt_length * n_rows > CHARACTERS_PER_COLUMN and excerpt_length >= 2 * SHORTEST_EXCERPT:
        excerpt_length //= 2
    return excerpt_length
