"""Ends a binary on SIGTERM or Ctrl-C by unwinding, so that drafts are removed and locks released."""

import os
import signal
import sys
import threading

_SECONDS_TO_RESEND = 0.05


class Terminated(SystemExit):
    """Is to SIGTERM what `KeyboardInterrupt` is to Ctrl-C."""


_SIGNALS = {Terminated: signal.SIGTERM, KeyboardInterrupt: signal.SIGINT}


def _terminate(number: int, frame: object) -> None:
    raise Terminated(128 + number)


def _resend_if_swallowed(swallowed: "sys.UnraisableHookArgs") -> None:
    """A handler may run inside a finaliser or a callback of the garbage collector, where Python drops exceptions."""
    if swallowed.exc_type not in _SIGNALS:
        sys.__unraisablehook__(swallowed)
        return
    # From another thread and a moment later, or it would be handled in this hook and dropped again.
    timer = threading.Timer(_SECONDS_TO_RESEND, os.kill, (os.getpid(), _SIGNALS[swallowed.exc_type]))
    timer.daemon = True
    timer.start()


def unwind_on_signals() -> None:
    """For a process whose whole job is ours."""
    signal.signal(signal.SIGTERM, _terminate)
    sys.unraisablehook = _resend_if_swallowed
