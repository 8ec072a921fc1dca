"""Links that are slow, stalled or silent, and what is sent over them."""

import time

from terminals import DOWN


def test_keys_that_redraw_much_do_not_queue_frames(explorer):
    rlx = explorer(size=(120, 40))
    rlx.press("?", "↓ more")
    rlx.rate, rlx.greatest_backlog = 0, 0
    for _ in range(30):
        rlx.send(DOWN)
        time.sleep(0.03)
    rlx.send("qN")
    time.sleep(0.3)
    rlx.rate = None
    rlx.shows("t = 10 ", "λ gap")
    assert rlx.greatest_backlog <= 2 * rlx.largest_frame


def test_dropped_frames_leave_nothing_stale(explorer):
    slow, fast = explorer(size=(120, 40)), explorer(size=(120, 40))
    slow.rate = 0
    for key in "nN]zz\x1bp\x1b2n?q1N":
        for each in (slow, fast):
            each.send(key)
        time.sleep(0.08)
    for each in (slow, fast):
        each.resize(100, 30)
    time.sleep(0.2)
    slow.rate = None
    fast.reaches(122)
    slow.until(lambda: slow.text == fast.text)


def test_play_goes_on_unseen_while_the_link_is_down(explorer):
    rlx = explorer()
    rlx.press(" ", "playing")
    rlx.rate, rlx.greatest_backlog = 0, 0
    time.sleep(1)
    assert rlx.backlog.count(b"\x1b[6n") <= 2
    before, rlx.rate = rlx.t, None
    rlx.until(lambda: rlx.t > before + 30)


def test_play_goes_on_over_a_link_that_is_slow_from_the_start(explorer):
    rlx = explorer(size=(120, 40))
    rlx.rate = 8000
    rlx.send(" ")
    rlx.until(lambda: rlx.t > 10)


def test_a_terminal_that_answers_no_question_is_asked_once(explorer):
    rlx = explorer(answers=False)
    rlx.send(" ")
    rlx.until(lambda: rlx.t > 10)
    rlx.send("q")
    assert rlx.status() == 0
    assert rlx.output.count(b"\x1b[6n") == 1
    rlx.check_restored()


def test_play_shows_behind_a_dialog(explorer):
    rlx = explorer()
    rlx.press(" g", "Go to t")
    rlx.until(lambda: rlx.t > 30)
    rlx.press("123", "› 123")


def test_nothing_is_sent_while_paused(explorer):
    rlx = explorer()
    rlx.press("N", "t = 10 ")

    def silent():
        before = len(rlx.output)
        time.sleep(1.2)
        return len(rlx.output) == before

    rlx.until(silent, seconds=20)
