"""Registers the platform and makes its client."""

import functools
import os
import re
import warnings
from typing import Any

import jax
from jax._src import xla_bridge
from jaxlib import xla_client
from jaxlib._profiler import register_plugin_profiler

from . import NAME, _library

# This package reaches into JAX's private modules, which change without notice.
OLDEST_JAX, LATEST_JAX = (0, 10, 2), (0, 12)


def register() -> None:
    """Offer the platform to JAX, unless the user has named only others."""
    named = (jax.config.values["jax_platforms"] or "").split(",")
    is_asked_for = NAME in named
    if not is_asked_for and any(named):
        return
    version = tuple(map(int, re.findall(r"\d+", jax.__version__)))
    if version < OLDEST_JAX or version[:2] > LATEST_JAX:
        oldest, latest = (".".join(map(str, it)) for it in (OLDEST_JAX, LATEST_JAX))
        warnings.warn(
            f"hloom works with JAX {oldest} to {latest}, and perhaps not with {jax.__version__}",
            stacklevel=2,
        )
    device = os.environ.get("HLOOM_DEVICE", "cpu")
    is_alone = is_asked_for and "cpu" not in named
    platform = "cpu" if is_alone and device == "cpu" else NAME
    if is_alone and platform == NAME:
        # JAX puts the arguments of a callback on the platform of that name.
        jax.config.update("jax_platforms", ",".join([*named, "cpu"]))

    # After the warning, which explains a failure to import them.
    from . import _ffi, _lowering, _tools

    make_client = functools.partial(_make_client, device, platform)
    xla_bridge.register_backend_factory(NAME, make_client, priority=-1)
    _lowering.install(platform)
    _ffi.install()
    _tools.install()


def _make_client(device: str, platform: str) -> Any:
    if not xla_client.pjrt_plugin_loaded(NAME):
        plugin = xla_client.load_pjrt_plugin_dynamically(NAME, str(_library.PATH))
        register_plugin_profiler(plugin)
    options: dict[str, str | int] = {"device": device, "platform_name": platform}
    if threads := os.environ.get("HLOOM_THREADS"):
        options["threads"] = threads
    if device == "cpu" or device.startswith("gpu-emu"):
        options["devices"] = _cpu_device_count()
    client = xla_bridge._backends[platform] = xla_bridge.make_pjrt_c_api_client(NAME, options)
    return client


def _cpu_device_count() -> int:
    """As many as XLA's CPU platform is asked for."""
    if (count := jax.config.values["jax_num_cpu_devices"]) > 0:
        return int(count)
    flag = r"--xla_force_host_platform_device_count=(\d+)"
    return int([1, *re.findall(flag, os.environ.get("XLA_FLAGS", ""))][-1])
