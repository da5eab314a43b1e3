#!/usr/bin/env bash
# Sends evalpair.model.released from a CI job or a registry's hook that has no evalpair: send-release.sh MODEL
# Needs PREFECT_API_URL, and PREFECT_API_AUTH_STRING if the server has a password.
set -euo pipefail

model=${1:?Usage: send-release.sh MODEL}
api=${PREFECT_API_URL:?Set PREFECT_API_URL to the address of the Prefect API}
api=${api%/}
event_id=$(python3 -c 'import uuid; print(uuid.uuid4())')
csrf_token=

# Secrets reach curl through a file descriptor, because other users can read its arguments.
secret_options() {
    if [[ -n ${PREFECT_API_AUTH_STRING:-} ]]; then
        printf 'user = "%s"\n' "$(sed 's/[\\"]/\\&/g' <<<"$PREFECT_API_AUTH_STRING")"
    fi
    if [[ -n $csrf_token ]]; then
        printf 'header = "%s"\n' "Prefect-Csrf-Token: $csrf_token" "Prefect-Csrf-Client: $event_id"
    fi
}

answer=$(curl --silent --show-error --write-out '\n%{http_code}' --config <(secret_options) \
    "$api/csrf-token?client=$event_id")
status=${answer##*$'\n'}
case $status in
    200) csrf_token=$(python3 -c 'import json, sys; print(json.load(sys.stdin)["token"])' <<<"${answer%$'\n'*}") ;;
    404 | 422) ;; # the server has no CSRF protection
    *)
        echo "The Prefect server answers HTTP $status; check its address and credential." >&2
        exit 1
        ;;
esac

python3 - "$model" "$event_id" <<'PYTHON' | curl --fail-with-body --silent --show-error "$api/events" \
    --config <(secret_options) --header "Content-Type: application/json" --data @-
import datetime, json, sys

model, event_id = sys.argv[1:]
print(json.dumps([{
    "event": "evalpair.model.released",
    "id": event_id,
    "occurred": datetime.datetime.now(datetime.timezone.utc).isoformat(),
    "resource": {"prefect.resource.id": f"evalpair.model.{model}"},
    "payload": {"model": model},
}]))
PYTHON
