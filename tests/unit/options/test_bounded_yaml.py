"""The limits on YAML text and data, at their edges."""

import json

import pytest
import yaml

from ansible_collections.slipway.cloud.plugins.module_utils.options import bounded_yaml
from ansible_collections.slipway.cloud.plugins.module_utils.options.values import Invalid


def nested(levels, inside=""):
    return "[" * levels + inside + "]" * levels


@pytest.mark.parametrize(
    ("make", "limit", "words"),
    [
        pytest.param(nested, 32, "32 levels", id="nesting"),
        pytest.param(lambda n: f"[&a {nested(20)}, {nested(n - 21, '*a')}]", 32, "32 levels", id="nesting-by-alias"),
        pytest.param(
            lambda n: f"[&a {[1] * 999}, {'*a, ' * 98}{'1, ' * (n - 99_001)}]", 100_000, "100,000 keys", id="values"
        ),
        pytest.param(
            lambda n: f"[&a {'x' * 100_000}, {'*a, ' * 38}{'x' * (n - 3_900_000)}]",
            4_000_000,
            "4,000,000 characters",
            id="characters",
        ),
    ],
)
def test_text_and_data_are_accepted_at_a_limit_and_refused_just_past_it(make, limit, words):
    data = yaml.safe_load(make(limit))
    assert bounded_yaml.load(make(limit)) == data
    bounded_yaml.check_size(data)
    with pytest.raises(bounded_yaml.TooLarge, match=words):
        bounded_yaml.load(make(limit + 1))
    with pytest.raises(bounded_yaml.TooLarge, match=words):
        bounded_yaml.check_size(yaml.safe_load(make(limit + 1)))


def test_ordinary_aliases_and_merge_keys_work():
    text = "- &cp {name: cp, size: small, ports: [0443]}\n- {<<: *cp, name: workers}"
    assert json.loads(json.dumps(bounded_yaml.load(text))) == yaml.safe_load(text)


@pytest.mark.parametrize("text", ["a: !!bool hunter2", "a: !!timestamp hunter2", "a: *hunter2", "hunter2\0", "\ud800"])
def test_unreadable_text_is_explained_without_being_quoted(text):
    with pytest.raises(Invalid, match="neither YAML nor JSON") as caught:
        bounded_yaml.load(text)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        ("a:\n\tb: 1\n", "line 2, column 1. That line is indented with a tab, where YAML needs spaces"),
        ("a:\xa01\nb: 2\n", "line 2, column 2. Line 1 has a no-break space, which YAML does not read as a space"),
        ("a: '\xa0'\nb: 2\nc: 3\nd: e: f\n", "line 4, column 5"),
    ],
)
def test_a_syntax_error_names_a_character_that_looks_like_a_space(text, ending):
    with pytest.raises(Invalid) as raised:
        bounded_yaml.load(text)
    assert raised.value.cause.endswith(ending)
