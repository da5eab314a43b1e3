#!/usr/bin/env bash
# Sends evalpair.model.released from a CI job or a registry's hook that has no evalpair: send-release.sh MODEL
# Needs PREFECT_API_URL and PREFECT_API_AUTH_STRING.
set -euo pipefail

python3 - "$1" <<'PYTHON' | curl --fail-with-body --silent --show-error "$PREFECT_API_URL/events" \
    --config <(printf 'user = "%s"\n' "$PREFECT_API_AUTH_STRING") \
    --header "Content-Type: application/json" --data @-
import datetime, json, sys, uuid

model = sys.argv[1]
print(json.dumps([{
    "event": "evalpair.model.released",
    "id": str(uuid.uuid4()),
    "occurred": datetime.datetime.now(datetime.timezone.utc).isoformat(),
    "resource": {"prefect.resource.id": f"evalpair.model.{model}"},
    "payload": {"model": model},
}]))
PYTHON
