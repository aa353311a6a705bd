# shellcheck shell=sh
# The lab's pod network: a CNI bridge on each node, and VXLAN between the nodes.
# The chart's start.sh sets LINK, CNI_FILE, INTERFACE, ADDRESS, NODE_ADDRESS and MASQUERADE, and defines subnet_of.
set -euf
trap exit TERM

fail() {
    echo "$1" >&2
    exit 1
}

addresses() { ip -4 -o address show | awk -F '[ /]+' '{ print $2, $4 }'; }
number() { echo "$(($(echo "${1%/*}" | sed 's/\(.*\)\.\(.*\)\.\(.*\)\.\(.*\)/\1 << 24 | \2 << 16 | \3 << 8 | \4/')))"; }
# Every node derives the same hardware address from a subnet, so nothing has to be broadcast.
mac_of() { printf '02fa%08x' "$(number "$1")" | sed 's/../&:/g; s/:$//'; }
# Debian's busybox prefers its own, smaller ip.
ip() { /bin/ip "$@"; }

# kubectl ignores the pod's service account as soon as it gets an option such as --request-timeout.
account=/var/run/secrets/kubernetes.io/serviceaccount
export KUBECONFIG=/tmp/kubeconfig HOME=/tmp
cat >"$KUBECONFIG" <<END
clusters: [{name: lab, cluster: {server: "https://$KUBERNETES_SERVICE_HOST:$KUBERNETES_SERVICE_PORT", certificate-authority: $account/ca.crt}}]
users: [{name: lab, user: {tokenFile: $account/token}}]
contexts: [{name: lab, context: {cluster: lab, user: lab}}]
current-context: lab
END

# shellcheck source=/dev/null
. /scripts/start.sh

mtu=$(($(ip -o link show "$INTERFACE" | sed 's/.* mtu \([0-9]*\).*/\1/') - 50))
echo "Using $ADDRESS on $INTERFACE, and UDP port $PORT."
ip link delete "$LINK" 2>/dev/null || true
ip link add "$LINK" mtu "$mtu" type vxlan id 1 dstport "$PORT" local "$ADDRESS" dev "$INTERFACE" nolearning
ip link set "$LINK" up
mkdir -p /tmp/nodes

add_self() {
    # A new hardware address makes the kernel forget the link's neighbours, so it is set before any peer is added.
    ip link set "$LINK" address "$(mac_of "$1")"
    ip address replace "${1%/*}/32" dev "$LINK"
    rule="POSTROUTING -t nat -s $1 ! -d $1 ! -o $LINK -j MASQUERADE"
    # shellcheck disable=SC2086
    [ -z "$MASQUERADE" ] || iptables -C $rule 2>/dev/null || iptables -A $rule
    cat >/cni/draft <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [
  {"type": "bridge", "isDefaultGateway": true, "hairpinMode": true, "mtu": $mtu, "ipam": {"type": "host-local", "subnet": "$1"}},
  {"type": "portmap", "capabilities": {"portMappings": true}}]}
END
    mv /cni/draft "/cni/$CNI_FILE"
}

add_peer() {
    ip neighbour replace "${1%/*}" lladdr "$(mac_of "$1")" dev "$LINK" nud permanent
    bridge fdb replace "$(mac_of "$1")" dev "$LINK" dst "$2"
    ip route replace "$1" via "${1%/*}" dev "$LINK" onlink
}

remove_peer() {
    [ -e "/tmp/nodes/$1" ] || return 0
    read -r old_range _ <"/tmp/nodes/$1"
    ip route delete "$(subnet_of "$old_range")" dev "$LINK" || true
    rm "/tmp/nodes/$1"
    echo "Removed $1."
}

# Most events change nothing that matters here, and those start no process.
follow() {
    while IFS='|' read -r event name range address; do
        known=''
        [ ! -e "/tmp/nodes/$name" ] || read -r known <"/tmp/nodes/$name"
        if [ "$event" = DELETED ]; then
            remove_peer "$name"
        elif [ "$name" != "$NODE" ] && [ -n "$range" ] && [ -n "$address" ] && [ "$known" != "$range $address" ]; then
            remove_peer "$name"
            subnet=$(subnet_of "$range")
            add_peer "$subnet" "$address"
            echo "$range $address" >"/tmp/nodes/$name"
            echo "Added $name: $subnet is at $address."
        fi
    done
}

until range=$(kubectl get node "$NODE" --request-timeout=3s -o 'jsonpath={.spec.podCIDR}') && [ -n "$range" ]; do
    sleep 1
done
subnet=$(subnet_of "$range")
add_self "$subnet"

while :; do
    kubectl get nodes --watch --output-watch-events \
        -o "jsonpath={.type}|{.object.metadata.name}|{.object.spec.podCIDR}|{.object$NODE_ADDRESS}{'\n'}" | follow &
    wait $! || exit
    sleep 2
    # Nodes may have been deleted since the watch ended.
    nodes=$(kubectl get nodes --request-timeout=3s -o name) || continue
    # shellcheck disable=SC2045
    for name in $(ls /tmp/nodes); do echo "$nodes" | grep -qxF "node/$name" || remove_peer "$name"; done
done
