"""Passes the targets of `jax.ffi.register_ffi_target` on to hloom."""

import ctypes
import os
from collections.abc import Callable, Mapping
from typing import Any

from jaxlib import _jax, xla_client

from . import NAME, _library

STAGES = ("instantiate", "prepare", "initialize", "execute")
JAXLIBS_OWN = ("xla_buffer_python_cpu_callback", "dce_sink")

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
    for name in JAXLIBS_OWN:
        _register(name, "cpu", _jax.custom_call_targets("Host")[name])


def _register(name: str, platform: str, handler: Any) -> None:
    """`handler` is a capsule, or one for each of some stages."""
    capsules = handler if isinstance(handler, Mapping) else {"execute": handler}
    addresses = {stage: _pointer_of(it, _name_of(it)) for stage, it in capsules.items()}
    stages = (ctypes.c_void_p * len(STAGES))(*map(addresses.get, STAGES))
    names = name.encode(), platform.encode()
    if complaint := _library.text_from("hloom_register_handler", *names, stages):
        raise ValueError(complaint)
