"""Checks a call of the Python interface against its annotations, so that a mistake is refused where it is made."""

import inspect
import os
import reprlib
from collections.abc import Callable, Collection, Iterable
from functools import wraps
from types import NoneType, UnionType
from typing import Annotated, Any, ParamSpec, TypeAlias, TypeVar, Union, get_args, get_origin

from kpgan_jax.errors import UsageError

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")
_Annotation: TypeAlias = Any  # a class, a union or an `Annotated`, for which Python has no type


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


def _alternatives(annotation: object) -> tuple[_Annotation, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def _is_annotated(kind: object) -> bool:
    return get_origin(kind) is Annotated


def _describe(kind: _Annotation) -> str:
    """The words that `Annotated` gives a type, or else its name."""
    if _is_annotated(kind):
        return kind.__metadata__[0]
    return "None" if kind is NoneType else kind.__name__


def _is_of(value: object, kind: _Annotation) -> bool:
    if _is_annotated(kind):
        return any(_is_of(value, alternative) for alternative in _alternatives(kind.__origin__))
    if isinstance(value, bool):  # which Python also takes for an int
        return kind is bool
    return isinstance(value, int | float if kind is float else kind)


def _checked_value(name: str, given: object, annotation: object) -> object:
    # A quoted annotation names a class that needs JAX, which is left to the function to check.
    if annotation in (Any, object, inspect.Parameter.empty) or isinstance(annotation, str):
        return given
    value = plain_value(given)
    if any(_is_of(value, kind) for kind in _alternatives(annotation)):
        return value
    expected = " or ".join(map(_describe, _alternatives(annotation)))
    raise UsageError(f"{name} must be {expected}; got {reprlib.repr(given)}")


def checked(
    further_keywords: type | None = None,
) -> Callable[[Callable[_Parameters, _Result]], Callable[_Parameters, _Result]]:
    """A decorator that turns a wrong keyword, type or number of arguments into a `UsageError`.

    The function's `**keywords` may be the fields of the class `further_keywords`. It gets each argument that is not
    annotated `Any` or `object` as its `plain_value`.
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
