import logging
import time

from gpg import progress


def test_a_log_gets_whole_lines_for_long_work_and_none_for_short(monkeypatch, caplog, capsys):
    monkeypatch.setattr(logging.getLogger("gpg"), "propagate", True)
    caplog.set_level("INFO")
    assert list(progress.progress_bar("Short", "step", iterable=range(3))) == [0, 1, 2]
    assert not caplog.messages

    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0.001)
    with progress.progress_bar("Long", "step", total=2) as bar:
        time.sleep(0.01)
        bar.update()
    (line,) = caplog.messages
    assert line.startswith("Long:  50% 1/2") and "\r" not in capsys.readouterr().err
