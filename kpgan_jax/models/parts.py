"""Layers of the user's own, which the generator applies to its encoder's states."""

import re
from collections.abc import Callable
from typing import TypeVar

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from kpgan_jax.errors import KpganError, UsageError

Parts = tuple[tuple[str, type[nn.Module]], ...]  # each with its name, in the order in which they apply
_Part = TypeVar("_Part", bound=type[nn.Module])

_REGISTERED: dict[str, type[nn.Module]] = {}


def register_part(name: str) -> Callable[[_Part], _Part]:
    """A decorator for a Flax module, which the setting `encoder_parts` can then name.

    The module is made with no arguments and called as `part(states, mask, train)`. The states are
    [rows, tokens, features] and zero where the mask, [rows, tokens], is false. It returns states of the same shape.
    """
    if not isinstance(name, str) or not re.fullmatch(r"\w+", name):
        raise UsageError(f"register_part takes a name of letters, digits and underscores; got {name!r}")

    def register(part: _Part) -> _Part:
        if not (isinstance(part, type) and issubclass(part, nn.Module)):
            raise UsageError(f"the part {name} must be a subclass of flax.linen.Module; got {part!r}")
        _REGISTERED[name] = part
        return part

    return register


def registered_parts(names: str | None) -> Parts:
    """The parts that `encoder_parts` names. A stored model holds only the names, so opening one runs no code."""
    listed = [name.strip() for name in names.split(",")] if names else []
    for name in listed:
        if listed.count(name) > 1:
            raise UsageError(f"encoder_parts names {name!r} twice; for two such layers, register it under two names")
        if name not in _REGISTERED:
            raise KpganError(
                f"encoder_parts names {name!r}, which is not registered; first import the Python file that calls "
                f"kpgan_jax.register_part({name!r})"
            )
    return tuple((name, _REGISTERED[name]) for name in listed)


def apply_part(
    part: nn.Module, states: Float[Array, "rows width hidden"], mask: Bool[Array, "rows width"], train: bool
) -> Float[Array, "rows width hidden"]:
    """Padding is zeroed first, so that a part that looks at neighbouring tokens does not depend on a batch's width."""
    changed = part(jnp.where(mask[..., None], states, 0), mask, train)
    shape = getattr(changed, "shape", type(changed).__name__)
    if shape != states.shape:
        raise KpganError(f"{type(part).__name__} must return states of the shape {states.shape}; got {shape}")
    return changed
