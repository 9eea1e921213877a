"""Checks a call of the Python interface against its annotations, so that a mistake is refused where it is made."""

import inspect
import os
import reprlib
from collections.abc import Callable, Collection, Iterable, Mapping, Set
from functools import wraps
from types import NoneType, UnionType
from typing import Annotated, Any, ParamSpec, TypeVar, Union, get_args, get_origin

from kpgan_jax.errors import UsageError

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def plain_value(value: object) -> object:
    """A path object as a string, and a NumPy scalar as Python's own. Anything else is returned as it is."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if getattr(value, "shape", None) == () and hasattr(value, "item"):
        return value.item()
    return value


def require_keywords(function: str, given: Iterable[str], known: Collection[str]) -> None:
    """Refuses a keyword that `function` does not take, and suggests the nearest one that it does."""
    for keyword in given:
        if keyword not in known:
            from difflib import get_close_matches

            nearest = get_close_matches(keyword.lower(), known, n=1, cutoff=0.5)
            advice = f"; did you mean {nearest[0]}?" if nearest else ""
            raise UsageError(f"{function} has no keyword {keyword}{advice}")


def _alternatives(annotation: object) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def _describe(kind: Any) -> str:
    """The words that `Annotated` gives a type, or else its name."""
    if get_origin(kind) is Annotated:
        return kind.__metadata__[0]
    if get_origin(kind) is Iterable:
        return "a list of them"
    return "None" if kind is NoneType else kind.__name__


def _is_of(value: object, kind: Any) -> bool:
    if get_origin(kind) is Annotated:
        return any(_is_of(value, alternative) for alternative in _alternatives(kind.__origin__))
    if get_origin(kind) is Iterable:
        return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | Set)
    if isinstance(value, bool):  # which Python also takes for an int
        return kind is bool
    return isinstance(value, int | float if kind is float else kind)


def _checked_value(name: str, given: object, annotation: object) -> object:
    # A quoted annotation names a class that needs JAX, which is left to the function to check.
    if annotation is Any or annotation is inspect.Parameter.empty or isinstance(annotation, str):
        return given
    value = plain_value(given)
    for kind in _alternatives(annotation):
        if not _is_of(value, kind):
            continue
        if get_origin(kind) is Iterable and isinstance(value, Iterable):
            (item_kind,) = get_args(kind)
            return [_checked_value(f"each item of {name}", item, item_kind) for item in value]
        return value
    expected = " or ".join(map(_describe, _alternatives(annotation)))
    raise UsageError(f"{name} must be {expected}; got {reprlib.repr(given)}")


def checked(
    further_keywords: type | None = None,
) -> Callable[[Callable[_Parameters, _Result]], Callable[_Parameters, _Result]]:
    """A decorator that turns a wrong keyword, type or number of arguments into a `UsageError`.

    The function's `**keywords` may be the fields of the class `further_keywords`. It gets each argument that is not
    annotated `Any` as its `plain_value`, and an `Iterable` as a list.
    """
    further = inspect.get_annotations(further_keywords) if further_keywords else {}

    def decorate(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
        signature = inspect.signature(function)
        named = [parameter for parameter in signature.parameters.values() if parameter.kind != parameter.VAR_KEYWORD]
        annotations = {parameter.name: parameter.annotation for parameter in named} | further

        @wraps(function)
        def call(*values: _Parameters.args, **keywords: _Parameters.kwargs) -> _Result:
            require_keywords(function.__name__, keywords, annotations)
            try:
                signature.bind(*values, **keywords)
            except TypeError as error:
                raise UsageError(f"{function.__name__}: {error}") from None
            given = dict(zip(annotations, values, strict=False)) | keywords
            arguments = {name: _checked_value(name, value, annotations[name]) for name, value in given.items()}
            return function(**arguments)  # type: ignore[call-arg, arg-type]

        return call

    return decorate
