"""Made-up references and outputs."""

from collections.abc import Sequence

import numpy as np


def made_up_texts(n_segments: int, error_rates: Sequence[float]) -> tuple[list[str], list[list[str]]]:
    """References of about 22 words, and an output for each error rate, with words replaced, dropped and added."""
    rng = np.random.default_rng(n_segments)
    letters = np.array(list("etaoinshrdlucmfwyp"))
    vocabulary = ["".join(rng.choice(letters, rng.integers(2, 9))) for _ in range(5000)]

    def words(count: int) -> list[str]:
        return [vocabulary[int(rank) - 1] for rank in len(vocabulary) ** rng.random(count)]

    def garbled(reference: list[str], rate: float) -> str:
        draws = zip(reference, words(len(reference)), rng.random(len(reference)) / rate, strict=True)
        return " ".join(
            word if draw > 1 else other if draw > 0.4 else f"{word} {other}"
            for word, other, draw in draws
            if draw > 0.2
        )

    references = [words(1 + int(length)) for length in rng.lognormal(2.9, 0.6, n_segments)]
    return [*map(" ".join, references)], [[garbled(one, rate) for one in references] for rate in error_rates]
