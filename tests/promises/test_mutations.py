"""The mutations take minutes to run, but whether each still applies is quick to tell."""

from benchmarks.breaks import MUTATIONS
from benchmarks.mutations import stale


def test_each_mutation_matches_one_place_in_the_source_and_one_test():
    assert stale(MUTATIONS) == [], "Bring these up to date in benchmarks/breaks.py."
