"""Finds what a MODEL argument names: the bundled model, a workdir, an exported folder or one on the Hub."""

from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from kpgan_jax.errors import KpganError
from kpgan_jax.runtime import devices
from kpgan_jax.runtime.files import at_home
from kpgan_jax.runtime.hub import fetch_model, is_hub_id
from kpgan_jax.storage.exports import RECORD, Export

if TYPE_CHECKING:
    from kpgan_jax.storage.checkpoints import IterationCheckpoint
    from kpgan_jax.storage.workdir import Workdir

StoredModel: TypeAlias = "Export | Workdir"
StoredIteration: TypeAlias = "Export | IterationCheckpoint"

BUNDLED_NAME = "bundled"
BUNDLED = Path(__file__).parents[1] / BUNDLED_NAME
_EXPORTED_FILES = ["*.json", "*.json.xz", "*.npz", "*.safetensors", "*vocab.txt"]


def open_model(name: str | Path | None) -> StoredModel:
    """Reads no weights yet."""
    devices.require_unforked()
    if name in (None, BUNDLED_NAME):
        return Export(BUNDLED)
    folder = at_home(str(name))
    if isinstance(name, str) and is_hub_id(name):
        folder = fetch_model(name, _EXPORTED_FILES, "model")
    if not folder.is_dir():
        raise KpganError(f"model {name}: no such folder")
    if (folder / RECORD).exists():
        return Export(folder)
    from kpgan_jax.storage.workdir import Workdir  # Orbax is slow to import

    return Workdir(folder)
