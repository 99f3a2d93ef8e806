"""Every name, argument, default and flag of the first release is still there.

In released_interface.json, a star marks an argument that can only be given by keyword.
"""

import inspect
import json
from pathlib import Path

import pytest

import polyideal
from polyideal._cli.main import main

RELEASED = json.loads((Path(__file__).parent / "released_interface.json").read_text("utf-8"))


def described(parameter):
    default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
    return "*" * (parameter.kind == parameter.KEYWORD_ONLY) + parameter.name + default


@pytest.mark.parametrize(("name", "arguments"), RELEASED["names"].items())
def test_names_and_arguments(name, arguments):
    first, _, member = name.partition(".")
    found = getattr(polyideal, first)
    if member and arguments is None:
        assert hasattr(found, member) or any(
            member in inspect.get_annotations(base) for base in found.__mro__
        )
    elif arguments is not None:
        parameters = inspect.signature(getattr(found, member) if member else found).parameters.values()
        now = [
            described(each) for each in parameters if each.name != "self" and each.kind != each.VAR_KEYWORD
        ]
        positional = [argument for argument in arguments if not argument.startswith("*")]
        # An argument that was required may have gained a default.
        now = [name if (name := each.partition("=")[0]) in arguments else each for each in now]
        assert now[: len(positional)] == positional
        assert set(arguments) <= set(now)
        assert all("=" in argument for argument in set(now) - set(arguments))


@pytest.mark.parametrize(("command", "flags"), RELEASED["commands"].items())
def test_flags(command, flags, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert set(flags) <= set(capsys.readouterr().out.replace("[", " ").replace("]", " ").split())
