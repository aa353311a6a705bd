"""What is on offer: the account, regions, sizes and images."""

from flask import Blueprint, request

from ..protocol import Refusal, page

routes = Blueprint("catalog", __name__)

OPEN_REGIONS = {
    "nyc1": "New York 1",
    "sgp1": "Singapore 1",
    "lon1": "London 1",
    "nyc3": "New York 3",
    "ams3": "Amsterdam 3",
    "fra1": "Frankfurt 1",
    "tor1": "Toronto 1",
    "blr1": "Bangalore 1",
    "sfo3": "San Francisco 3",
    "syd1": "Sydney 1",
}
CLOSED_REGIONS = {"ams2": "Amsterdam 2", "sfo1": "San Francisco 1"}
FEATURES = ["backups", "ipv6", "metadata", "install_agent", "storage", "image_transfer"]


def _size(slug, vcpus, memory, disk, transfer, monthly, description="Basic", regions=tuple(OPEN_REGIONS)):
    return {
        "slug": slug,
        "memory": memory,
        "vcpus": vcpus,
        "disk": disk,
        "transfer": float(transfer),
        "price_monthly": float(monthly),
        "price_hourly": round(monthly / 672, 5),
        "regions": sorted(regions),
        "available": True,
        "description": description,
    }


def _image(image_id, slug, distribution, name, **differences):
    return {
        "id": image_id,
        "name": name,
        "distribution": distribution,
        "slug": slug,
        "public": True,
        "regions": sorted(OPEN_REGIONS),
        "created_at": "2025-01-15T10:00:00Z",
        "min_disk_size": 7,
        "type": "base",
        "size_gigabytes": 0.6,
        "description": f"{distribution} {name}",
        "tags": [],
        "status": "available",
    } | differences


SIZES = {
    size["slug"]: size
    for size in [
        _size("s-1vcpu-512mb-10gb", 1, 512, 10, 0.5, 4, regions=["ams3", "fra1", "nyc1", "sfo3", "sgp1", "syd1"]),
        _size("s-1vcpu-1gb", 1, 1024, 25, 1, 6),
        _size("s-1vcpu-2gb", 1, 2048, 50, 2, 12),
        _size("s-2vcpu-2gb", 2, 2048, 60, 3, 18),
        _size("s-2vcpu-4gb", 2, 4096, 80, 4, 24),
        _size("s-4vcpu-8gb", 4, 8192, 160, 5, 48),
        _size("s-8vcpu-16gb", 8, 16384, 320, 6, 96),
        _size("c-2", 2, 4096, 25, 4, 42, "CPU-Optimized"),
        _size("c-4", 4, 8192, 50, 5, 84, "CPU-Optimized"),
        _size("g-2vcpu-8gb", 2, 8192, 25, 4, 63, "General Purpose"),
        _size("m-2vcpu-16gb", 2, 16384, 50, 4, 84, "Memory-Optimized"),
        _size("gpu-h100x1-80gb", 20, 245760, 720, 15, 2278.08, "H100 GPU - 1X", regions=["ams3", "tor1"]),
    ]
}
REGIONS = {
    slug: {
        "name": name,
        "slug": slug,
        "features": FEATURES,
        "available": slug in OPEN_REGIONS,
        "sizes": [size["slug"] for size in SIZES.values() if slug in size["regions"]],
    }
    for slug, name in (OPEN_REGIONS | CLOSED_REGIONS).items()
}
IMAGES = [
    _image(170000001, "ubuntu-22-04-x64", "Ubuntu", "22.04 (LTS) x64"),
    _image(170000002, "ubuntu-24-04-x64", "Ubuntu", "24.04 (LTS) x64"),
    _image(170000003, "debian-12-x64", "Debian", "12 x64"),
    _image(170000004, "rockylinux-9-x64", "Rocky Linux", "9 x64", min_disk_size=10),
    _image(180000001, None, "Ubuntu", "golden-node", public=False, type="snapshot", regions=["fra1"], min_disk_size=25),
]


def open_region(slug):
    if slug not in OPEN_REGIONS:
        raise Refusal("Region is not available" if slug in REGIONS else "You specified an invalid region.")
    return REGIONS[slug]


def find_image(slug_or_id):
    return next((image for image in IMAGES if str(slug_or_id) in (image["slug"], str(image["id"]))), None)


@routes.get("/account")
def get_account(cloud):
    return {
        "account": {
            "droplet_limit": cloud.settings.droplet_limit,
            "floating_ip_limit": cloud.settings.reserved_ip_limit,
            "email": "sandbox@example.com",
            "name": "Sandbox",
            "uuid": cloud.uuid,
            "email_verified": True,
            "status": "active",
            "status_message": "",
            "team": {"uuid": cloud.uuid, "name": "Sandbox"},
        }
    }


@routes.get("/regions")
def list_regions(cloud):
    return page(cloud, "regions", REGIONS.values())


@routes.get("/sizes")
def list_sizes(cloud):
    return page(cloud, "sizes", SIZES.values())


@routes.get("/images")
def list_images(cloud):
    images = IMAGES
    if request.args.get("private", "").lower() == "true":
        images = [image for image in images if not image["public"]]
    if kind := request.args.get("type"):
        images = [image for image in images if image["public"] and kind == "distribution"]
    if tag := request.args.get("tag_name"):
        images = [image for image in images if tag in image["tags"]]
    return page(cloud, "images", images)


@routes.get("/images/<slug_or_id>")
def get_image(cloud, slug_or_id):
    if image := find_image(slug_or_id):
        return {"image": image}
    raise Refusal(status=404)
