"""Every setting of a run: in sections for the components, and in one flat view for flags and files."""

from kpgan_jax.config.flat import Config

__all__ = ["Config"]
