"""The recorded releases: one folder each, with JSON files that a person can read and compare."""

import json
from pathlib import Path

FOLDER = Path(__file__).with_name("recorded")
RELEASES = sorted(path.name for path in FOLDER.glob("*"))
WIDTH = 120
ANY = "any"  # in a recording, it matches every value


def exists(release, name):
    return (FOLDER / release / f"{name}.json").exists()


def load(release, name):
    return json.loads((FOLDER / release / f"{name}.json").read_text())


def save(release, name, value):
    (FOLDER / release).mkdir(parents=True, exist_ok=True)
    (FOLDER / release / f"{name}.json").write_text(_text(value) + "\n")


def _text(value, depth=0, label=""):
    """As many entries on each line as fit."""
    line = label + json.dumps(value)
    if depth + len(line) < WIDTH or not isinstance(value, dict | list) or not value:
        return line
    is_mapping, lines = isinstance(value, dict), []
    entries = (
        [(f"{json.dumps(key)}: ", item) for key, item in value.items()] if is_mapping else [("", one) for one in value]
    )
    for entry in (_text(item, depth + 1, key) for key, item in entries):
        if lines and "\n" not in lines[-1] + entry and depth + len(lines[-1]) + len(entry) + 3 < WIDTH and depth:
            lines[-1] += f", {entry}"
        else:
            lines.append(entry)
    opening, closing = "{}" if is_mapping else "[]"
    inner = ",\n".join(" " * (depth + 1) + line for line in lines)
    return f"{label}{opening}\n{inner}\n{' ' * depth}{closing}"


def breaks(released, today, path=""):
    """What was removed or changed since the release. Additions are allowed, both in mappings and in lists."""
    if isinstance(released, dict) and isinstance(today, dict):
        for key, value in released.items():
            if key in today:
                yield from breaks(value, today[key], f"{path}/{key}")
            elif (key, value) != ("required", True):  # an option that becomes optional still accepts every call
                yield f"{path}/{key} was removed"
    elif isinstance(released, list) and isinstance(today, list):
        yield from (f"{path} no longer has {item!r}" for item in released if item not in today)
    elif released != ANY and (released != today or type(released) is not type(today)):
        yield f"{path} changed from {released!r} to {today!r}"
