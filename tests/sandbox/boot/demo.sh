#!/usr/bin/env bash
# The life of a Kubernetes cluster on a local cloud whose servers boot. Run it with `make demo BOOT=1 PROVIDER=...`.
set -euo pipefail
provider="$1"
folder=.sandbox/demo # apart from the cloud of `make sandbox`, which may be running
file=(-e "@$folder/cluster.yml")

step() {
    printf '\n==> %s\n' "$*"
    "$folder/run" "$@"
}

trap 'python -m tests.sandbox --folder "$folder" stop' EXIT
python -m tests.sandbox --folder "$folder" start "$provider" --boot
image="$(sed -n 's/^# image: //p' "$folder/cluster.yml")"
export KUBECONFIG="$PWD/$folder/boot/shop.kubeconfig"
sed -i "/^slipway_kubernetes:/a\\  kubeconfig_file: $folder/boot/shop.kubeconfig" "$folder/cluster.yml"

step ansible-playbook provision.yml "${file[@]}"
step kubectl get nodes --output wide

step kubectl create deployment web --image "$image"
step kubectl expose deployment web --port 80 --target-port 8080
step kubectl rollout status deployment/web --timeout 180s
step kubectl --namespace kube-system rollout status deployment/coredns --timeout 180s
# kube-proxy may need a moment to learn of the Service.
step kubectl exec deployment/web -- sh -c 'for n in 1 2 3 4 5 6 7 8 9; do wget -qO- http://web && exit; sleep 2; done; exit 1'

step ansible-playbook provision.yml "${file[@]}" | tee "$folder/second-run.log"
if grep -q ' changed=[1-9]' "$folder/second-run.log"; then
    echo "The second run changed something." >&2
    exit 1
fi
step ansible-playbook teardown.yml "${file[@]}" -e slipway_confirm=shop
