"""Which units to open next."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from evalpair.explain.movement import GAIN, LOSS, Movement, largest
from evalpair.rows.comparison import QueueRow
from evalpair.rows.keys import STATUSES
from evalpair.run import OK, Floats, Indices
from evalpair.verify import AlignedDataset
from evalpair.verify.stops import StopRuleCount, failures_per_unit

CLUSTERS_QUEUED = 5
SEVERE = "severe_failure"
# (dataset, metric, unit, how it moved)
Move = tuple[str, str, str, str]


def queue_rows(movement: Movement, most: int, attributes: Sequence[str]) -> list[QueueRow]:
    """At most `most` losses, gains and newly missing results each, and a unit for the clusters that moved most."""
    pairs = movement.pairs
    baseline, candidate = pairs.baseline, pairs.candidate
    sizes = np.nan_to_num(np.abs(movement.deltas), nan=-1.0)
    consistent = (candidate.lowest > baseline.highest) | (candidate.highest < baseline.lowest)
    # Pass/fail flips all tie, so they go by consistency and then by how far their cluster moved the same way.
    with_cluster = np.zeros(len(pairs))
    if pairs.clusters is not None:
        with_cluster = movement.cluster_contributions[pairs.clusters] * np.sign(np.nan_to_num(movement.deltas))
    tie_breakers = (~consistent, movement.changes != LOSS, -with_cluster)

    def first(among: np.ndarray, count: int) -> Indices:
        rows = np.flatnonzero(among)
        return rows[largest(sizes[rows], count, *(key[rows] for key in tie_breakers))]

    reasons: dict[int, str] = {}
    for reason, change in (("loss", LOSS), ("gain", GAIN)):
        reasons |= dict.fromkeys(first(movement.changes == change, most).tolist(), reason)
    newly_missing = (candidate.statuses != OK) & (candidate.missing > baseline.missing)
    for row in {*first(newly_missing, most).tolist(), *(row for row in reasons if newly_missing[row])}:
        reasons[row] = f"new_{STATUSES[candidate.statuses[row]]}"
    for cluster in movement.moved_clusters(CLUSTERS_QUEUED).tolist():
        if moved := movement.cluster_contributions[cluster] * pairs.sign:
            reason, change = ("cluster_gain", GAIN) if moved > 0 else ("cluster_loss", LOSS)
            for row in first((pairs.clusters == cluster) & (movement.changes == change), 1).tolist():
                reasons.setdefault(row, reason)

    queued = np.zeros(len(pairs), bool)
    queued[list(reasons)] = True
    rows = first(queued, len(reasons))
    columns = {name: column.take(rows) for name, column in movement.columns.items()}
    values = {name: pairs.attribute(name).take(rows).to_pylist() for name in attributes}
    texts = _texts(
        [part.aligned for part in pairs.parts],
        pairs.dataset_codes[rows],
        pairs.positions[rows],
        pairs.rule.name,
        movement.deltas[rows],
    )
    units: list[QueueRow] = pa.table(columns).to_pylist()
    return [
        {
            **unit,
            **text,
            "rank": rank,
            "reason": reasons[row],
            "share_of_change": movement.share(movement.contributions[row]),
            "slices": [f"{name}={found[rank - 1]}" for name, found in values.items() if found[rank - 1]],
            "consistent": bool(consistent[row]),
        }
        for rank, (row, unit, text) in enumerate(zip(rows.tolist(), units, texts, strict=True), 1)
    ]


def severe_rows(counted: StopRuleCount, most: int) -> list[QueueRow]:
    entries: list[QueueRow] = []
    for aligned in counted.datasets:
        baseline, candidate = (failures_per_unit(counted.rule, side) for side in aligned.sides)
        rows = largest(np.nan_to_num(candidate), most)
        rows = rows[candidate[rows] > 0]
        texts = _texts([aligned], np.zeros_like(rows), rows, counted.rule.column, candidate[rows])
        entries += [
            {
                **text,
                "dataset": aligned.dataset,
                "metric": counted.rule.column,
                "reason": SEVERE,
                "unit_id": aligned.unit_ids[row].as_py(),
                "baseline_value": float(baseline[row]),
                "candidate_value": float(candidate[row]),
                "delta": float(candidate[row] - baseline[row]),
            }
            for row, text in zip(rows.tolist(), texts, strict=True)
        ]
    entries.sort(key=lambda entry: -(entry["candidate_value"] or 0))
    return [{**entry, "rank": rank} for rank, entry in enumerate(entries[:most], 1)]


def move_of(entry: QueueRow) -> Move:
    reason = entry["reason"].removeprefix("cluster_")
    return entry["dataset"], entry["metric"].casefold(), entry["unit_id"], reason


def _texts(
    datasets: Sequence[AlignedDataset], codes: Indices, positions: Indices, metric: str, deltas: Floats
) -> list[QueueRow]:
    """Of a unit's repeats, each output is from the one that shows the move best."""
    texts: list[QueueRow] = [{} for _ in positions]
    for code in np.unique(codes).tolist():
        entries = np.flatnonzero(codes == code)
        for way, side in zip((-1, 1), datasets[code].sides, strict=True):
            rows = side.starts[positions[entries]]
            if side.has_repeats and (score := side.score(metric)):
                ends, signs = rows + side.repeats[positions[entries]], way * np.sign(deltas[entries])
                repeats = (sign * score.values[start:end] for start, end, sign in zip(rows, ends, signs, strict=True))
                rows = rows + [np.argmax(np.nan_to_num(values, nan=-np.inf)) for values in repeats]
            inputs, outputs = (side.item(column).take(rows).to_pylist() for column in ("input", "output"))
            for entry, given, answer in zip(entries.tolist(), inputs, outputs, strict=True):
                texts[entry]["input"] = texts[entry].get("input") or given
                texts[entry]["baseline_output" if way < 0 else "candidate_output"] = answer
    return texts
