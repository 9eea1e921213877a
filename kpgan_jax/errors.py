"""The one exception that users are meant to see."""

from collections.abc import Collection


class KpganError(Exception):
    """A fault in input, settings or a run. Its message is complete without a traceback."""


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise KpganError(f"{name} must be one of {', '.join(choices)}; got {value!r}")


def require_at_least(name: str, value: float | None, minimum: float) -> None:
    if value is not None and not value >= minimum:
        raise KpganError(f"{name} must be at least {minimum}; got {value}")


def first_line(error: BaseException) -> str:
    """Of another library's error, whose message can run to pages."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
