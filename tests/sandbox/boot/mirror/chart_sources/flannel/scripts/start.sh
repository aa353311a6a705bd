# shellcheck shell=sh disable=SC2034
# Chooses the interface as flanneld does, and tells the other nodes its address in an annotation.
LINK=flannel.1
CNI_FILE=10-flannel.conflist
NODE_ADDRESS='.metadata.annotations.flannel\.alpha\.coreos\.com/public-ip'

names='' patterns='' destination='' uses_kubernetes='' MASQUERADE=''
while [ $# -gt 0 ]; do
    option=${1#-} && option=${option#-}
    case $option in iface | iface-regex | iface-can-reach) option=$option=$2 && shift ;; esac
    case $option in
    iface=*) names="$names ${option#*=}" ;;
    iface-regex=*) patterns="$patterns ${option#*=}" ;;
    iface-can-reach=*) destination=${option#*=} ;;
    kube-subnet-mgr | kube-subnet-mgr=true) uses_kubernetes=yes ;;
    ip-masq | ip-masq=true) MASQUERADE=yes ;;
    esac
    shift
done
[ -n "$uses_kubernetes" ] || fail "Without --kube-subnet-mgr, Flannel looks for an etcd of its own."
[ -e /proc/sys/net/bridge/bridge-nf-call-iptables ] || fail "Flannel needs the kernel module br_netfilter."

route_interface() { ip -4 -o route "$@" | sed -n 's/.* dev \([^ ]*\).*/\1/p' | head -n 1; }

candidates() {
    for name in $names; do addresses | awk -v name="$name" '$1 == name || $2 == name'; done
    for pattern in $patterns; do addresses | PATTERN=$pattern awk '$1 ~ ENVIRON["PATTERN"] || $2 ~ ENVIRON["PATTERN"]'; done
    if [ -n "$destination" ]; then
        addresses | awk -v name="$(route_interface get "$destination")" '$1 == name'
    elif [ -z "$names$patterns" ]; then
        addresses | awk -v name="$(route_interface show default)" '$1 == name'
    fi
}

chosen=$(candidates | head -n 1)
[ -n "$chosen" ] || fail "No interface matches the options. This node has: $(addresses | xargs)"
INTERFACE=${chosen% *} ADDRESS=${chosen#* }
until kubectl annotate --request-timeout=3s --overwrite node "$NODE" "flannel.alpha.coreos.com/public-ip=$ADDRESS"; do
    sleep 1
done

subnet_of() {
    size=$((1 << (32 - ${POD_RANGE#*/})))
    [ $(($(number "$1") / size)) = $(($(number "$POD_RANGE") / size)) ] || fail "podCidr $POD_RANGE does not contain $1."
    echo "$1"
}
