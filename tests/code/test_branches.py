"""A decision is merged when the work that followed it is."""

import time

import pytest
from support.sandbox import Sandbox


def decide(box):
    box.remember("Use Redis for the cache", "--kind", "decision")


def is_labelled(box):
    [note] = box.notes()
    return note["unmerged"]


def switch(box, *arguments):
    box.git("checkout", "-q", *arguments)


def next_second():
    time.sleep(1.02 - time.time() % 1)


def merge(box, how):
    box.git("merge", how, "--no-edit", "feature")
    if how == "--squash":
        box.commit("The cache")


@pytest.fixture
def feature(box):
    box.commit("Start", start="A = 0\n")
    switch(box, "-b", "feature")
    return box


@pytest.mark.parametrize("how", ["rebase", "merge"])
def test_catching_up_is_not_being_merged(feature, how):
    decide(feature)
    switch(feature, "main")
    feature.commit("Elsewhere", other="B = 1\n")
    switch(feature, "feature")
    feature.git(how, "main")
    switch(feature, "main")
    assert is_labelled(feature)
    feature.git("branch", "-D", "feature")
    assert is_labelled(feature)


def test_a_decision_after_the_merge(feature):
    feature.commit("Work", cache="A = 1\n")
    switch(feature, "main")
    merge(feature, "--ff")
    switch(feature, "feature")
    next_second()
    decide(feature)
    switch(feature, "main")
    assert is_labelled(feature)


@pytest.mark.parametrize("how", ["--no-ff", "--ff", "--squash", None])
def test_a_worktree_that_is_removed(box, how):
    box.commit("Start", start="A = 0\n")
    tree = box.root.parent / "tree"
    box.git("worktree", "add", "-q", "-b", "feature", str(tree))
    there = Sandbox(box.home, tree)
    decide(there)
    there.commit("One", cache="A = 1\n")
    there.commit("Two", cache="A = 2\n")
    if how:
        merge(box, how)
    box.git("worktree", "remove", "--force", str(tree))
    box.git("branch", "-D", "feature")
    assert is_labelled(box) == (not how)


@pytest.mark.parametrize("reused", [False, True])
def test_a_squashed_branch_that_goes_on(feature, reused):
    feature.commit("Work", cache="A = 1\n")
    decide(feature)
    switch(feature, "main")
    merge(feature, "--squash")
    next_second()
    if reused:
        feature.git("branch", "-D", "feature")
    switch(feature, *["-b"] * reused, "feature")
    feature.commit("More", cache="A = 2\n")
    switch(feature, "main")
    assert not is_labelled(feature)


def test_a_dropped_branch_whose_name_is_reused(feature):
    feature.commit("Work", cache="A = 1\n")
    decide(feature)
    switch(feature, "main")
    feature.git("branch", "-D", "feature")
    next_second()
    switch(feature, "-b", "feature")
    feature.commit("Other work", other="B = 1\n")
    switch(feature, "main")
    merge(feature, "--no-ff")
    assert is_labelled(feature)


def test_a_renamed_branch(feature):
    decide(feature)
    feature.git("branch", "-m", "better")
    assert not is_labelled(feature)
    feature.commit("Work", cache="A = 1\n")
    switch(feature, "main")
    assert is_labelled(feature)
    feature.git("merge", "better")
    assert not is_labelled(feature)


def test_a_trunk_called_develop(box):
    box.git("branch", "-m", "develop")
    decide(box)
    switch(box, "-b", "feature")
    assert not is_labelled(box)
