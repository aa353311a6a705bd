"""A stateful simulator of Scaleway's HTTP API. README.md has its assumptions."""

import threading
import time
from contextlib import contextmanager

from flask import Flask, request
from werkzeug.exceptions import HTTPException

from . import catalog, errors, state
from .api import (
    block,
    domain,
    gateways,
    iam,
    instance_groups,
    instance_ips,
    instance_nics,
    instance_servers,
    instance_volumes,
    ipam,
    lb,
    lb_certificates,
    lb_routing,
    marketplace,
    vpc,
)
from .settings import Settings

__all__ = ["Settings", "Simulator"]


def admit():
    state.cloud.catch_up()
    state.cloud.count_request()
    api = request.path.split("/")[1]
    token = request.headers.get("X-Auth-Token")
    if api != "product-catalog" and token != state.SECRET_KEY:
        raise errors.unauthenticated("not_found" if token else "invalid_argument")
    if api in state.cloud.settings.denied_apis:
        raise errors.denied("read" if request.method == "GET" else "write", api)


def build_application():
    application = Flask(__name__, static_folder=None)
    application.json.sort_keys = False
    application.before_request(admit)
    application.register_error_handler(errors.Refusal, lambda error: (error.body or "", error.status, error.headers))
    application.register_error_handler(HTTPException, lambda error: ({"message": error.name}, error.code))
    balancers = (lb, lb_certificates, lb_routing)
    instance = (instance_groups, instance_ips, instance_nics, instance_servers, instance_volumes)
    for module in (*instance, block, catalog, domain, gateways, iam, ipam, *balancers, marketplace, vpc):
        application.register_blueprint(module.routes)
    application.register_blueprint(block.routes, name="block_alpha", url_prefix="/block/v1alpha1/zones/<zone>")
    for blueprint in (instance_nics.alpha_routes, catalog.public_routes):
        application.register_blueprint(blueprint)
    return application


# Routes hold no state, and compiling them is the slow part of a start: all simulators share them.
APPLICATION = build_application()


class Simulator:
    """A WSGI application with one empty account. It takes the fields of `Settings`, and a clock in seconds."""

    project_id = state.PROJECT  # pylint: disable=used-before-assignment
    other_project_id = state.OTHER_PROJECT

    def __init__(self, *, clock=time.monotonic, **settings):
        self.settings = Settings(**settings)
        self._cloud = state.Cloud(self.settings, clock)
        self._lock = threading.Lock()
        for name in self.settings.domains:
            domain.add_zone(self._cloud, name, "", state.PROJECT)

    def environment(self, url):
        return {
            "SCW_API_URL": url.rstrip("/"),
            "SCW_ACCESS_KEY": state.ACCESS_KEY,
            "SCW_SECRET_KEY": state.SECRET_KEY,
            "SCW_DEFAULT_PROJECT_ID": state.PROJECT,
            "SCW_DEFAULT_ORGANIZATION_ID": state.ORGANIZATION,
        }

    @contextmanager
    def state(self):
        """The account as it is now, for the boot lab to read. No request is served meanwhile."""
        # A transition finds its account through the current request.
        with self._lock, APPLICATION.test_request_context(environ_overrides={state.ENVIRON_KEY: self._cloud}):
            self._cloud.catch_up()
            yield self._cloud

    def has_transitions(self):
        """Whether something will still change by itself."""
        with self._lock:
            return self._cloud.has_transitions()

    def __call__(self, environ, start_response):
        environ[state.ENVIRON_KEY] = self._cloud
        with self._lock:
            return APPLICATION(environ, start_response)
