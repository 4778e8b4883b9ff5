"""Waits for a job on the caller's thread, where callbacks run and signals are seen."""

import atexit
import logging
import os
import signal
import threading
from collections.abc import Callable
from typing import TypeAlias

from . import _core
from ._errors import Cancelled

Progress: TypeAlias = Callable[[str, float], object]

_POLL_SECONDS = 0.05
_LEVELS = {"message": logging.INFO, "warning": logging.WARNING}
_log = logging.getLogger("sixfold")
_log.addHandler(logging.NullHandler())


class _Calls:
    """Those under way. Python does not wait for daemon threads, whose jobs would outlive the library."""

    def __init__(self) -> None:
        self.closing = False
        self.forget()

    def forget(self) -> None:
        self.running: set[object] = set()
        self.changed = threading.Condition()

    def close(self) -> None:
        with self.changed:
            self.closing = True
            self.changed.wait_for(lambda: not self.running, timeout=10)


_calls = _Calls()
os.register_at_fork(after_in_child=_calls.forget)
atexit.register(_calls.close)


def wait_for(
    start: Callable[[], _core.Job], progress: Progress | None, stop: threading.Event | None
) -> _core.Answer:
    """The job has ended by the time that this returns or raises."""
    check = _stop_check(stop)
    if threading.current_thread() is threading.main_thread():
        return _follow(start, progress, check)
    with _calls.changed:
        _calls.running.add(check)
    try:
        return _follow(start, progress, check)
    finally:
        with _calls.changed:
            _calls.running.remove(check)
            _calls.changed.notify_all()


def _stop_check(stop: threading.Event | None) -> Callable[[], None]:
    on_main = threading.current_thread() is threading.main_thread()
    # A program with a handler of its own decides for itself what Ctrl-C stops.
    heeds_interrupts = not on_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if heeds_interrupts:
        _core.count_interrupts()
    interrupts = _core.interrupts_counted()

    def check() -> None:
        if stop is not None and stop.is_set():
            raise Cancelled("the stop event is set")
        if heeds_interrupts and _core.interrupts_counted() != interrupts:
            raise Cancelled("interrupted")
        if _calls.closing and not on_main:
            raise SystemExit

    return check


def _follow(
    start: Callable[[], _core.Job], progress: Progress | None, check: Callable[[], None]
) -> _core.Answer:
    check()
    job = start()
    try:
        while True:
            notices, finished = job.news(_POLL_SECONDS)
            for kind, text, done in notices:
                if kind != "progress":
                    _log.log(_LEVELS[kind], "%s", text.decode(errors="replace"))
                elif progress is not None:
                    progress(text.decode(errors="replace"), done)
            if finished:
                return job.answer()
            check()
    finally:
        job.stop()
