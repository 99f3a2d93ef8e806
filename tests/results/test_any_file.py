"""Whatever a file holds, `load` gives a result that prints safely, or an error that names the file."""

import json
import os
import stat
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polyideal import load
from polyideal._results import files

SAVED = sorted((Path(__file__).parents[1] / "saved").glob("v*/*.json"))
ESCAPE = "\x1b[2J\x9b\x07"
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=3)
    | st.sampled_from([0, 1, 2, 10**400]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=4,
)
each_saved_file = pytest.mark.parametrize("saved", SAVED, ids=lambda path: f"{path.parent.name}-{path.stem}")


def fields(node):
    """Each container with each of its keys, and with the first and last place of a list."""
    keys = node if isinstance(node, dict) else {0, len(node) - 1} if node and isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from fields(node[key])


@each_saved_file
@settings(max_examples=25)
@given(place=st.integers(0, 10**4), value=VALUES)
def test_any_value_in_any_field(tmp_path_factory, saved, place, value):
    path, document = tmp_path_factory.getbasetemp() / "any.json", json.loads(saved.read_bytes())
    places = list(fields(document))
    node, key = places[place % len(places)]
    node[key] = value
    path.write_text(json.dumps(document))
    try:
        result = load(path)
    except ValueError as error:
        assert "any.json" in str(error)
    else:
        assert result.to_text() and result.to_latex()


@given(st.binary())
def test_any_bytes(tmp_path_factory, content):
    (path := tmp_path_factory.getbasetemp() / "any.json").write_bytes(content)
    with pytest.raises(ValueError, match="any.json"):
        load(path)


@each_saved_file
def test_escape_codes_do_not_reach_the_terminal(run, tmp_path, saved):
    document, path = json.loads(saved.read_bytes()), tmp_path / "a.json"
    for node, key in list(fields(document)):
        if isinstance(old := node[key], str) or (old == [] and key in ("notes", "doubts")):
            node[key] = [ESCAPE] if old == [] else old + ESCAPE
            path.write_text(json.dumps(document))
            for form in ("text", "latex"):
                _, out, err = run("show", path, "--format", form)
                assert out or err
                assert not set(out + err) & set("\x1b\x9b\x07"), key
            node[key] = old


def test_limits_of_nesting_and_size(tmp_path, monkeypatch):
    path = tmp_path / "a.json"
    for depth, cause in [(files.MAX_NESTING, "100 levels deep"), (100_000, "damaged")]:
        path.write_text('{"format": "polyideal", "version": 1, "kind": ' + "[" * depth + "]" * depth + "}")
        with pytest.raises(ValueError, match=cause):
            load(path)
    monkeypatch.setattr(files, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="limit of 100 bytes"):
        load(SAVED[0])


@pytest.mark.skipif(sys.platform == "win32", reason="makes a named pipe")
def test_a_named_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        load(SAVED[0]).save(pipe)
        assert json.loads(reader.read())["version"] == files.VERSION
    assert stat.S_ISFIFO(pipe.stat().st_mode)
