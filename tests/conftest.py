import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("MPLBACKEND", "Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which the repository does not ship."""
    folder = os.environ.get("POLYIDEAL_DATA")
    if not folder:
        pytest.skip("POLYIDEAL_DATA does not name the folder of public data sets")
    return Path(folder)


@pytest.fixture
def run(capsys):
    """Run the command line, and return its exit status, stdout and stderr."""
    from polyideal._cli.main import main

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return (status, *capsys.readouterr())

    return run
