"""Has JAX lower for hloom as it does for the CPU, and not as for an unknown platform."""

import functools
from collections import ChainMap
from collections.abc import Callable, Sequence
from typing import Any

from jax._src import callback, core, custom_partitioning
from jax._src.interpreters import mlir
from jax._src.lax.control_flow import conditionals
from jax.interpreters import mlir as public_mlir

from . import NAME

Platforms = Sequence[Sequence[str] | None]


def install() -> None:
    """Turn on donation, callbacks, and every rule that JAX or a library has for the CPU."""
    mlir._platforms_with_donation.append(NAME)
    rules: Any = mlir._platform_specific_lowerings
    rules[NAME] = ChainMap(rules[NAME], rules["cpu"])
    _prefer_cpu_branch(conditionals.platform_index_p, "platforms")
    _prefer_cpu_branch(conditionals.cond_p, "branches_platforms")
    mlir.register_lowering(custom_partitioning.custom_partitioning_p, _unpartitioned, platform=NAME)
    emit = _through_channels(callback.emit_python_callback)
    for module in (callback, public_mlir):
        vars(module)["emit_python_callback"] = emit


def _prefer_cpu_branch(primitive: Any, parameter: str) -> None:
    """Make `lax.platform_dependent` take the CPU's branch, unless it has one for hloom."""
    common = mlir._lowerings[primitive]

    def rule(context: mlir.LoweringRuleContext, *operands: Any, **parameters: Any) -> Any:
        branches: Platforms = parameters.get(parameter) or ()
        if branches and not any(names and NAME in names for names in branches):
            parameters[parameter] = tuple(
                (*names, NAME) if names and "cpu" in names else names for names in branches
            )
        return common.rule(context, *operands, **parameters)

    mlir.register_lowering(primitive, rule, platform=NAME, inline=common.inline)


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


def _through_channels(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Callbacks as a TPU gets them, by `send` and `recv`: the CPU's way is private to XLA."""

    @functools.wraps(emit)
    def wrapped(context: mlir.LoweringRuleContext, *arguments: Any, **options: Any) -> Any:
        if tuple(context.module_context.platforms) == (NAME,):
            context = context.replace(module_context=_LikeTpu(context.module_context))
            # A callback runs on one device's data in any case.
            options["partitioned"] = False
        return emit(context, *arguments, **options)

    return wrapped
