"""Finds the API address in Prefect's settings without importing Prefect.

The import takes seconds and fixes the settings, so the choice of a server has to come first.
A test checks that this module and Prefect agree.
"""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evalpair.errors import EvalpairError

# Prefect's built-in profile `local` has this address.
LOCAL_PROFILE_URL = "http://127.0.0.1:4200/api"


def configured_api_url() -> str | None:
    """An empty value hides those of later sources, as it does in Prefect."""
    url = _setting("PREFECT_API_URL", "api", "url")
    if url is None:
        url = _profile_url()
    return url or None


def _setting(variable: str, *keys: str) -> str | None:
    """Looks in the environment, `.env`, `prefect.toml` and `pyproject.toml`, in Prefect's order."""
    sources = (
        lambda: _variable(os.environ, variable),
        lambda: _variable(_read_dotenv(), variable),
        lambda: _toml_value(Path("prefect.toml"), *keys),
        lambda: _toml_value(Path("pyproject.toml"), "tool", "prefect", *keys),
    )
    return next((value for source in sources if (value := source()) is not None), None)


def _profile_url() -> str | None:
    home = Path(os.environ.get("PREFECT_HOME") or os.path.expanduser("~/.prefect"))  # noqa: PTH111 (never raises)
    path = Path(_setting("PREFECT_PROFILES_PATH", "profiles_path") or home / "profiles.toml")
    profile = os.environ.get("PREFECT_PROFILE") or _toml_value(path, "active")
    if profile == "local" and path == home / "profiles.toml" and not path.exists() and "PREFECT_HOME" not in os.environ:
        return LOCAL_PROFILE_URL
    return _toml_value(path, "profiles", profile, "PREFECT_API_URL") if profile else None


def _variable(variables: Mapping[str, str | None], name: str) -> str | None:
    return {key.upper(): value for key, value in variables.items()}.get(name)


def _read_dotenv() -> Mapping[str, str | None]:
    if not Path(".env").exists():
        return {}
    from dotenv import dotenv_values

    try:
        return dotenv_values(".env")
    except UnicodeDecodeError:
        raise EvalpairError(f"Prefect reads its settings from {Path('.env').resolve()}, which is not UTF-8.") from None


def _toml_value(path: Path, *keys: str) -> str | None:
    try:
        value: Any = tomllib.loads(path.read_text(encoding="utf-8"))
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise EvalpairError(
            f"Prefect reads its settings from {path.resolve()}, which is not valid TOML: {error}"
        ) from None
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else None
