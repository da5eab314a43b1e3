"""A power calculation in the terminal."""

from collections.abc import Sequence

from evalpair.phrases import number, percent
from evalpair.report.terminal import say, show_table
from evalpair.rows.power import PowerRow


def show_outlook(target: float, gates: Sequence[PowerRow], joint_power: float | None, left_out: Sequence[str]) -> None:
    is_joint = any(row["units_needed_jointly"] != row["units_needed"] for row in gates)
    show_table([_cells(row, is_joint, any(row["cluster_size"] > 1 for row in gates)) for row in gates])
    say(f"Sizes and margins are for {percent(target)} power, at a one-sided alpha of {number(gates[0]['alpha'])}.")
    say("They hold if the true delta (for a floor, the mean) is as assumed; --difference changes it.")
    if (size := max(row["cluster_size"] for row in gates)) > 1:
        say(
            f"More units means more clusters of about {number(size)}. "
            "To enlarge the clusters instead, give --cluster-size."
        )
    if any(row["units_needed"] is None for row in gates):
        say(
            "Where no size is shown, no number of units would pass: the assumed value is too near the limit, or beyond."
        )
    if is_joint:
        chance = ""
        if joint_power is not None:
            chance = f" At these sizes all pass together {percent(joint_power)} of the time."
        say(f"Every gate must pass, so each needs the larger joint size.{chance} Gates that move together do better.")
    for reason in left_out:
        say(f"Left out, {reason}", "yellow")


def _cells(row: PowerRow, is_joint: bool, is_clustered: bool) -> dict[str, str]:
    def size(value: int | None) -> str:
        return "none" if value is None else f"{value:,}"

    cells = {"gate": row["gate"], "assumed": number(row["assumed_value"]), "units needed": size(row["units_needed"])}
    if is_clustered:
        cells["clusters needed"] = size(row["clusters_needed"])
    if is_joint:
        cells["units, jointly"] = size(row["units_needed_jointly"])
    margin = number(row["smallest_margin"])
    return cells | {"at size": size(row["n_units"]), "power": percent(row["power"]), "smallest margin": margin}
