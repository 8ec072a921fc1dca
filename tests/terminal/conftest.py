import pytest
from terminals import Terminal, explorer_command


@pytest.fixture
def terminal(tmp_path):
    """Starts a command on a terminal of its own, in an empty folder."""
    started = []

    def start(*command, **options):
        started.append(Terminal(*command, cwd=tmp_path, **options))
        return started[-1]

    yield start
    for each in started:
        each.close()


@pytest.fixture
def explorer(terminal):
    """Starts `rlx` and waits until it shows step `t`."""

    def start(*words, t=0, **options):
        opened = terminal(*explorer_command(*words), **options)
        opened.reaches(t)
        return opened

    return start
