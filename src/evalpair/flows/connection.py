"""Checking Prefect's API before work depends on it."""

import httpx
from prefect.client.orchestration import get_client

from evalpair.flows.server import LocalServer


def require_api(server: LocalServer | None) -> None:
    if server:
        server.wait_until_ready()
    try:
        with get_client(sync_client=True) as client:
            client.request("POST", "/flows/count", json={})
    except httpx.HTTPStatusError as error:
        code = error.response.status_code
        raise ConnectionError(f"The Prefect server answers HTTP {code}; check its address and credential") from None
    except (httpx.HTTPError, httpx.InvalidURL, RuntimeError):
        raise ConnectionError("The Prefect server can't be reached") from None
