# shellcheck shell=sh disable=SC2034
# Cilium's tunnels run between the InternalIP addresses of the Nodes.
LINK=cilium_vxlan
CNI_FILE=05-cilium.conflist
NODE_ADDRESS='.status.addresses[?(@.type=="InternalIP")].address'
MASQUERADE=yes

until ADDRESS=$(kubectl get node "$NODE" --request-timeout=3s -o "jsonpath={$NODE_ADDRESS}") && [ -n "$ADDRESS" ]; do
    sleep 1
done
INTERFACE=$(addresses | awk -v address="$ADDRESS" '$2 == address { print $1 }')
[ -n "$INTERFACE" ] || fail "No interface has the Node's InternalIP $ADDRESS."

# In the mode cluster-pool, Cilium's operator gives each node a /24 of the pool. Here the Node's podCIDR picks which.
subnet_of() {
    [ "$IPAM" = cluster-pool ] || { echo "$1" && return; }
    first=$(($(number "$POOL") + ($(number "$1") & 0xff00) % (1 << (32 - ${POOL#*/}))))
    echo "$((first >> 24)).$((first >> 16 & 255)).$((first >> 8 & 255)).0/24"
}
