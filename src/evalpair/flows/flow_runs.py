"""Looks up a workspace's flow runs on the Prefect server."""

import os
from typing import Any

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.sorting import FlowRunSort

from evalpair.workspace import Workspace


def read_flow_runs(client: SyncPrefectClient, workspace: Workspace, **conditions: Any) -> list[FlowRun]:
    """The conditions are fields of `FlowRunFilter`. The server can't filter by parameter, so that is done here."""
    runs: list[FlowRun] = []
    while page := client.read_flow_runs(
        flow_filter=FlowFilter.model_validate({"name": {"any_": ["evalpair"]}}),
        flow_run_filter=FlowRunFilter.model_validate(conditions),
        sort=FlowRunSort.EXPECTED_START_TIME_ASC,
        offset=len(runs),
    ):
        runs += page
    return [run for run in runs if _is_for(workspace, run)]


def _is_for(workspace: Workspace, run: FlowRun) -> bool:
    folder = run.parameters.get("workspace")
    return isinstance(folder, str) and os.path.realpath(folder) == str(workspace.root)
