"""Proxy rules that play a cloud which ignores filters, or leaves fields out of its replies."""

from urllib.parse import parse_qsl, urlencode

from tests.sandbox import faults

# The query parameters that do not narrow a list. On DigitalOcean, `type=gpus` chooses another list.
NOT_FILTERS = {"page", "per_page", "page_size", "limit", "marker"}
# Their keys are the user's or the operator's words, and not fields of the API.
MAPPINGS = {"metadata", "addresses"}


def ignore_filters(cloud):
    """From now on the cloud lists all that the caller may see."""

    def fault(request, proceed):
        kept = [pair for pair in parse_qsl(request.query) if pair[0] in NOT_FILTERS or pair == ("type", "gpus")]
        request.query = urlencode(kept)
        return proceed()

    return cloud.proxy.add(fault, method="GET")


def fields_of(document, path=()):
    """Each field as (its path, the object that holds it). A path leaves out the positions in lists."""
    if isinstance(document, list):
        for item in document:
            yield from fields_of(item, path)
    elif isinstance(document, dict):
        for key, value in list(document.items()):
            if not path or path[-1] not in MAPPINGS:
                yield (*path, key), document
            yield from fields_of(value, (*path, key))


def leave_out(cloud, chosen, how):
    """Make each field for which chosen(path, value) is true "absent" or "null", in all replies but the login's."""

    def edit(document):
        for path, holder in fields_of(document):
            # The client refuses a reply that holds nothing at all, since any web server could have sent it.
            is_all_there_is = how == "absent" and holder is document and len(document) == 1
            if path[0] != "token" and not is_all_there_is and chosen(path, holder[path[-1]]):
                holder[path[-1]] = None
                if how == "absent":
                    del holder[path[-1]]

    return cloud.proxy.add(faults.rewrite(edit))
