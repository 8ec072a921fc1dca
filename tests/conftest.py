import pytest


@pytest.fixture(autouse=True)
def neutral_environment(monkeypatch, tmp_path):
    """No test depends on the user's terminal, or touches the user's state folder."""
    for name in ("NO_COLOR", "TEXTUAL_THEME", "COLORFGBG"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
