"""The few column names whose meaning is certain. For any other name, the user or the harness has to say."""

import re

_QUALITY_SCORES = """
    score accuracy acc acc_norm correct is_correct resolved is_resolved solved outcome reward success ok pass passed
    exact_match em f1 macro_f1 micro_f1 precision recall auc ndcg map mrr hits bleu chrf rouge1 rouge2 rougel
"""
# A known name may carry a cut-off, as in ndcg@10, and may sit in an object of scores, as in scores.f1.
_QUALITY_SCORE = re.compile(
    rf"((scores|metrics|results)\.)?({'|'.join(_QUALITY_SCORES.split())})((@|\^|_at_|_cut_|_)\d+)?", re.IGNORECASE
)
_FAILURE = re.compile("error|fail|time.?d?.?out|crash|exception", re.IGNORECASE)


def is_quality_score(name: str) -> bool:
    """True if a column of this name says how well the model did, with higher as better.

    What follows a comma is lm-eval's filter.
    """
    return bool(_QUALITY_SCORE.fullmatch(name.replace(" ", "_").partition(",")[0]))


def speaks_of_failure(name: str) -> bool:
    return bool(_FAILURE.search(name))


def metric_title(column: str, statistic: str | None) -> str:
    """What people are shown. A mean of sentences' BLEU is not the corpus's BLEU, and mustn't be read as it."""
    statistic = (statistic or "mean").lower()
    if statistic == "mean":
        return f"mean sentence {column}" if column.lower() in ("bleu", "chrf", "wer", "cer") else column
    return statistic if column.lower() in ("output", statistic) else f"{statistic} of {column}"
