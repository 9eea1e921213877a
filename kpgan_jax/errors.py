"""The exceptions that users are meant to see."""

from collections.abc import Collection


class KpganError(Exception):
    """A fault in input, settings or a run. Its message is complete without a traceback."""


class UsageError(KpganError):
    """A fault in the flags, arguments or settings themselves, which shows before any data is read."""


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuses a value that is none of the choices."""
    if value not in choices:
        raise UsageError(f"{name} must be one of {', '.join(choices)}; got {value!r}")


def require_at_least(name: str, value: float | None, minimum: float) -> None:
    """Refuses a value below the minimum. None stands for one that was not given."""
    if value is not None and not value >= minimum:
        raise UsageError(f"{name} must be at least {minimum}; got {value}")


def first_line(error: BaseException) -> str:
    """Of another library's error, whose message can run to pages."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
