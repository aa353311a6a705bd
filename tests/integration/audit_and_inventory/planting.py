"""What kops and the Kubernetes controllers leave in an account, made over plain HTTP."""

import uuid

from tests.support.cloud import Http, only, wait_until

SCALEWAY_TAG = "noprefix=kops.k8s.io/"


class Planter:
    def __init__(self, cloud):
        self.cloud = cloud

    def settle(self):
        wait_until(lambda: all(one["status"] == "active" for one in self.cloud.servers()), "the servers to start")
        self.cloud.wait_for_balancers()


class OnOpenStack(Planter):
    def __init__(self, cloud):
        super().__init__(cloud)
        self.network, nova = cloud.foreign_network(), cloud.http["nova"]
        glance = Http(cloud.lab.urls()["glance"], {"X-Auth-Token": nova.session.headers["X-Auth-Token"]})
        self.flavor = only(nova.get("/flavors")["flavors"], name=cloud.size)["id"]
        self.image = only(glance.get("/v2/images", name=cloud.image)["images"])["id"]

    def kops_server(self, cluster, group, role="Node", behind=False, name=None):
        metadata = {
            "k8s": cluster,
            "KopsRole": role,
            "cluster_generation": "2",
            "ig_generation": "1" if behind else "3",
        }
        metadata |= {} if role == "Bastion" else {"KubernetesCluster": cluster}
        metadata |= {"KopsInstanceGroup": group} if group else {}
        server = {"name": name or f"{group}-{uuid.uuid4().hex[:6]}", "metadata": metadata}
        server |= {"flavorRef": self.flavor, "imageRef": self.image, "networks": [{"uuid": self.network["id"]}]}
        return self.cloud.http["nova"].post("/servers", {"server": server})["server"]["id"]

    def _balancer(self, name, address_text, **more):
        body = {"name": name, "vip_subnet_id": self.network["subnets"][0], **more}
        made = self.cloud.http["octavia"].post("/loadbalancers", {"loadbalancer": body})["loadbalancer"]
        self.address(address_text, port_id=made["vip_port_id"])
        return made["id"]

    def address(self, description, **more):
        neutron = self.cloud.http["neutron"]
        public = neutron.get("/networks", name="public")["networks"][0]["id"]
        body = {"floating_network_id": public, "description": description, **more}
        return neutron.post("/floatingips", {"floatingip": body})["floatingip"]["id"]

    def _volume(self, name, metadata, description=""):
        body = {"name": name, "size": 1, "metadata": metadata, "description": description}
        return self.cloud.http["cinder"].post("/volumes", {"volume": body})["volume"]["id"]

    def kops_api(self, cluster):
        listeners = [{"protocol": "TCP", "protocol_port": 443}]
        return self._balancer(f"api.{cluster}", f"fip-api.{cluster}", listeners=listeners)

    def kops_etcd(self, cluster, etcd, member):
        metadata = {"KubernetesCluster": cluster, f"k8s.io/etcd/{etcd}": f"{member}/{member}"}
        return self._volume(f"{member}.etcd-{etcd}.{cluster}", metadata)

    def service_balancer(self, settings):
        cluster = settings.get("--cluster-name", "kubernetes")
        name, text = (
            f"kube_service_{cluster}_default_web",
            f"Kubernetes external service default/web from cluster {cluster}",
        )
        return self._balancer(name, f"Floating IP for {text}", description=text, tags=[name])

    def claimed_volume(self, settings):
        metadata = {"cinder.csi.openstack.org/cluster": settings.get("--cluster", "")}
        return self._volume(f"pvc-{uuid.uuid4()}", metadata, "Created by OpenStack Cinder CSI driver")


class OnDigitalOcean(Planter):
    def kops_server(self, cluster, group, role="Node", behind=False, name=None):
        cloud, spelt = self.cloud, cluster.replace(".", "-")
        tags = [f"KubernetesCluster:{spelt}", f"kops-instance-role:{role}"]
        tags += [f"kops-instancegroup:{group}"] if group else []
        tags += [f"KubernetesCluster-Master:{spelt}", "k8s-index:etcd-1"] if role == "ControlPlane" else []
        name = name or f"{group}{'.masters' * (role == 'ControlPlane')}.{cluster}"
        droplet = {"name": name, "region": cloud.region, "size": cloud.size, "image": cloud.image, "tags": tags}
        return str(cloud.api.post("/droplets", droplet)["droplet"]["id"])

    def _balancer(self, name, **more):
        rule = {"entry_protocol": "tcp", "entry_port": 443, "target_protocol": "tcp", "target_port": 443}
        body = {"name": name, "region": self.cloud.region, "forwarding_rules": [rule], **more}
        return self.cloud.api.post("/load_balancers", body)["load_balancer"]["id"]

    def _volume(self, name, tags, description=""):
        body = {
            "name": name,
            "region": self.cloud.region,
            "size_gigabytes": 1,
            "tags": tags,
            "description": description,
        }
        return self.cloud.api.post("/volumes", body)["volume"]["id"]

    def kops_api(self, cluster):
        spelt = cluster.replace(".", "-")
        return self._balancer(f"api-{spelt}", tag=f"KubernetesCluster-Master:{spelt}")

    def kops_etcd(self, cluster, etcd, member):
        spelt = cluster.replace(".", "-")
        tags = [f"KubernetesCluster:{spelt}", f"etcdCluster-{etcd}:{member}", f"k8s-index:{member}"]
        return self._volume(f"kops-{member}-etcd-{etcd}-{spelt}", tags)

    def service_balancer(self, settings, servers=()):
        network = {"vpc_uuid": settings["DO_CLUSTER_VPC_ID"]} if settings else {}
        return self._balancer(f"a{uuid.uuid4().hex[:31]}", droplet_ids=list(map(int, servers)), **network)

    def claimed_volume(self, settings):
        return self._volume(f"pvc-{uuid.uuid4()}", list(settings.values()), "Created by DigitalOcean CSI driver")


class OnScaleway(Planter):
    def __init__(self, cloud):
        super().__init__(cloud)
        query = {"image_label": cloud.image, "zone": cloud.zone, "type": "instance_sbs"}
        images = cloud.api.get("/marketplace/v2/local-images", **query)["local_images"]
        self.image = next(one for one in images if cloud.size in one["compatible_commercial_types"])["id"]
        self.count = 0

    def kops_server(self, cluster, group, role="Node", behind=False, name=None):
        cloud, self.count = self.cloud, self.count + 1
        tags = [f"cluster={cluster}"] + ([f"instance-group={group}"] if group else [])
        tags += ([] if role == "Node" else [f"role={role}"]) + (["needs-update"] if behind else [])
        body = {"name": name or f"{group}-{self.count}", "commercial_type": cloud.size, "image": self.image}
        body |= {"project": cloud.project_id, "tags": [SCALEWAY_TAG + tag for tag in tags], "dynamic_ip_required": True}
        path = f"/instance/v1/zones/{cloud.zone}/servers"
        made = cloud.api.post(path, body)["server"]["id"]
        cloud.api.post(f"{path}/{made}/action", {"action": "poweron"})
        return made

    def _balancer(self, name, tags):
        body = {
            "name": name,
            "type": "LB-S",
            "tags": tags,
            "project_id": self.cloud.project_id,
            "assign_flexible_ip": True,
        }
        return self.cloud.api.post(f"/lb/v1/zones/{self.cloud.zone}/lbs", body)["id"]

    def _volume(self, name, tags):
        body = {"name": name, "tags": tags, "project_id": self.cloud.project_id, "perf_iops": 5000}
        path = f"/block/v1/zones/{self.cloud.zone}/volumes"
        return self.cloud.api.post(path, {**body, "from_empty": {"size": 10**9}})["id"]

    def kops_api(self, cluster):
        return self._balancer(
            f"api.{cluster}", [f"{SCALEWAY_TAG}cluster={cluster}", f"{SCALEWAY_TAG}role=ControlPlane"]
        )

    def kops_etcd(self, cluster, etcd, member):
        tags = [f"cluster={cluster}", f"etcd={etcd}", "instance-group=control-plane", "role=ControlPlane"]
        return self._volume(f"{member}.etcd-{etcd}.{cluster}", [SCALEWAY_TAG + tag for tag in tags])

    def service_balancer(self, settings):
        tags = [*filter(None, [settings.get("SCW_CCM_TAGS")]), "managed-by-scaleway-cloud-controller-manager"]
        return self._balancer(f"{settings.get('SCW_CCM_PREFIX', '')}{uuid.uuid4()}", tags)

    def claimed_volume(self, settings):
        return self._volume(f"{settings.get('--prefix', '')}pvc-{uuid.uuid4()}", [])


def planter(cloud):
    return {"openstack": OnOpenStack, "digitalocean": OnDigitalOcean, "scaleway": OnScaleway}[cloud.provider](cloud)
