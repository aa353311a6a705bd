# shellcheck shell=sh
# Prints what the role needs to know about a server, as lines of the form name=value. It changes nothing.
# It runs on any system with a POSIX shell, so that an unsupported one can be refused by its name.
[ ! -r /etc/os-release ] || . /etc/os-release
echo "system=$ID"
echo "version=$VERSION_ID"
echo "name=${PRETTY_NAME:-$(uname -s)}"
echo "machine=$(uname -m)"
echo "fingerprint=$(cat /etc/slipway/host.sha256 2>/dev/null)"
echo "packages=$(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' \
    containerd containerd.io iptables conntrack iproute2 2>/dev/null |
    sed -n 's/[.]io$//; s/^installed //p' | tr '\n' ' ')"
[ -z "$(ls /var/lib/dpkg/updates 2>/dev/null)" ] || echo dpkg_interrupted=yes
echo "blocks=$(grep -ls '^# BEGIN slipway.cloud' /etc/containerd/certs.d/_default/hosts.toml \
    /etc/systemd/system/containerd.service.d/slipway-mounts.conf | tr '\n' ' ')"
if [ -e /etc/kubernetes/kubelet.conf ] && [ -x /usr/local/bin/kubeadm ] && [ -x /usr/local/bin/kubelet ]; then
    echo joined=yes
    echo "kubeadm=$(/usr/local/bin/kubeadm version --output short)"
fi
