"""Has JAX lower for hloom as it does for the CPU, and not as for an unknown platform."""

import dataclasses
import functools
from collections import ChainMap
from collections.abc import Callable, Sequence
from typing import Any

from jax._src import callback, core, custom_partitioning
from jax._src.export import _export
from jax._src.interpreters import mlir
from jax._src.lax.control_flow import conditionals
from jax.interpreters import mlir as public_mlir

from . import NAME

Platforms = Sequence[Sequence[str] | None]


def install(platform: str) -> None:
    """Turn on donation, callbacks, and every rule that JAX or a library has for the CPU.

    hloom's devices have this `platform`, which is either its own name or `cpu`.
    """
    mlir._platforms_with_donation.append(NAME)
    rules: Any = mlir._platform_specific_lowerings
    rules[NAME] = ChainMap(rules[NAME], rules["cpu"])
    _rename(conditionals.platform_index_p, "platforms", platform, _choose_branch)
    _rename(conditionals.cond_p, "branches_platforms", platform, _choose_branch)
    _rename(_export.call_exported_p, "exported", platform, _choose_export)
    for name in {NAME, platform}:
        mlir.register_lowering(custom_partitioning.custom_partitioning_p, _unpartitioned, name)
    emit = _through_channels(callback.emit_python_callback, platform)
    for module in (callback, public_mlir):
        vars(module)["emit_python_callback"] = emit


def _rename(primitive: Any, parameter: str, platform: str, change: Callable[..., Any]) -> None:
    """Lower by the common rule, with other platforms in one parameter."""
    common = mlir._lowerings[primitive]

    def rule(context: mlir.LoweringRuleContext, *operands: Any, **parameters: Any) -> Any:
        module = context.module_context
        # What is exported for the CPU must also suit XLA's.
        own = {NAME} if module.lowering_parameters.for_export else {NAME, platform}
        for name in own.intersection(module.platforms) if parameters.get(parameter) else ():
            parameters[parameter] = change(parameters[parameter], name)
        return common.rule(context, *operands, **parameters)

    mlir.register_lowering(primitive, rule, inline=common.inline)


def _choose_branch(branches: Platforms, platform: str) -> Platforms:
    """Make `lax.platform_dependent` take hloom's branch, or else the CPU's."""
    best = NAME if any(names and NAME in names for names in branches) else "cpu"
    return tuple(
        names and (*(it for it in names if it != platform), *[platform] * (best in names))
        for names in branches
    )


def _choose_export(exported: Any, platform: str) -> Any:
    """Likewise for what has been exported."""
    renamed = _choose_branch([(name,) for name in exported.platforms], platform)
    platforms = tuple(names[-1] if names else "none" for names in renamed)
    return dataclasses.replace(exported, platforms=platforms)


def _unpartitioned(context: mlir.LoweringRuleContext, *operands: Any, call: Any, **_: Any) -> Any:
    """A function with its own partitioning is partitioned like any other."""
    return mlir.lower_fun(core.jaxpr_as_fun(call))(context, *operands)


class _LikeTpu:
    """A module's context, but for the platform that it names."""

    platforms = ("tpu",)

    def __init__(self, context: mlir.ModuleContext) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)


def _through_channels(emit: Callable[..., Any], platform: str) -> Callable[..., Any]:
    """Callbacks as a TPU gets them, by `send` and `recv`: the CPU's way is private to XLA."""

    @functools.wraps(emit)
    def wrapped(context: mlir.LoweringRuleContext, *arguments: Any, **options: Any) -> Any:
        if tuple(context.module_context.platforms) in ((NAME,), (platform,)):
            context = context.replace(module_context=_LikeTpu(context.module_context))
            # A callback runs on one device's data in any case.
            options["partitioned"] = False
        return emit(context, *arguments, **options)

    return wrapped
