"""The API's refusals, with the bodies that it sends."""


class Refusal(Exception):
    def __init__(self, status, body=None, headers=None):
        super().__init__(status, body)
        self.status, self.body, self.headers = status, body, headers or {}


def typed(status, kind, message, **fields):
    return Refusal(status, {"type": kind, "message": message, **fields})


def plain(status, message):
    return Refusal(status, {"message": message})


def invalid(argument, help_message, reason="constraint"):
    details = [{"argument_name": argument, "reason": reason, "help_message": help_message}]
    return typed(400, "invalid_arguments", "invalid argument(s)", details=details)


def invalid_field(name, problem):
    """The Instance API's older form of `invalid`."""
    return typed(400, "invalid_request_error", "Validation Error", fields={name: [problem]})


def unauthenticated(reason):
    return typed(401, "denied_authentication", "authentication is denied", method="api_key", reason=reason)


def denied(action, resource):
    details = [{"action": action, "resource": resource}]
    return typed(403, "permissions_denied", "insufficient permissions", details=details)


def over_quota(resource, quota, current):
    details = [{"resource": resource, "quota": quota, "current": current}]
    return typed(403, "quotas_exceeded", "quota(s) exceeded for this resource", details=details)


def not_found(resource, resource_id):
    return typed(404, "not_found", "resource is not found", resource=resource, resource_id=resource_id)


def transient(resource, resource_id, state):
    message = "resource is in a transient state"
    return typed(409, "transient_state", message, resource=resource, resource_id=resource_id, current_state=state)


def precondition(name, help_message):
    message = "precondition is not respected"
    return typed(412, "precondition_failed", message, precondition=name, help_message=help_message)


def in_use(help_message):
    return precondition("resource_still_in_use", help_message)


def unusable(help_message):
    return precondition("resource_not_usable", help_message)


def rate_limited():
    return Refusal(429, headers={"x-envoy-ratelimited": "true"})


def out_of_stock(resource):
    return typed(400, "out_of_stock", "resource is out of stock", resource=resource)
