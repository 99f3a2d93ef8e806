import copy
import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest

from polyideal import exact_ideal, load, vanishing_ideal

SAVED = Path(__file__).parent.parent / "saved" / "v1"
SIX = [(10, 0), (-10, 0), (0, 10), (0, -10), (7, 7), (-7, -7)]
X = np.random.default_rng(0).normal(size=(50, 3)) * [1e-9, 1, 1e9]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"oracle": "svd", "scale": "minmax", "variable_order": [2, 0, 1]},
        {"order": "grevlex", "max_degree": 1},
    ],
)
def test_a_round_trip_keeps_every_bit(tmp_path, options):
    ideal = vanishing_ideal(X, 0.05, names=["größe", '"', "<b>"], **options)
    ideal.save(tmp_path / "a.json")
    for again in (load(tmp_path / "a.json"), pickle.loads(pickle.dumps(ideal))):
        assert again.evaluate(X).tobytes() == ideal.evaluate(X).tobytes()
        assert again.rmse.tobytes() == ideal.rmse.tobytes()
        assert (again.generators, again.order_ideal, str(again)) == (
            ideal.generators,
            ideal.order_ideal,
            str(ideal),
        )
        assert again.verify(X) == ideal.verify(X)
        again.save(tmp_path / "b.json")
        assert (tmp_path / "b.json").read_bytes() == (tmp_path / "a.json").read_bytes()


def test_exact_numbers_of_any_length(tmp_path):
    ideal = exact_ideal([(7**6000,), ("1/3",)])
    ideal.save(tmp_path / "a.json")
    assert load(tmp_path / "a.json").to_text() == ideal.to_text()


@pytest.mark.parametrize(
    ("name", "first"),
    [("ideal", "x^2 + 0.04082*x*y + y^2 - 100 ≈ 0"), ("exact_ideal", "x^2 + 2/49*x*y + y^2 - 100 = 0")],
)
def test_version_1_opens(name, first):
    ideal = load(SAVED / f"{name}.json")
    assert ideal.to_text().splitlines()[1].strip() == first
    assert len(ideal.order_ideal) == 6 and ideal.verify(SIX).ok


def test_version_3_opens():
    modular, ended = (load(SAVED.with_name("v3") / f"{n}.json") for n in ("exact_ideal_modulo", "ideal_ball"))
    assert modular == exact_ideal(SIX, names=["x", "y"], modulus=11) and modular.verify(SIX).ok
    assert ended.stop_reason == "ball" and ended.verify(SIX).ok


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "a.json"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space left.*a.json"):
        vanishing_ideal(SIX, 0).save(path)
    assert path.read_text() == "old" and os.listdir(tmp_path) == ["a.json"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[1]", "not a result"),
        (lambda text: text.replace('"version": 1', '"version": 99'), "newer format version 99"),
        (lambda text: text.replace('"ideal"', '"torus"'), "unknown kind"),
        (lambda text: text.replace('"psi"', '"phi"'), "'psi' is missing"),
    ],
)
def test_damaged_and_newer_files(tmp_path, change, cause):
    (tmp_path / "a.json").write_text(change((SAVED / "ideal.json").read_text()))
    with pytest.raises(ValueError, match=cause):
        load(tmp_path / "a.json")


def places(node, path=()):
    children = (
        node.items() if isinstance(node, dict) else enumerate(node[:1]) if isinstance(node, list) else ()
    )
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


@pytest.mark.parametrize("saved", sorted(SAVED.glob("*.json")), ids=lambda path: path.stem)
def test_any_damaged_field_is_refused_or_harmless(tmp_path, saved):
    whole, refused = json.loads(saved.read_text("utf-8")), 0
    for *route, last in places(whole):
        for junk in (None, "text", -1, 10**9, float("nan"), [], [[]], {}):
            node = document = copy.deepcopy(whole)
            for key in route:
                node = node[key]
            node[last] = junk
            (tmp_path / "a.json").write_text(json.dumps(document))
            try:
                result = load(tmp_path / "a.json")
            except ValueError as error:
                assert "a.json" in str(error)
                refused += 1
            else:
                assert result.to_text() and result.to_latex(), (route, last, junk)
    assert refused > 100
