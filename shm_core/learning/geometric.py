"""torch-geometric's layers, without the two seconds that it spends on importing torch's compiler."""

import importlib
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import torch  # noqa: F401 (before the stand-in for one of its modules)


@contextmanager
def _put_off(name: str) -> Iterator[None]:
    """Within this, importing the module does nothing until something of it is used."""
    stand_in = ModuleType(name)

    def withdraw() -> None:
        if sys.modules.get(name) is stand_in:
            del sys.modules[name]

    def member(attribute: str) -> Any:
        if attribute.startswith("__") and attribute != "__path__":
            raise AttributeError(attribute)
        withdraw()
        return getattr(importlib.import_module(name), attribute)

    vars(stand_in)["__getattr__"] = member
    sys.modules.setdefault(name, stand_in)
    try:
        yield
    finally:
        withdraw()


with _put_off("torch._dynamo"), warnings.catch_warnings():
    warnings.filterwarnings("ignore", "`torch.jit.script` is deprecated")  # its own use, which a user cannot mend
    from torch_geometric import nn
    from torch_geometric.data import Batch, Data
    from torch_geometric.nn import GATConv
    from torch_geometric.utils import softmax

__all__ = ["Batch", "Data", "GATConv", "MessagePassing", "softmax"]


class MessagePassing(nn.MessagePassing):
    def _set_jittable_templates(self, raise_on_error: bool = False) -> None:
        """They serve TorchScript, and would leave generated code in the temporary folder at every run."""
