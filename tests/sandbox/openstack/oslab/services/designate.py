"""DNS: the API, central, the worker and the producer. The name server is faked."""

from oslo_service import backend

backend.init_backend(backend.BackendType.THREADING)

import sys  # noqa: E402
from wsgiref.types import WSGIApplication  # noqa: E402

import designate.conf  # noqa: E402
from designate import context, objects, storage, utils  # noqa: E402
from designate.central import service as central  # noqa: E402
from designate.common import config  # noqa: E402
from designate.manage.database import DatabaseCommands  # noqa: E402
from designate.objects.adapters import DesignateAdapter  # noqa: E402
from designate.producer import service as producer  # noqa: E402
from designate.worker import service as worker  # noqa: E402
from keystoneauth1.identity.v3 import Password  # noqa: E402
from keystoneauth1.session import Session  # noqa: E402
from oslo_log import log  # noqa: E402
from paste import deploy  # noqa: E402

from oslab import layout  # noqa: E402
from oslab.fakes import name_server  # noqa: E402

CONF = designate.conf.CONF
POOL = {
    "ns_records": [{"hostname": "ns1.lab.example.", "priority": 1}],
    "nameservers": [{"host": layout.HOST, "port": 53}],
    "targets": [{"type": "fake", "masters": [{"host": layout.HOST, "port": 5354}], "options": {}}],
}


def fill_default_pool() -> None:
    admin, database = context.DesignateContext.get_admin_context(), storage.get_storage()
    pool = database.get_pool(admin, CONF["service:central"].default_pool_id)
    database.update_pool(admin, DesignateAdapter.parse("YAML", POOL, pool))


def create_zone_of_demo(service: central.Service) -> None:
    """Give the project `demo` the zone that the examples use."""
    project = Session(Password(**layout.credentials("demo"))).get_project_id()
    owner = context.DesignateContext.get_admin_context(project_id=project)
    zone = {"name": "example.com.", "email": "hostmaster@example.com", "type": "PRIMARY"}
    service.create_zone(owner, DesignateAdapter.parse("API_v2", zone, objects.Zone()))


def build() -> WSGIApplication:
    utils.read_config("designate", sys.argv)
    config.set_defaults()
    name_server.install()
    DatabaseCommands().sync()
    log.setup(CONF, "designate")  # after the migrations, which set up logging in their own way
    services = [central.Service(), worker.Service(), producer.Service()]
    fill_default_pool()
    for service in services:
        service.start()
    create_zone_of_demo(services[0])
    return deploy.loadapp(f"config:{sys.prefix}/etc/designate/api-paste.ini", name="osapi_dns")
