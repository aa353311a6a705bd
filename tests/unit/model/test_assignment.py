"""The record of what a floating IP follows."""

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.model import marks
from ansible_collections.slipway.cloud.plugins.module_utils.model.assignment import (
    Assignment,
    other_words,
    read_assignment,
)

OWN = marks.Mark("shop", marks.Part.FLOATING_IP, name="mail").with_attributes(file="yes")


@pytest.mark.parametrize(
    ("assignment", "words"),
    [
        (Assignment("shop", "web"), ["slipway:v1:shop:facts:follows:web"]),
        (Assignment("shop.eu", "web", 2), ["slipway:v1:shop_2eeu:facts:follows:web:member:2"]),
        (Assignment("shop", "web", is_listed=True), ["slipway:v1:shop:facts:follows:web:listed:yes"]),
    ],
)
def test_the_stored_form_never_changes_and_is_no_mark(assignment, words):
    assert (assignment.words, read_assignment(["theirs", *words]), marks.read(words)) == (words, assignment, None)


def test_it_leaves_the_mark_beside_it_as_it_is():
    words = [*OWN.tokens, *Assignment("shop", "web").words]
    assert (other_words(words), marks.read(words)) == (OWN.tokens, OWN)


def test_long_names_are_divided_into_several_words():
    assignment = Assignment("c" * 63, "g" * 30, 12)
    assert (len(assignment.words), read_assignment(assignment.words)) == (2, assignment)


def test_the_records_of_two_clusters_count_as_none():
    assert read_assignment([*Assignment("shop", "web").words, *Assignment("blog", "web").words]) is None
