"""Compares a plan with what its run did, allowing for the values that the plan could not know."""

import json
import re
from collections import Counter, defaultdict

UNKNOWN = "<unknown>"
# A placeholder's own text, and the words that cluster/id_names.py has for an address that is not known yet.
_PLACEHOLDER = re.compile(r"\([a-z ]+ of new [^()]+\)|the new address of [\w.-]+|a new address|the cluster's network")


def gist(plan):
    """The action, kind and name of each change."""
    return sorted((entry["action"], entry["kind"], entry["name"]) for entry in plan)


def assert_as_planned(done, planned):
    """The same changes were made, for the same reasons. A reason says what the change writes."""
    done, planned = list(done), list(planned)
    assert gist(done) == gist(planned)
    done_reasons = _reasons(done)
    for change, reasons in _reasons(planned).items():
        assert _says_the_same(done_reasons[change], reasons), f"{change}: planned {reasons}, did {done_reasons[change]}"


def assert_same_content(done_diffs, planned_diffs):
    """Each resource was written with the values that check mode showed in its diff."""
    done = _contents(done_diffs)
    for key, planned in _contents(planned_diffs).items():
        # A timeout of 0 stands for the cloud's default, which the plan does not know.
        planned = [text.replace('"idle_timeout": 0,', f'"idle_timeout": {UNKNOWN},') for text in planned]
        assert _says_the_same(done[key], planned), f"{key}: planned {planned}, wrote {done[key]}"


def _reasons(plan):
    reasons = defaultdict(list)
    for entry in plan:
        reasons[entry["action"], entry["kind"], entry["name"]].append(entry["reason"])
    return reasons


def _contents(diffs):
    """The fields that say what a resource does. The cloud fills in others, such as its id and its status."""
    contents = defaultdict(list)
    for diff in diffs:
        for field in ("rules", "listeners", "routes", "dns_servers", "size_gb", "ttl", "value"):
            if field in diff["after"]:
                contents[diff["after_header"], field].append(json.dumps(diff["after"][field]))
    return contents


def _says_the_same(done, planned):
    """Compare the words, because lists are sorted by values that the plan did not know.

    A word with a placeholder in it stands for exactly one word.
    """
    done_words, planned_words = _words(done), _words(planned)
    unknown = sum(planned_words.pop(word) for word in list(planned_words) if UNKNOWN in word)
    return not planned_words - done_words and (done_words - planned_words).total() == unknown


def _words(texts):
    return Counter(word for text in texts for word in re.findall(r'[^\s,;"\[\]]+', _PLACEHOLDER.sub(UNKNOWN, text)))
