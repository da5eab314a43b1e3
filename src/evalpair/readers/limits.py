"""How large and how deep input may be. Each is well above real use."""

from evalpair.errors import InputError

GIB, MIB = 2**30, 2**20

FILE_BYTES = 32 * GIB
UNPACKED_BYTES = 32 * GIB
# Real eval logs shrink 5 to 50 times; an archive that grows far more is refused without being unpacked.
EXPANSION = 500
UNPACKED_BYTES_ALWAYS_ALLOWED = 256 * MIB
RECORD_BYTES = 64 * MIB  # one CSV row or JSON line
DOCUMENT_BYTES = 2 * GIB  # a JSON file or archive member that must be parsed whole
NESTING = 64
COLUMNS = 5_000
SHEET_CELLS = 50_000_000
LARGEST_SCORE = 1e100


def unpacked_allowance(packed_bytes: int) -> int:
    return min(UNPACKED_BYTES, max(UNPACKED_BYTES_ALWAYS_ALLOWED, packed_bytes * EXPANSION))


def too_deep(source: object) -> InputError:
    return InputError(source, f"its JSON is nested deeper than the limit of {NESTING} levels.")


def size(amount: int) -> str:
    return f"{amount / GIB:.3g} GiB" if amount >= GIB else f"{amount / MIB:.0f} MiB"
