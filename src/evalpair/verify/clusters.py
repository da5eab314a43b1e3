"""Which units move together, by both runs' labels."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from evalpair.errors import suggestion
from evalpair.phrases import listing
from evalpair.plan.metric import NO_CLUSTER
from evalpair.run import CLUSTER, TEXT, Indices
from evalpair.verify.datasets import AlignedDataset
from evalpair.verify.findings import Finding, MismatchError, plan_error
from evalpair.verify.pairs import DatasetPart, encode


def cluster_units(
    wanted: str | None, parts: Sequence[DatasetPart], findings: list[Finding]
) -> tuple[str | None, Indices | None, pa.Array | None]:
    if wanted == NO_CLUSTER:
        return None, None, None
    columns = [_cluster_labels(wanted, part.aligned, findings) for part in parts]
    if all(column is None for column in columns):
        return None, None, None
    # In a pool, a unit of an unclustered dataset is a cluster of its own.
    columns = [
        part.cut(_qualified_ids(part.aligned) if column is None else column)
        for part, column in zip(parts, columns, strict=True)
    ]
    return (wanted or CLUSTER, *encode(pa.concat_arrays(columns)))


def _cluster_labels(wanted: str | None, aligned: AlignedDataset, findings: list[Finding]) -> pa.Array | None:
    name = wanted or CLUSTER
    rows = [side.attribute(name) for side in aligned.sides]
    labels, disputed = aligned.agreed(*rows)
    if labels is None and name == "dataset":
        return pa.repeat(pa.scalar(aligned.dataset, TEXT), len(aligned.unit_ids))
    if labels is None:
        if wanted:
            raise absent_attribute(wanted, aligned)
        if CLUSTER in aligned.baseline.attribute_names:
            message = "The cluster column is empty, so the units are taken as independent."
            findings.append(Finding("clusters_empty", "warning", message, aligned.dataset))
        return None
    aligned.refuse(
        "clusters_differ", disputed, f"The cluster label ({name}) differs for {{units}}. Label both runs alike."
    )
    unlabelled = pc.is_null(labels).to_numpy(zero_copy_only=False)
    aligned.refuse(
        "cluster_missing", unlabelled, f"There is no cluster label ({name}) for {{units}}. Give every unit one."
    )
    if any(column is None for column in rows):
        message = f"Only one run has the cluster column ({name}), so its labels are used unchecked."
        findings.append(Finding("clusters_unchecked", "warning", message, aligned.dataset))
    return labels


def _qualified_ids(aligned: AlignedDataset) -> pa.Array:
    return pc.binary_join_element_wise(pa.scalar(aligned.dataset, TEXT), aligned.unit_ids, pa.scalar("/", TEXT))


def absent_attribute(name: str, aligned: AlignedDataset) -> MismatchError:
    known = aligned.baseline.attribute_names
    fix = suggestion(name, known) or (f" Their attributes are: {listing(known, 20)}." if known else "")
    return plan_error("attribute_absent", f"Neither run has the column '{name}'.{fix}", aligned.dataset)
