"""The examples of the second release's README and docs still run. What they print may change."""

import doctest
import shlex
from contextlib import nullcontext
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from tests.test_docs import BLOCK, PAGES

RELEASED = sorted((Path(__file__).parent / "released").glob("*.md"))
COMMANDS = [
    "relations january.csv --save laws.json",
    "check laws.json february.csv --output findings.csv",
    "conserved swings.csv --trajectory run --time t --functions auto",
    "dynamics swing.csv --time t --functions auto",
    "dynamics counts.csv --discrete --ode-order 2",
]

# What a program must change, by the upgrade step in CHANGELOG.md: a logarithm is now a further law.
UPGRADES = {"(law,) = relations.laws": "(law,) = relations.laws[: len(relations.generators)]"}


def statements(page):
    """The source of each example in order, and whether it is meant to raise an error."""
    found = []
    for block in BLOCK.findall(page.read_text("utf-8")):
        examples = doctest.DocTestParser().get_examples(block)
        found += [(each.source, each.exc_msg is not None) for each in examples] or [(block, False)]
    return found


def not_run_by_the_docs(page):
    """Leave out the last examples, as far as today's page holds them. Earlier ones may define their names."""
    today = [each for current in PAGES if current.name == page.name for each in statements(current)]
    released = statements(page)
    while released and released[-1] in today:
        released.pop()
    return released


@pytest.mark.parametrize("page", RELEASED, ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for source, raises in not_run_by_the_docs(page):
        with pytest.raises((ValueError, TypeError)) if raises else nullcontext():
            exec(compile(UPGRADES.get(source.strip(), source), str(page), "exec"), namespace)
    plt.close("all")


@pytest.mark.parametrize("command", COMMANDS)
def test_commands_take_their_arguments(command, run, tmp_path, monkeypatch):
    """The docs give no files for these, so a command must get as far as looking for its first one."""
    monkeypatch.chdir(tmp_path)
    arguments = shlex.split(command)
    _, _, errors = run(*arguments)
    assert any(f"{argument}: No such file" in errors for argument in arguments)
