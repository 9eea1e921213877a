"""Names for the arrays and trees that pass between modules. It imports no JAX."""

from typing import Any

AnyArray = Any  # of NumPy on the host, or of JAX on the devices: a batch is first the one and then the other
PyTree = Any  # any nest of containers with arrays as its leaves
Params = dict[str, Any]  # a Flax module's variables: nested dictionaries of arrays
Json = Any  # whatever `json.loads` can give
Metrics = dict[str, Any]  # scalars by name, on the host or on the devices
