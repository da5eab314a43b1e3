"""Sends notifications of new decisions. Each channel remembers how far it got, so a crash loses no message."""

import html
import json
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

import httpx
from filelock import FileLock
from prefect.blocks.abstract import NotificationError
from prefect.blocks.core import Block

from evalpair.files import read_state, replace_file
from evalpair.flows import events
from evalpair.pipeline.outcome import Problem
from evalpair.rows.ledger import DecisionRow
from evalpair.settings import Settings
from evalpair.store.commits import Store
from evalpair.workspace import Workspace

TIMEOUT_SECONDS = 15
# These statuses reject one message for its content. Any other failure may pass or be put right, so it is retried.
REFUSALS = (400, 409, 413, 422)


def notify(workspace: Workspace, settings: Settings) -> list[Problem]:
    """Sends each channel the decisions that it hasn't had. A new channel starts with the last day's decisions."""
    channels: dict[str, Callable[[DecisionRow], None]] = {
        "events": lambda row: events.send([events.decision_event(row)])
    }
    if settings.notify_url:
        channels["notify_url"] = partial(_post, settings.notify_url)
    if settings.notify_block:
        channels["notify_block"] = partial(_use_block, settings.notify_block)
    path, problems = workspace.state / "notified.json", []
    with FileLock(workspace.state / "notify.lock"):
        decisions = Store(workspace).ledger.decisions
        saved = read_state(path) or {}
        n_old = sum(row["created_at"] < datetime.now(UTC) - timedelta(days=1) for row in decisions)
        sent = saved | {name: min(saved.get(name, n_old), len(decisions)) for name in channels}
        if sent != saved:
            replace_file(path, json.dumps(sent))
        for name, deliver in channels.items():
            for row in decisions[sent[name] :]:
                try:
                    deliver(row)
                except Exception as error:  # a block can raise anything, and its text may hold a secret URL
                    status = _http_status(error)
                    if status not in REFUSALS:
                        cause = f"HTTP {status}" if status else type(error).__name__
                        message = f"Sending decisions through {name} failed ({cause}). The next run tries again."
                        problems.append(Problem(name, message))
                        break
                    problems.append(_record_refusal(workspace, name, row, status))
                sent[name] += 1
                replace_file(path, json.dumps(sent))
    return problems


def _http_status(error: Exception) -> int | None:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code
    # Most of Prefect's blocks send through Apprise, which gives the status only in its log.
    if isinstance(error, NotificationError) and (found := re.search(r"error=(\d{3})\b", error.log)):
        return int(found[1])
    return None


def _record_refusal(workspace: Workspace, channel: str, row: DecisionRow, status: int) -> Problem:
    """Also writes it to a log, because the next run replaces this run's problems."""
    message = (
        f"{channel} refused the message about {row['candidate']} (HTTP {status}), so it won't be sent again. "
        f"The decision was {row['decision']}, in comparison {row['comparison_id']}."
    )
    with (workspace.state / "refused.log").open("a", encoding="utf-8") as log:
        print(datetime.now(UTC).isoformat(timespec="seconds"), message, file=log)
    return Problem(channel, message)


def _headline(row: DecisionRow) -> str:
    return f"{row['candidate']} against {row['baseline']} ({row['plan']}): {row['decision']}"


def _for_chat(text: str) -> str:
    """Chat services read <...> as a link or a mention."""
    return html.escape(text, quote=False)


def _post(url: str, row: DecisionRow) -> None:
    fields = events.decision_fields(row)
    body = {"text": _for_chat(f"{_headline(row)}. {row['summary']}")} | fields
    httpx.post(url, json=body, timeout=TIMEOUT_SECONDS).raise_for_status()


def _use_block(slug: str, row: DecisionRow) -> None:
    block: Any = Block.load(slug)
    with block.raise_on_failure():  # by default, most blocks return normally when sending fails
        block.notify(_for_chat(f"{row['summary']} {row['next_step']}"), subject=_for_chat(_headline(row)))
