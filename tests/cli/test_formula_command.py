import pytest

from polyideal import load


@pytest.fixture
def table(tmp_path):
    rows = [f"{side},tile,{side**2 / 2}" for side in range(2, 30, 2)]
    (path := tmp_path / "areas.csv").write_text("\n".join(["side,kind,area", *rows, ",tile,3"]))
    return path


def test_prints_and_saves(run, table, tmp_path):
    options = ("--rationalize", "--alternatives", "--functions", "none", "--save", tmp_path / "area.json")
    status, out, _ = run("formula", table, "--target", "area", *options)
    assert status == 0
    assert "  area = side^2/2\n" in out and "alternative" in out
    assert out.startswith(load(tmp_path / "area.json").to_text())


@pytest.mark.parametrize(
    ("options", "message"),
    [(("--target", "side,area"), "one column"), (("--target", "3", "--functions", "sin,erf"), "'erf'")],
)
def test_a_bad_option_is_named(run, table, options, message):
    status, _, err = run("formula", table, *options)
    assert status == 2 and message in err


@pytest.mark.parametrize("noise", ["0.1", "error"])
def test_takes_groups_and_noise(run, tmp_path, noise):
    rows = [f"{k},{x},0.1,{k * x + 0.1 * (-1) ** (x // 2)}" for k in (2, 5) for x in range(1, 13)]
    (path := tmp_path / "runs.csv").write_text("\n".join(["k,x,error,y", *rows]))
    status, out, _ = run("formula", path, "--target", "y", "--by", "k", "--noise", noise, "--max-steps", "1")
    assert status == 0 and "y ≈ c1*x" in out and "5: c1 = 5.0000 ± 0.0039" in out and "on 22 degrees" in out
