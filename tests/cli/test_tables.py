"""The options and remarks that all commands share."""

import os
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

from polyideal._cli import commands
from polyideal._cli.main import main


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
