#!/usr/bin/env bash
# Start an OpenStack control plane on 127.0.0.1 from an empty state. With --install-only, only install its packages.
set -euo pipefail
here="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"
# shellcheck source=settings.sh
. "$here/settings.sh"

# The pins in requirements.txt are resolved for Python 3.11.
find_python() {
    local candidate
    if [ -n "${OSLAB_PYTHON:-}" ]; then
        echo "$OSLAB_PYTHON"
        return
    fi
    for candidate in python3 python3.11 "$(uv python find 3.11 2>/dev/null)"; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info[:2] != (3, 11))' 2>/dev/null; then
            command -v "$candidate"
            return
        fi
    done
    echo "The OpenStack lab is pinned for Python 3.11, and there is none here. Trying $(python3 --version)." >&2
    echo "If that fails, install 3.11 (.venv/bin/uv python install 3.11), delete $OSLAB_VENV and run again." >&2
    command -v python3
}

install_venv() {
    local python="$OSLAB_VENV/bin/python" base
    if cmp -s "$here/requirements.txt" "$OSLAB_VENV/oslab-requirements.txt"; then return; fi
    base="$(find_python)"
    echo "Installing OpenStack into $OSLAB_VENV"
    [ -x "$OSLAB_VENV/bin/pip" ] || "$base" -m venv "$OSLAB_VENV"
    # uv is much faster, but only pip reads pip's configuration, which may name the only reachable index.
    if ! { command -v uv >/dev/null && uv pip install -q --python "$python" -r "$here/requirements.txt"; }; then
        "$python" -m pip install -q -r "$here/requirements.txt"
    fi
    cat "$here/requirements.txt" >"$OSLAB_VENV/oslab-requirements.txt"
}

empty_state() {
    if [ -e "$OSLAB_STATE/.oslab" ]; then
        bash "$here/down.sh"
        find "$OSLAB_STATE" -mindepth 1 ! -name .oslab -delete
    elif [ -d "$OSLAB_STATE" ] && [ -n "$(ls -A "$OSLAB_STATE")" ]; then
        echo "$OSLAB_STATE holds files that are not a lab's; choose another OSLAB_STATE." >&2
        exit 2
    fi
    mkdir -p "$OSLAB_STATE/lib"
    touch "$OSLAB_STATE/.oslab"
}

# Labs that share a venv must not install into it at the same time.
mkdir -p "$OSLAB_VENV"
(flock 9; install_venv) 9<"$OSLAB_VENV"
[ "${1:-}" != --install-only ] || exit 0
empty_state

# The services run from a copy, so that bytecode is cached and this folder stays untouched.
cp -R "$here/oslab" "$OSLAB_STATE/lib/"
chmod -R u+w "$OSLAB_STATE/lib"
unset PYTHONDONTWRITEBYTECODE "${!OS_@}"
export PYTHONPATH="$OSLAB_STATE/lib" no_proxy=127.0.0.1 NO_PROXY=127.0.0.1
cd "$OSLAB_STATE"
trap 'bash "$here/down.sh"' EXIT
"$OSLAB_VENV/bin/python" -m oslab.launch
trap - EXIT
echo "Ready after $SECONDS s. Clouds demo, other and admin are in:"
echo "$OSLAB_STATE/clouds.yaml"
