"""A model's classes or text, held as a metric so that they have statuses and a history like any score."""

import zlib

import numpy as np
import pyarrow as pa

from evalpair.plan.layout import Prediction
from evalpair.run import Floats


def stand_in_scores(predictions: pa.Array, kind: Prediction) -> Floats:
    """A number that changes when the prediction does. An empty text is an answer, but an empty class is none."""
    encoded = predictions.dictionary_encode(null_encoding="encode")
    empty = 0.0 if kind == "text" else np.nan
    numbers = [empty if text is None else zlib.crc32(text.encode()) for text in encoded.dictionary.to_pylist()]
    return np.array(numbers, np.float64)[encoded.indices.to_numpy()]
