"""Convert the cassettes that scaleway.yml lists into the recordings that selftests/scaleway_replay.py plays."""

import json
import re
from pathlib import Path

import yaml

SOURCES = Path(__file__).with_name("scaleway.yml")
OWNER = re.compile(r'"(?:project|organization)(?:_id)?": "([0-9a-f-]{36})"')
# Nearly every cassette lists the server types, so that list is compared in only one.
SERVER_TYPES = "instance-types-and-prices"


def parsed(body):
    try:
        return json.loads(body)
    except (TypeError, ValueError):
        return body or None


def exchanges_of(cassette):
    """Return a cassette's requests and replies, in their order."""
    exchanges = []
    for index, interaction in enumerate(cassette["interactions"]):
        request, response = interaction["request"], interaction["response"]
        headers = {name.lower(): values[0] for name, values in response["headers"].items()}
        total = headers.get("x-total-count")
        exchange = {
            "index": index,
            "method": request["method"],
            "url": request["url"].removeprefix("https://api.scaleway.com"),
            "request": parsed(request.get("body")),
            "status": response["code"],
            "response": parsed(response.get("body")),
            "x_total_count": total and int(total),
        }
        if exchange["request"] and exchange["request"] == exchange["response"]:
            # One version of the recorder wrote the reply's body over the request's.
            exchange["request"] = None
            if request["method"] != "GET":
                exchange["request_lost"] = True
        if "x-envoy-ratelimited" in headers:
            exchange["headers"] = {"x-envoy-ratelimited": headers["x-envoy-ratelimited"]}
        exchanges.append(exchange)
    return exchanges


def without_repeated_reads(exchanges):
    """Leave out a read that gets the same reply as the last time, with no write in between."""
    kept, last_replies = [], {}
    for exchange in exchanges:
        reply = (exchange["status"], exchange["response"])
        if exchange["method"] != "GET":
            last_replies.clear()
        elif last_replies.get(exchange["url"]) == reply:
            continue
        else:
            last_replies[exchange["url"]] = reply
        kept.append(exchange)
    return kept


def write(path, exchanges):
    """Write one exchange on each line. Projects and organizations get the ids by which the replay knows them."""
    text = "".join(json.dumps(exchange) + "\n" for exchange in exchanges)
    for number, owner in enumerate(dict.fromkeys(OWNER.findall(text)), start=1):
        text = text.replace(owner, f"00000000-0000-4000-8000-{number:012}")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def write_recordings(repositories, folder):
    sources = yaml.safe_load(SOURCES.read_text())
    for source in sources["scenarios"]:
        for name, path in source["cassettes"].items():
            exchanges = exchanges_of(repositories.read(source["repository"], source["commit"], path))
            if name != SERVER_TYPES:
                exchanges = [exchange for exchange in exchanges if "/products" not in exchange["url"]]
            write(folder / f"{name}.jsonl", without_repeated_reads(exchanges))
    errors = []
    for source in sources["errors"]:
        exchanges = exchanges_of(repositories.read(source["repository"], source["commit"], source["cassette"]))
        errors.append({"shape": source["shape"], **exchanges[source["index"]]})
    write(folder / "errors.jsonl", errors)
