"""Telling people of new decisions. Each channel remembers how far it got, so a crash loses no message."""

import html
import json
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

import httpx
from filelock import FileLock
from prefect.blocks.core import Block

from evalpair.files import read_state, replace_file
from evalpair.flows import events
from evalpair.pipeline.outcome import Problem
from evalpair.settings import Settings
from evalpair.store.commits import Store
from evalpair.tables import Row
from evalpair.workspace import Workspace

TIMEOUT_SECONDS = 15


def notify(workspace: Workspace, settings: Settings) -> list[Problem]:
    """Sends what each channel still owes. A new channel starts with the last day's decisions."""
    channels: dict[str, Callable[[Row], None]] = {"events": lambda row: events.send([events.decision_event(row)])}
    if settings.notify_url:
        channels["notify_url"] = partial(_post, settings.notify_url)
    if settings.notify_block:
        channels["notify_block"] = partial(_use_block, settings.notify_block)
    path, problems = workspace.state / "notified.json", []
    with FileLock(workspace.state / "notify.lock"):
        decisions = Store(workspace).decisions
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
                    cause = (
                        f"HTTP {error.response.status_code}"
                        if isinstance(error, httpx.HTTPStatusError)
                        else type(error).__name__
                    )
                    problems.append(
                        Problem(name, f"Sending decisions through {name} failed ({cause}). The next run tries again.")
                    )
                    break
                sent[name] += 1
                replace_file(path, json.dumps(sent))
    return problems


def _headline(row: Row) -> str:
    return f"{row['candidate']} against {row['baseline']} ({row['plan']}): {row['decision']}"


def _for_chat(text: str) -> str:
    """Chat services read <...> as a link or a mention."""
    return html.escape(text, quote=False)


def _post(url: str, row: Row) -> None:
    fields = {name: row[name] for name in events.DECISION_FIELDS}
    body = {"text": _for_chat(f"{_headline(row)}. {row['summary']}")} | fields
    httpx.post(url, json=body, timeout=TIMEOUT_SECONDS).raise_for_status()


def _use_block(slug: str, row: Row) -> None:
    block: Any = Block.load(slug)
    block.notify(_for_chat(f"{row['summary']} {row['next_step']}"), subject=_for_chat(_headline(row)))
