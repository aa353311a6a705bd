import pytest

from tests.integration.scale_and_roll.running_cluster import Cluster


@pytest.fixture
def start(kube):
    """start(cloud, **cluster_file) provisions a cluster whose servers register as Nodes."""
    clusters = []

    def start(cloud, **settings):
        clusters.append(Cluster(cloud, kube, cloud.cluster_file(kubeconfig=kube.kubeconfig, **settings)))
        return clusters[-1].started()

    yield start
    for cluster in clusters:
        cluster.stop_kubelets()


@pytest.fixture(params=["digitalocean", "scaleway"])
def simulated(request, make_cloud):
    return make_cloud(request.param)


@pytest.fixture(params=["digitalocean", "scaleway", pytest.param("openstack", marks=pytest.mark.soak)])
def each_cloud(request, make_cloud):
    return make_cloud(request.param)
