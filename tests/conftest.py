import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which are not part of the project."""
    folder = os.environ.get("AUDITKIT_TEST_DATA")
    if not folder:
        pytest.skip("AUDITKIT_TEST_DATA does not name the folder of public data sets")
    return Path(folder)


@pytest.fixture
def cli(monkeypatch, capsys):
    """The command line in this process. It returns the exit code, standard output and standard error."""
    from auditkit.cli import main

    def call(*arguments):
        monkeypatch.setattr("sys.argv", ["auditkit", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return call


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The folder of one run of the demo, which tests must not change."""
    from tests.helpers import command

    folder = tmp_path_factory.mktemp("empty")
    done = command("demo", "--out", "x", cwd=folder)
    assert (done.returncode, done.stderr) == (0, "")
    return folder / "x"
