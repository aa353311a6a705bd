"""The WSGI application: authentication, limits, faults and validation around the resource families."""

import functools
import threading
from contextlib import contextmanager
from fnmatch import fnmatchcase

from flask import Flask, current_app, request
from werkzeug.exceptions import MethodNotAllowed

from .api import (
    actions,
    catalog,
    certificates,
    domains,
    droplet_actions,
    droplets,
    firewalls,
    load_balancers,
    nat_gateways,
    projects,
    reserved_ips,
    ssh_keys,
    tags,
    volumes,
    vpcs,
)
from .cloud import Cloud, new_uuid
from .limits import RateLimiter
from .protocol import Invalid, Refusal
from .settings import Settings

FAMILIES = (
    *(actions, catalog, domains, droplet_actions, droplets, firewalls, load_balancers),
    *(certificates, nat_gateways, projects, reserved_ips, ssh_keys, tags, volumes, vpcs),
)
# One lock for all simulators, because they share the routes and the validator's memory.
LOCK = threading.Lock()


class Simulator:
    """An empty DigitalOcean account. The keywords are the fields of `Settings`."""

    def __init__(self, **settings):
        self.settings = Settings(**settings)
        #: One line for each request or reply that broke the API's rules.
        self.violations = []
        self._cloud = Cloud(self.settings)
        self._limiter = RateLimiter(self.settings)
        self._description()  # A wrong path fails here, not in the first request.

    def environment(self, url):
        return {"DIGITALOCEAN_ACCESS_TOKEN": self.settings.token, "DIGITALOCEAN_API_URL": url}

    def user_data(self, droplet_id):
        """What a droplet was created with, or None. The API never returns it."""
        return self._cloud.user_data[int(droplet_id)]

    @contextmanager
    def state(self):
        """The account as it is now, for the boot lab to read. No request is served meanwhile."""
        with LOCK:
            self._cloud.advance()
            yield self._cloud

    def has_transitions(self):
        """Whether something will still change by itself."""
        with LOCK:
            return self._cloud.has_transitions()

    def __call__(self, environ, start_response):
        with _routes().request_context(environ):
            request.get_data()  # Before the lock, so that a slow client holds up nobody.
            with LOCK:
                response = self._exchange()
        return response(environ, start_response)

    def _exchange(self):
        try:
            self._cloud.advance()
            response = self._respond()
            if description := self._description():
                self._report(*description.problems(request, response))
        except Exception as error:
            # A client that retries the resulting 500 would hide it.
            self._report(f"the simulator failed: {error!r}")
            raise
        return response

    def _description(self):
        if not self.settings.openapi:
            return None
        from .validation import load  # Slow to import, and the sandbox starts without it.

        return load(str(self.settings.openapi))

    def _report(self, *problems):
        self.violations += [f"{request.method} {request.path}: {problem}" for problem in problems]

    def _respond(self):
        request_id = new_uuid()
        try:
            response = current_app.make_response(self._dispatch())
        except Refusal as refusal:
            if isinstance(refusal, Invalid):
                self._report(f"refused as invalid: {refusal.message}")
            error = {"id": refusal.id, "message": refusal.message, "request_id": request_id}
            response = current_app.make_response((error, refusal.status))
            if refusal.retry_after is not None:
                response.headers["retry-after"] = str(refusal.retry_after)
        if not response.get_data():
            del response.headers["content-type"]
        response.headers.update(self._limiter.headers(self._cloud.now) | {"x-request-id": request_id})
        return response

    def _dispatch(self):
        if request.headers.get("Authorization") != f"Bearer {self.settings.token}":
            raise Refusal(status=401)
        self._limiter.admit(self._cloud.now, lists_keys=request.endpoint == "ssh_keys.list_keys")
        if request.routing_exception:
            raise Invalid(status=405 if isinstance(request.routing_exception, MethodNotAllowed) else 404)
        operation = functools.partial(current_app.view_functions[request.endpoint], self._cloud, **request.view_args)
        for fault in self.settings.faults:
            if fault.times > 0 and fault.method == request.method and fnmatchcase(request.path, fault.path):
                fault.times -= 1
                if fault.applied:
                    operation()
                raise Refusal(fault.message, fault.status, retry_after=1 if fault.status == 429 else None)
        return operation()


@functools.cache
def _routes():
    """Every view takes the cloud as its first argument, so one set of routes serves all simulators."""
    application = Flask(__name__, static_folder=None)
    application.json.sort_keys = False
    application.config["PROVIDE_AUTOMATIC_OPTIONS"] = False
    for family in FAMILIES:
        application.register_blueprint(family.routes, url_prefix="/v2")
    return application
