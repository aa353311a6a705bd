#!/usr/bin/env bash
# The life of the example cluster on a local cloud. Run it with `make demo PROVIDER=...`.
set -euo pipefail
provider="$1"
example="examples/$provider.yml"
folder=.sandbox/demo # apart from the cloud of `make sandbox`, which may be running

step() {
    printf '\n==> %s\n' "$*"
    "$@"
}

trap 'python -m tests.sandbox --folder "$folder" stop' EXIT
python -m tests.sandbox --folder "$folder" start "$provider"
# shellcheck source=/dev/null
. "$folder/env"
region="$(python -c 'import sys, yaml; print(yaml.safe_load(sys.stdin).get("slipway_region", ""))' <"$example")"

step ansible-playbook provision.yml -e "@$example"
step ansible-playbook provision.yml -e "@$example" | tee "$folder/second-run.log"
if ! grep -q 'localhost.* changed=0 ' "$folder/second-run.log"; then
    echo "The second run changed something." >&2
    exit 1
fi
step ansible localhost -m slipway.cloud.instance_group_info -a "provider=$provider cluster=shop${region:+ region=$region}"
step ansible-playbook teardown.yml -e "@$example" -e slipway_confirm=shop
