"""Passes the targets of `jax.ffi.register_ffi_target` on to hloom."""

import ctypes
import os
from collections.abc import Callable, Mapping
from typing import Any

from jaxlib import _jax, xla_client

from . import NAME, _library

STAGES = ("instantiate", "prepare", "initialize", "execute")

_Complain = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t)
_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def install() -> None:
    """Take the targets for `hloom` and, beside XLA, those for `cpu`, also if they came earlier."""
    own_platform = os.environ.get("HLOOM_DEVICE", "cpu").partition(":")[0]
    for_xla: Callable[..., None] = _jax.register_custom_call_target

    def for_hloom(name: str, handler: Any, *_: Any, **__: Any) -> None:
        _register(name, own_platform, handler)

    def for_both(name: str, handler: Any, *arguments: Any, **options: Any) -> None:
        for_xla(name, handler, *arguments, **options)
        # hloom has these built in.
        if not name.startswith("lapack_"):
            _register(name, "cpu", handler)

    xla_client.register_custom_call_handler(NAME, for_hloom)
    xla_client.register_custom_call_handler("cpu", for_both)


def _register(name: str, platform: str, handler: Any) -> None:
    """`handler` is a capsule, or one for each of some stages."""
    capsules = handler if isinstance(handler, Mapping) else {"execute": handler}
    addresses = {stage: _pointer_of(it, _name_of(it)) for stage, it in capsules.items()}
    complaints: list[bytes] = []
    ctypes.CDLL(str(_library.PATH)).hloom_register_handler(
        name.encode(),
        platform.encode(),
        (ctypes.c_void_p * len(STAGES))(*map(addresses.get, STAGES)),
        _Complain(lambda text, size: complaints.append(ctypes.string_at(text, size))),
    )
    if complaints:
        raise ValueError(complaints[0].decode())
