"""The default user of an OpenStack image is read only where the image leaves no doubt."""

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.providers.openstack.catalogue import _image


@pytest.mark.parametrize(
    ("properties", "user"),
    [
        ({"name": "Ubuntu 24.04 LTS"}, "ubuntu"),
        ({"name": "debian12-genericcloud"}, "debian"),
        ({"name": "base", "os_distro": "Ubuntu"}, "ubuntu"),
        ({"name": "like ubuntu", "os_distro": "rocky"}, ""),
        ({"name": "ubuntu-or-debian"}, ""),
        ({"name": None}, ""),
        ({"name": "Debian 12", "os_admin_user": "linux"}, "linux"),
        ({"name": "Debian 12", "image_original_user": "admin"}, "admin"),
        ({"name": "Debian 12", "image_original_user": "none"}, ""),
        ({"name": "Debian 12", "os_admin_user": "-oProxyCommand=id"}, ""),
    ],
)
def test_the_default_user(properties, user):
    assert _image({"id": "1", **properties}).default_user == user
