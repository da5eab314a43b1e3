"""Parses text as scores, and reports each cell that is unreadable or ambiguous."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalpair.readers import limits
from evalpair.run import Floats

WORDS = {
    **dict.fromkeys(["true", "yes", "pass", "passed", "correct", "wahr", "vrai"], "1"),
    **dict.fromkeys(["false", "no", "fail", "failed", "incorrect", "falsch", "faux"], "0"),
}
NO_SCORE = ["na", "n/a", "#n/a", "<na>", "nan", "null", "none"]

NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,4})?$"
_LOOKS_LIKE_A_CODE = r"^(0\d+|\d{16,})$"


@dataclass(frozen=True)
class Parsed:
    values: Floats
    n_read: int
    n_unreadable: int = 0
    first_unreadable: int = -1
    problem: str = ""
    is_worded: bool = False
    is_ambiguous: bool = False
    has_percent_signs: bool = False


def score_of(text: str) -> float | None:
    bare = WORDS.get(text.strip().lower(), text.strip().lower())
    return float(bare) if re.match(NUMBER, bare) else None


def looks_like_a_score(text: str) -> bool:
    return score_of(text.strip().replace(",", ".").removesuffix("%")) is not None


def marks_decimals_with_commas(column: pa.Array) -> bool:
    """True if some number here, such as 0,5, can be read no other way."""
    if pa.types.is_floating(column.type) or b"," not in _bytes_of(column):
        return False
    with_comma = pc.match_substring_regex(column, r"^[+-]?[\d.]*\d,\d+([eE][+-]?\d+)? ?%?$")
    if pc.mean(with_comma).as_py() == 0 or pc.mean(pc.match_substring_regex(column, r"^[\d.,+% eE-]+$")).as_py() < 0.5:
        return False
    return pc.any(pc.and_not(with_comma, pc.match_substring_regex(column, _grouped(",") + "$"))).as_py()


def holds_codes(column: pa.Array) -> bool:
    """Digits such as 007 or a 19-digit user id are labels, which a float would merge."""
    if pa.types.is_floating(column.type) or not pc.all(pc.ascii_is_decimal(column)).as_py():
        return False
    return (
        pc.max(pc.binary_length(column)).as_py() > 1
        and pc.any(pc.match_substring_regex(column, _LOOKS_LIKE_A_CODE)).as_py()
    )


def parse_scores(column: pa.Array, decimal: str | None, commas_seen: bool) -> Parsed:
    """`decimal` is the declared mark; without one, `commas_seen` says what the rest of the file uses."""
    if decimal == "." or (decimal is None and not commas_seen) or pa.types.is_floating(column.type):
        try:
            # A failing cast is slow on a long column, and most text fails within its first cells.
            column.slice(0, 64).cast(pa.float64())
            return _finished(column, column.cast(pa.float64()).to_numpy(zero_copy_only=False))
        except pa.ArrowInvalid:
            pass
    encoded = column.dictionary_encode(null_encoding="encode")
    rows = encoded.indices.to_numpy()
    text = pc.utf8_lower(pc.fill_null(encoded.dictionary, "na")).cast(pa.string())
    word = pc.index_in(text, pa.array(list(WORDS)))
    plain, ambiguous = _plain_digits(text, decimal, commas_seen)
    plain = pc.coalesce(pa.array(list(WORDS.values())).take(word), plain)
    readable = pc.and_not(pc.match_substring_regex(plain, NUMBER), ambiguous)
    otherwise = pc.if_else(pc.is_in(text, pa.array(NO_SCORE)), "nan", "inf")  # infinity is reported below
    values = pc.if_else(readable, plain, otherwise).cast(pa.float64()).to_numpy()
    is_ambiguous = ambiguous.to_numpy(zero_copy_only=False)[rows]
    parsed = _finished(column, values[rows], is_ambiguous, is_worded=word.null_count < len(word))
    return replace(parsed, has_percent_signs=bool(pc.any(pc.ends_with(text, "%")).as_py()))


def _plain_digits(text: pa.Array, decimal: str | None, commas_seen: bool) -> tuple[pa.Array, pa.Array]:
    """Numbers respelled with a point and no grouping, and which of them could be read two ways."""
    text = pc.replace_substring_regex(pc.replace_substring(text, "\N{MINUS SIGN}", "-"), r"^\$ ?", "")
    text = pc.replace_substring_regex(text, r"^([^e]*\d)[\s\x{a0}\x{202f}]?%$", r"\1e-2")
    text = pc.replace_substring_regex(text, r"(\d)[ '\x{a0}\x{202f}](\d{3})", r"\1\2")
    point = decimal or ("," if commas_seen else ".")
    group = "." if point == "," else ","
    grouped = pc.match_substring_regex(text, _grouped(group) + f"([{point}]\\d*)?$")
    only_grouped = pc.match_substring_regex(text, rf"^[+-]?[1-9]\d{{0,2}}[{group}]\d{{3}}$")
    ambiguous = pc.and_(only_grouped, decimal is None)
    text = pc.if_else(grouped, pc.replace_substring(text, group, ""), text)
    return pc.replace_substring(text, point, "."), ambiguous


def _grouped(mark: str) -> str:
    return rf"^[+-]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+"


def _finished(column: pa.Array, values: Floats, ambiguous: np.ndarray | None = None, is_worded: bool = False) -> Parsed:
    unreadable = np.flatnonzero(np.abs(values) > limits.LARGEST_SCORE)
    n_read = int(np.count_nonzero(np.isfinite(values)))
    if not len(unreadable):
        return Parsed(values, n_read, is_worded=is_worded)
    first = int(unreadable[0])
    shown = repr(str(column[first].as_py())[:60])
    if ambiguous is not None and ambiguous[first]:
        problem = f"{shown} could have a decimal mark or a thousands mark. Name the decimal mark (--decimal . or ,)"
        return Parsed(values, n_read + int(ambiguous.sum()), len(unreadable), first, problem, is_ambiguous=True)
    problem = f"{shown} is not a score. Write a number below 1e100, pass/fail or true/false, or leave the cell empty"
    return Parsed(values, n_read, len(unreadable), first, problem)


def _bytes_of(column: pa.Array) -> bytes:
    data = column.buffers()[2]
    return data.to_pybytes() if data else b""
