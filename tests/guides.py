"""Runs a page's `console` blocks as a reader would, in a copy of the examples."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from serving import Served, eventually
from support import ROOT, Space, clean_environment


def follow(page, folder, **environment):
    """Each line shown under a command must be part of what it prints. Returns how many lines that was."""
    shutil.copytree(ROOT / "data", folder / "data")
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    session = "".join(re.findall(r"```console\n(.*?)```", page.read_text(), re.DOTALL))
    checked, is_served = 0, False
    with ExitStack() as stack:
        for command, *shown in (
            step.strip().split("\n") for step in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]
        ):
            if command.startswith("cd "):
                folder = folder / command.removeprefix("cd ")
            elif command == "evalpair serve &":
                is_served = stack.enter_context(Served(Space(folder.resolve()), **environment))
            else:
                # What only reads is tried again while the served flow is at work.
                may_wait = is_served and command.startswith("evalpair status")
                _check(command.removeprefix("./dev "), shown, folder, environment, 120 if may_wait else 0)
                checked += len(shown)
    return checked


def _check(command, shown, folder, environment, seconds):
    def absent():
        finished = subprocess.run(
            command, shell=True, cwd=folder, env=clean_environment(**environment), capture_output=True, text=True
        )
        assert finished.returncode in (0, 3, 4, 5), finished.stderr
        return [line for line in shown if " ".join(line.split()) not in " ".join(finished.stdout.split())]

    if seconds:
        eventually(lambda: not absent(), seconds)
    else:
        assert absent() == []
