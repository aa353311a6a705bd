#!/usr/bin/env bash
# The sandbox's `run` calls this: run.sh STATE NAMESPACE CGROUP COMMAND...
set -euo pipefail
state=$1 namespace=$2 cgroup=$3
shift 3

fail() {
    printf '%s\n' "$@" >&2
    exit 125
}

[ $# -gt 0 ] || fail "Name a command to run in the sandbox, for example: ansible-playbook --version"
[ "$(id -u)" = 0 ] || fail "Only root can enter a sandbox whose servers boot."
if flock --nonblock --shared "$state/watcher.lock" true; then
    fail "The sandbox's watcher has stopped, so the servers no longer follow the cloud. The end of its log:" \
        "$(tail -n 20 "$state/logs/watcher.log")" "Start the sandbox again with \`make sandbox BOOT=1\`."
fi
if error=$(cat "$state/watcher.error" 2>/dev/null); then
    printf '%s\n' "Warning: the sandbox's watcher cannot make the servers follow the cloud." "$error" >&2
fi

# Stopping the sandbox also ends whatever the command leaves behind, such as SSH's control connections.
echo $$ >"$cgroup/cgroup.procs"

# shellcheck source=/dev/null
. "$state/env"
for name in $(compgen -e); do
    if [[ ${name,,} == *_proxy ]]; then unset "$name"; fi
done
export PATH="$state/bin:$PATH"
collections=${BASH_SOURCE[0]%/tests/sandbox/boot/run.sh}/collections
export ANSIBLE_COLLECTIONS_PATH="${ANSIBLE_COLLECTIONS_PATH:+$ANSIBLE_COLLECTIONS_PATH:}$collections"
export KUBECACHEDIR="$state/kubectl"
# The path of a socket must be short, so the sandbox's folder for them is mounted here.
export ANSIBLE_SSH_CONTROL_PATH_DIR=/run/slipway-sockets
mkdir -p "$ANSIBLE_SSH_CONTROL_PATH_DIR"

# shellcheck disable=SC2016
exec nsenter --net="$namespace" unshare --mount --propagation slave sh -euc '
    mount --bind "$0/sockets" "$ANSIBLE_SSH_CONTROL_PATH_DIR"
    for file in resolv.conf nsswitch.conf ssh/ssh_config; do mount --bind "$0/etc/${file#*/}" "/etc/$file"; done
    exec "$@"' "$state" "$@"
