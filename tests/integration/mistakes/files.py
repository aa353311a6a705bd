"""The cluster file that most of these tests vary."""


def with_workers(cloud, keys=None, **settings):
    """One control-plane server, and workers with these settings. `keys` are further keys of the file."""
    return cloud.cluster_file(groups=[cloud.group("cp", "control_plane"), cloud.group(**settings)], **(keys or {}))


def rollable(cloud, keys=None, **settings):
    """The same, for a test that also plans a roll without a kubeconfig."""
    return with_workers(cloud, {"roll_without_drain": True, **(keys or {})}, **settings)
