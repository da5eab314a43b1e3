"""Checks that two models' runs line up. A mismatch is a result, not an exception. It computes no statistics."""

from evalpair.verify.comparison import PendingComparison, Refused, Verified
from evalpair.verify.datasets import AlignedDataset
from evalpair.verify.findings import Finding
from evalpair.verify.pairs import PairedScores
from evalpair.verify.selection import ModelRuns
from evalpair.verify.verifier import verify

__all__ = [
    "AlignedDataset",
    "Finding",
    "ModelRuns",
    "PairedScores",
    "PendingComparison",
    "Refused",
    "Verified",
    "verify",
]
