"""The environment variables that could lead a client to a real cloud."""

PREFIXES = {
    "openstack": ("OS_",),
    "digitalocean": ("DIGITALOCEAN_", "DO_API_", "DO_ACCESS_"),
    "scaleway": ("SCW_",),
}
PROVIDERS = tuple(PREFIXES)
