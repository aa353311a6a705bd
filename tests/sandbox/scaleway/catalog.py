"""What is on sale: server types and the public product catalog. All figures are made up.

The catalog's SKUs and units have the form of the real entries in mkutlak/finfocus-plugin-scaleway-public at 1b62015
(internal/pricing/testdata/products.json). The SKUs of the addresses of load balancers and gateways are assumed.
"""

from typing import NamedTuple

from flask import g, request

from .lookup import api, instance_page, number, where
from .state import GB, ZONES, cloud

routes = api("products", "/instance/v1/zones/<zone>/products")
public_routes = api("catalog", "/product-catalog/v2alpha1/public-catalog")


class ServerType(NamedTuple):
    cpus: int
    ram_gib: int
    hourly_price: float
    local_gb: int = 0
    arch: str = "x86_64"


SERVER_TYPES = {
    "COPARM1-2C-8G": ServerType(2, 8, 0.04, arch="arm64"),
    "DEV1-L": ServerType(4, 8, 0.045, 80),
    "DEV1-M": ServerType(3, 4, 0.02, 40),
    "DEV1-S": ServerType(2, 2, 0.01, 20),
    "DEV1-XL": ServerType(4, 12, 0.07, 120),
    "PLAY2-MICRO": ServerType(4, 8, 0.05),
    "PLAY2-NANO": ServerType(2, 4, 0.025),
    "PLAY2-PICO": ServerType(1, 2, 0.015),
    "PRO2-M": ServerType(16, 64, 0.48),
    "PRO2-S": ServerType(8, 32, 0.24),
    "PRO2-XS": ServerType(4, 16, 0.12),
    "PRO2-XXS": ServerType(2, 8, 0.06),
}
#: Name -> bits per second and hourly price.
LB_TYPES = {"lb-s": (200_000_000, 0.02), "lb-gp-m": (500_000_000, 0.05), "lb-gp-l": (1_000_000_000, 0.1)}
#: Name -> IOPS and price per GB and hour.
VOLUME_TYPES = {"sbs_5k": (5000, 0.0001), "sbs_15k": (15000, 0.0002)}
IPV4_HOURLY_PRICE = 0.005
GATEWAY_HOURLY_PRICES = {"vpc-gw-s": 0.03, "vpc-gw-m": 0.1}
MAX_PRIVATE_NETWORKS = 8
BANDWIDTH_PER_CPU = 100_000_000


def money(euros):
    units, nanos = divmod(round(euros * 10**9), 10**9)
    return {"currency_code": "EUR", "units": units, "nanos": nanos}


def server_type_view(name):
    offer = SERVER_TYPES[name]
    bandwidth = offer.cpus * BANDWIDTH_PER_CPU
    local = {"min_size": 0, "max_size": offer.local_gb * GB}
    return name, {
        "alt_names": [],
        "arch": offer.arch,
        "ncpus": offer.cpus,
        "ram": offer.ram_gib * 2**30,
        "gpu": 0,
        "gpu_info": None,
        "mig_profile": None,
        "volumes_constraint": local,
        "per_volume_constraint": {"l_ssd": local},
        "scratch_storage_max_size": 0,
        "scratch_storage_max_volumes_count": 0,
        "monthly_price": round(offer.hourly_price * 730, 3),
        "hourly_price": offer.hourly_price,
        "capabilities": {
            "boot_types": ["local", "rescue"],
            "placement_groups": True,
            "block_storage": True,
            "hot_snapshots_local_volume": bool(offer.local_gb),
            "private_network": MAX_PRIVATE_NETWORKS,
            "max_file_systems": 0,
        },
        "network": {
            "ipv6_support": True,
            "sum_internal_bandwidth": bandwidth,
            "sum_internet_bandwidth": bandwidth,
            "interfaces": [{"internal_bandwidth": bandwidth, "internet_bandwidth": bandwidth}],
        },
        "block_bandwidth": bandwidth // 2,
        "end_of_service": False,
    }


@routes.get("/servers")
def list_server_types():
    return instance_page("servers", SERVER_TYPES, server_type_view, collect=dict)


@routes.get("/servers/availability")
def list_availability():
    def view(name):
        return name, {"availability": "available" if cloud.in_stock(g.place, name) else "shortage"}

    return instance_page("servers", SERVER_TYPES, view, collect=dict)


def hardware(offer):
    bandwidths = ("internal_bandwidth", "public_bandwidth", "max_public_bandwidth")
    return {
        "cpu": {
            "description": f"{offer.cpus} vCPUs",
            "arch": "x64" if offer.arch == "x86_64" else offer.arch,
            "type": "simulated",
            "virtual": {"count": offer.cpus},
            "threads": offer.cpus,
            "shared": True,
        },
        "ram": {"description": f"{offer.ram_gib} GiB", "size": offer.ram_gib << 30, "type": "", "ecc_type": "standard"},
        "storage": {"description": "Block", "total": 0},
        "network": {"description": "Shared", **dict.fromkeys(bandwidths, offer.cpus * BANDWIDTH_PER_CPU)},
    }


def product(zone, sku, category, name, price, unit="hour", **properties):
    service = {"instance": "Compute", "network": "Network", "storage": "Storage"}[sku.split("/")[1]]
    return {
        "sku": f"{sku}/{zone}",
        "service_category": service,
        "product_category": category,
        "product": name,
        "variant": f"{name} - {zone}",
        "description": f"{name} in {zone}",
        "locality": {"zone": zone},
        "price": {"retail_price": money(price)},
        "properties": properties,
        "environmental_impact_estimation": {"kg_co2_equivalent": 0.001, "m3_water_usage": 1e-7},
        "unit_of_measure": {"unit": unit, "size": 1},
        "status": "general_availability",
        "badges": [],
    }


def products(zone):
    for name, offer in SERVER_TYPES.items():
        details = {"range": name.partition("-")[0], "offer_id": name, "recommended_replacement_offer_ids": []}
        sku = f"/instance/server/{name.lower().replace('-', '_')}"
        yield product(zone, sku, "Instance", name, offer.hourly_price, instance=details, hardware=hardware(offer))
    for name, (bandwidth, price) in LB_TYPES.items():
        node = {"offer_id": name, "multi_cloud_provider": False, "bandwidth": bandwidth}
        sku = f"/network/loadbalancer/loadbalancer-{name.removeprefix('lb-')}"
        yield product(zone, sku, "Loadbalancer", name.upper(), price, "node", load_balancer={"node": node})
    for name, (_offered, price) in VOLUME_TYPES.items():
        speed, details = name.removeprefix("sbs_"), {"volume": {"min_size": GB, "max_size": 15_000 * GB}}
        sku, title = f"/storage/block/volume-low-latency-{speed}", f"Volume Low Latency {speed.upper()}"
        yield product(zone, sku, "Block Storage", title, price, "gigabyte", block_storage=details)
    gateways, ip = "/network/vpc/public-gateway", IPV4_HOURLY_PRICE
    for name, price in GATEWAY_HOURLY_PRICES.items():
        yield product(zone, f"{gateways}/{name}", "Public Gateway", f"VPC Public Gateway {name[-1].upper()}", price)
    yield product(zone, f"{gateways}/ip", "Public Gateway", "VPC Public Gateway IP", ip, "ip")
    yield product(zone, "/network/loadbalancer/ip", "Loadbalancer", "LB IP", ip, "ip", load_balancer={"ipv4": {}})
    yield product(zone, "/network/ipam/ipv4", "IPAM", "Zonal Flexible IPv4", ip, "ip")
    yield product(zone, "/network/ipam/ipv6", "IPAM", "Zonal Flexible IPv6", 0, "ip")


@public_routes.get("/products")
def list_products():
    """Unlike the other lists, this one has no largest page. A region finds only products that are not zonal."""
    found = where(
        [item for zone in ZONES if request.args.get("zone", zone) == zone for item in products(zone)],
        product_types=lambda item: list(item["properties"]),
        api_ids=lambda item: [item["product"], item["product"].lower()],
        region=lambda item: item["locality"].get("region"),
        status=lambda item: item["status"],
    )
    size, page_number = number("page_size", 20), number("page", 1)
    return {"products": found[(page_number - 1) * size : page_number * size], "total_count": len(found)}
