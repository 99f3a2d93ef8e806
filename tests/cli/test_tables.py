"""The options and remarks that all commands share."""

import os
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from polyideal._cli import commands
from polyideal._cli.main import main
from polyideal._data.files.reading import read_file


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "table.csv"
    rows = "".join(f"{a};{2 * a};{'?' if a == 3 else a % 4}\n" for a in range(1, 9))
    path.write_bytes(f'масса;"b, m";c\n{rows}'.encode("cp1251"))
    return path


def test_columns_are_picked_and_excluded(run, table):
    for option in (("--exclude", "C"), ("--columns", "масса,b, m")):
        status, out, err = run("fit", table, "--psi", 0, "--encoding", "cp1251", *option)
        assert (status, err) == (0, "") and "масса - 0.5*`b, m` ≈ 0" in out


def test_escape_codes_in_a_table_do_not_reach_the_terminal(run, table):
    table.write_text("a\x1b[2J,a\x1b[2J\n1,2\n")
    for options in ((), ("--columns", "b")):
        _, out, err = run("fit", table, "--psi", 0, *options)
        assert "[2J" in err and "\x1b" not in out + err


def test_on_a_windows_console(table):
    script = "import sys; sys.modules['resource'] = None; from polyideal._cli.main import main; exit(main())"
    done = subprocess.run(
        [sys.executable, "-c", script, "fit", table, "--psi", "0", "--encoding", "cp1251", "--drop-bad-rows"],
        capture_output=True,
        env={**os.environ, "PYTHONIOENCODING": "cp1252"},
    )
    assert done.returncode == 0 and "масса - 0.5*`b, m` ≈ 0" in done.stdout.decode("utf-8")


@pytest.mark.parametrize(
    "command", [found.name.replace("_", "-") for found in pkgutil.iter_modules(commands.__path__)]
)
def test_the_manual_has_every_command_and_option(command, capsys):
    manual = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text("utf-8")
    with pytest.raises(SystemExit):
        main([command, "--help"])
    options = set(re.findall(r"(?<=\s)--[a-z-]+[a-z]", capsys.readouterr().out))
    assert f"`{command} " in manual and options <= set(re.findall(r"--[a-z-]+", manual))


def invoices(tmp_path, customers, wrong=None):
    cents = np.random.default_rng(0).integers(1000, 90000, (40, 2))
    table = pd.DataFrame({"customer": customers, "net": cents[:, 0] / 100, "tax": cents[:, 1] / 100})
    table["gross"] = (table.net + table.tax).round(2) + 50 * (table.index == wrong)
    table.to_csv(tmp_path / "invoices.csv", index=False)
    return tmp_path / "invoices.csv"


@pytest.mark.parametrize(
    "customers",
    [
        ["Acme", "#1 Auto Parts"] * 20,
        ["Acme", "# 1, Main Street", "% Arabica", "//slash"] * 10,
        [f"#{n + 1000}" for n in range(40)],
        ["a note\n# with a mark", "Acme", "Bolt", 'a "b"\n\n# c'] * 10,
        ["#1\nAuto", "Acme"] * 20,
    ],
)
def test_no_row_of_the_tables_shape_is_a_comment(run, tmp_path, customers):
    laws = tmp_path / "laws.json"
    status, out, err = run("relations", invoices(tmp_path, customers), "--save", laws)
    assert (status, err) == (0, "") and "among 40 rows" in out and "gross = net + tax" in out
    status, out, _ = run("check", laws, invoices(tmp_path, customers, wrong=21))
    assert status == 1 and "1 of 40 rows" in out


def test_currency_and_percent_signs(run, table):
    rows = ['"$4,989.31",61.5%,5 €', '"($1,404.10)",-2 %,-€3', '"$1,200",0,4€', "-$7,100%,1"]
    table.write_text("\n".join(["a,b,c", *rows]), "utf-8")
    assert read_file(table).frame.to_dict("list") == {
        "a": [4989.31, -1404.1, 1200, -7],
        "b": [61.5, -2, 0, 100],
        "c": [5, -3, 4, 1],
    }
    for usual, odd in (("0.05", "5%"), ("$5", "€5"), ("5%", "0.05")):
        table.write_text(f"a,b\n{usual},1\n{odd},2\n{usual},3\n", "utf-8")
        status, _, err = run("fit", table, "--psi", 0)
        assert status == 2 and f"Row 3, column 'a': '{odd}' has another decimal sign or unit" in err


@pytest.mark.parametrize(("name", "encoding"), [("温度、気圧", "shift_jis"), ("Flüssigkeit", "cp850")])
def test_a_header_that_cannot_be_decoded_names_the_option(run, table, name, encoding):
    table.write_bytes(f"{name},y\n1,2\n2,4\n".encode(encoding))
    assert "--encoding" in run("fit", table, "--psi", 0)[2]
    assert name in run("fit", table, "--psi", 0, "--encoding", encoding)[1]
