"""What JAX's tools need of hloom beyond the plugin's interface."""

import atexit
import ctypes
import functools
import os
import sys
from collections.abc import Callable
from typing import Any

import jax
from jax._src import compilation_cache, dispatch
from jax._src.interpreters import pxla
from jaxlib import _jax

from . import NAME, _library


@functools.cache
def _lasting(folder: str) -> ctypes.Array[ctypes.c_char]:
    return ctypes.create_string_buffer(os.fsencode(os.path.join(folder, NAME)))


def _cache_folder() -> int | None:
    folder = jax.config.values["jax_compilation_cache_dir"]
    is_local = folder and "://" not in str(folder)
    return ctypes.addressof(_lasting(os.path.expanduser(folder))) if is_local else None


_CACHE_FOLDER = ctypes.CFUNCTYPE(ctypes.c_void_p)(_cache_folder)


def install() -> None:
    """Connect the compile cache, `as_text`, DLPack, and the end of the process."""
    python = ctypes.pythonapi
    hooks = python.PyGILState_Check, python.PyEval_SaveThread, python.PyEval_RestoreThread
    addresses = [ctypes.cast(it, ctypes.c_void_p) for it in (*hooks, _CACHE_FOLDER)]
    _library.load().hloom_set_hooks((ctypes.c_void_p * len(addresses))(*addresses))
    atexit.register(_settle)
    is_cache_used, as_hlo = compilation_cache.is_cache_used, pxla.MeshExecutable.as_text

    # hloom's own cache takes the place of JAX's, and keeps the lines in errors right.
    @functools.wraps(is_cache_used)
    def is_used_for_others(backend: Any) -> bool:
        return NAME not in backend.platform_version and is_cache_used(backend)

    @functools.wraps(as_hlo)
    def as_text(self: Any) -> str:
        fingerprint = self.xla_extension_executable().fingerprint or b""
        size = ctypes.c_size_t(len(fingerprint))
        return _library.text_from("hloom_describe", fingerprint, size) or as_hlo(self)

    from_dlpack = "dlpack_managed_tensor_to_buffer"
    vars(_jax)[from_dlpack] = _copying_afterwards(vars(_jax)[from_dlpack])
    vars(compilation_cache)["is_cache_used"] = is_used_for_others
    pxla.MeshExecutable.as_text = as_text  # type: ignore[method-assign]


def _copying_afterwards(share: Callable[..., Any]) -> Callable[..., Any]:
    """jaxlib can have a plugin share a tensor of DLPack, but not copy one."""

    def wrapped(tensor: Any, device: Any, stream: Any, copy: bool | None, *rest: Any) -> Any:
        if copy and NAME in device.client.platform_version:
            return share(tensor, device, stream, None, *rest).copy()
        return share(tensor, device, stream, copy, *rest)

    return wrapped


def _settle() -> None:
    """Before JAX's own handler, which would wait for an endless loop."""
    has_failed = hasattr(sys, "last_value") and not hasattr(sys, "ps1")
    finishes = not has_failed and jax.distributed.is_initialized()
    try:
        if not has_failed:
            jax.effects_barrier()
    finally:
        _library.load().hloom_settle(ctypes.c_bool(finishes))
        dispatch.runtime_tokens.clear()
