#!/usr/bin/env bash
# What floor_kubernetes.py runs on a server, as root: floor_node.sh KUBERNETES CNI_PLUGINS HELM FLANNEL STEP...
# It makes the same downloads as the collection, verifies the same checksums, and installs the same pod network.
set -euo pipefail
version=v$1 cni=v$2 helm=v$3 flannel=$4 mirror=http://mirror.test
shift 4
export KUBECONFIG=/etc/kubernetes/admin.conf

download() {
    local sum
    curl -fsS -o "$2" "$mirror/$1"
    sum=$(curl -fsS "$mirror/$1.sha256")
    echo "${sum%% *}  $2" | sha256sum --check --quiet
}

program() {
    download "release/$version/bin/linux/amd64/$1" "/usr/local/bin/$1"
    chmod +x "/usr/local/bin/$1"
}

prepare() {
    cloud-init status --wait >/dev/null
    mkdir -p /opt/cni/bin /etc/containerd/certs.d/_default
    program kubeadm
    printf 'server = "%s"\n[host."%s"]\n' "$mirror:5000"{,} >/etc/containerd/certs.d/_default/hosts.toml
    cat >/etc/containerd/config.toml <<-END
	version = 2
	[plugins."io.containerd.grpc.v1.cri"]
	sandbox_image = "$(kubeadm config images list --kubernetes-version "$version" | grep /pause:)"
	restrict_oom_score_adj = true
	cni.bin_dir = "/opt/cni/bin"
	registry.config_path = "/etc/containerd/certs.d"
	containerd.runtimes.runc = {runtime_type = "io.containerd.runc.v2", options = {SystemdCgroup = true}}
	END
    cat >/etc/systemd/system/kubelet.service <<-'END'
	[Service]
	EnvironmentFile=/var/lib/kubelet/kubeadm-flags.env
	ExecStart=/usr/local/bin/kubelet --config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf \
	    --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf $KUBELET_KUBEADM_ARGS
	Restart=always
	END
    {
        apt-get -qq update
        DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends \
            -o Dpkg::Options::=--force-confold containerd iptables >/dev/null
    } &
    program kubelet
    download "cni/$cni/cni-plugins-linux-amd64-$cni.tgz" /var/tmp/cni.tgz
    tar -xf /var/tmp/cni.tgz -C /opt/cni/bin
    if [ "$1" = control-plane ]; then
        program kubectl
        download "helm/helm-$helm-linux-amd64.tar.gz" /var/tmp/helm.tgz
        tar -xf /var/tmp/helm.tgz -C /usr/local/bin --strip-components 1 linux-amd64/helm
    fi
    sysctl -q net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1
    wait $!
}

# init PRIVATE_API_ADDRESS OUTER_API_ADDRESS
init() {
    cat >/root/kubeadm.yml <<-END
	apiVersion: kubeadm.k8s.io/v1beta4
	kind: InitConfiguration
	nodeRegistration: {imagePullSerial: false}
	---
	apiVersion: kubeadm.k8s.io/v1beta4
	kind: ClusterConfiguration
	kubernetesVersion: $version
	controlPlaneEndpoint: $1:6443
	apiServer: {certSANs: [$2]}
	networking: {podSubnet: 10.244.0.0/16}
	---
	apiVersion: kubelet.config.k8s.io/v1beta1
	kind: KubeletConfiguration
	featureGates: {KubeletInUserNamespace: true}
	---
	apiVersion: kubeproxy.config.k8s.io/v1alpha1
	kind: KubeProxyConfiguration
	conntrack: {maxPerCore: 0}
	END
    kubeadm init --config /root/kubeadm.yml
}

pod_network() {
    download "charts/flannel-$flannel.tgz" /var/tmp/flannel.tgz
    helm install flannel /var/tmp/flannel.tgz --namespace kube-flannel --create-namespace
}

# ready NODE...: wait for the Nodes, and print the kubeconfig.
ready() {
    kubectl wait --for=condition=Ready --timeout=600s nodes "$@" >/dev/null
    cat "$KUBECONFIG"
}

"$@" </dev/null
