"""Makes of a program for several devices the program that each of them runs.

That is possible if all work on sharded arrays is inside `pmap` or `shard_map`, whose bodies are
written for one device, and no array has to change its sharding. Anything else would have to be
partitioned, and is refused.
"""

import functools
from collections.abc import Sequence
from typing import Any, NoReturn

import jax
import numpy as np
from jax._src import sharding_impls
from jax._src.interpreters import mlir, pxla
from jax._src.lib.mlir import ir
from jax._src.lib.mlir.dialects import func, hlo, sdy
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from . import NAME

SHARDING = "sdy.sharding"
ENTRY = "main.per_device"


def install() -> None:
    """Come between JAX's lowering of a program and its compilation."""
    compile_module = pxla.UnloadedMeshExecutable.from_hlo

    @functools.wraps(compile_module)
    def wrapped(name: str, module: Any, **given: Any) -> Any:
        devices = given["device_list"]
        if given["backend"].platform == NAME and devices is not None and len(devices) > 1:
            with module.context, ir.Location.unknown():
                module = ir.Module.parse(mlir.module_to_bytecode(module))
                program = _Program(name, module, list(devices))
                ranks = [getattr(it, "rank", 0) for it in program.main.type.results]
                found = program.localize(has_callbacks=bool(given["host_callbacks"]))
            for side, shardings in zip(("in", "out"), found, strict=True):
                stated, types = given[f"{side}_shardings"], given[f"global_{side}_avals"]
                given[f"{side}_shardings"] = _settle(stated, shardings, types, devices)
            given["compiler_options_kvs"] += (("hloom_result_shardings", _encode(found[1], ranks)),)
        return compile_module(name, module, **given)

    pxla.UnloadedMeshExecutable.from_hlo = staticmethod(wrapped)  # type: ignore[assignment]


def _encode(shardings: Sequence[NamedSharding], ranks: Sequence[int]) -> str:
    """As the plugin reads them, to hand them on to jaxlib."""
    converted = (it._to_xla_hlo_sharding(rank) for it, rank in zip(shardings, ranks, strict=True))
    return "".join(f"{it.to_proto().SerializeToString().hex()}," for it in converted)


def _settle(
    stated: Sequence[Any], found: Sequence[NamedSharding], types: Sequence[Any], devices: Any
) -> list[Any]:
    """The stated shardings, with those found where JAX leaves the choice to the compiler."""
    found = found[len(found) - len(stated) :]  # tokens come first
    return [
        sharding_impls.GSPMDSharding(devices, ours._to_xla_hlo_sharding(getattr(type_, "ndim", 0)))
        if isinstance(theirs, sharding_impls.UnspecifiedValue)
        or mlir.contains_unconstrained(theirs)
        else theirs
        for theirs, ours, type_ in zip(stated, found, types, strict=True)
    ]


class _Program:
    """A module's `main`, and the sharding of each of its values that has one yet."""

    def __init__(self, name: str, module: Any, devices: Sequence[Any]) -> None:
        self.name = name
        self.devices = np.array(devices)
        self.module = module.operation
        self.symbols: Any = ir.SymbolTable(module.operation)
        self.main: Any = self.symbols["main"]
        self.replicated = NamedSharding(Mesh(self.devices, "all"), PartitionSpec())
        self.shardings: dict[Any, NamedSharding] = {}

    def localize(self, has_callbacks: bool) -> tuple[list[NamedSharding], list[NamedSharding]]:
        """Rewrite `main`, and give the shardings of its arguments and of its results."""
        if not jax.config.values["jax_use_shardy_partitioner"]:
            self.refuse("it is written for GSPMD, and not for Shardy")
        body, whole_type = self.main.entry_block, self.main.type
        *ops, end = body.operations
        self.demand_stated(body.arguments, "arg_attrs")
        for op in ops:
            if op.operation.name == "sdy.manual_computation":
                self.inline(op)
            elif op.operation.name == "sdy.sharding_constraint":
                op.result.replace_all_uses_with(op.operands[0])
                op.erase()
            elif has_callbacks and op.operation.name != "stablehlo.constant":
                self.refuse(f"it has a callback, and `{op.operation.name}` outside `shard_map`")
            else:
                self.keep_whole(op)
        self.demand_stated(end.operands, "res_attrs")

        arguments, results = (
            [self.shardings.get(value, self.replicated) for value in values]
            for values in (body.arguments, end.operands)
        )
        for argument, sharding in zip(body.arguments, arguments, strict=True):
            if not sharding.is_fully_replicated:
                shape = sharding.shard_shape(tuple(argument.type.shape))
                argument.set_type(ir.RankedTensorType.get(shape, argument.type.element_type))
        types = ([value.type for value in values] for values in (body.arguments, end.operands))
        self.main.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(*types))
        self.hide_behind(whole_type)
        return arguments, results

    def hide_behind(self, whole_type: Any) -> None:
        """jaxlib takes the shapes of whole arrays from `main`, so hloom gets another entry."""
        self.main.attributes["sym_name"] = self.module.attributes["loom.entry"] = ir.StringAttr.get(
            ENTRY
        )
        with ir.InsertionPoint(self.main):
            facade: Any = func.FuncOp("main", whole_type)
        with ir.InsertionPoint(facade.add_entry_block()):
            func.ReturnOp(hlo.CustomCallOp(whole_type.results, facade.arguments, ENTRY).results)

    def inline(self, manual: Any) -> None:
        """Put the body of a `shard_map` in its place."""
        body = manual.regions[0].blocks[0]
        *ops, end = body.operations
        inputs, outputs = (
            [self.read(it) for it in sdy.TensorShardingPerValueAttr(stated).shardings]
            for stated in (manual.attributes["in_shardings"], manual.attributes["out_shardings"])
        )
        axes: Any = sdy.ManualAxesAttr(manual.attributes["manual_axes"])
        manual_axes = set(axes)
        for sharding in inputs + outputs:
            if any(size > 1 and it not in manual_axes for it, size in sharding.mesh.shape.items()):
                self.refuse("a `shard_map` leaves some of the mesh's axes to the compiler")
        local_types = [value.type for value in end.operands]
        for operand, argument, sharding in zip(
            manual.operands, body.arguments, inputs, strict=True
        ):
            self.demand(operand, sharding)
            argument.replace_all_uses_with(operand)
        for op in ops:
            op.move_before(manual)
        results = zip(manual.results, end.operands, local_types, outputs, strict=True)
        for result, value, local, sharding in results:
            # A value may leave under several shardings, so each gets a name of its own.
            copy = ir.Operation.create(
                "stablehlo.optimization_barrier",
                results=[local],
                operands=[value],
                ip=ir.InsertionPoint(manual),
            )
            self.shardings[copy.result] = sharding
            result.replace_all_uses_with(copy.result)
        manual.erase()

    def keep_whole(self, op: Any) -> None:
        """Have each device do all of an op's work, on whole arrays."""
        for operand in op.operands:
            if not self.shardings.setdefault(operand, self.replicated).is_fully_replicated:
                self.refuse(f"it applies `{op.operation.name}` to a sharded array")
        for block in (block for region in op.regions for block in region):
            for inner in block.operations:
                self.keep_whole(inner)
        self.shardings.update(dict.fromkeys(op.results, self.replicated))

    def demand(self, value: Any, wanted: NamedSharding) -> None:
        """An argument takes the first sharding that is asked of it."""
        held = self.shardings.setdefault(value, wanted)
        if not held.is_equivalent_to(wanted, max(len(held.spec), len(wanted.spec))):
            self.refuse(f"an array has to change its sharding from {held.spec} to {wanted.spec}")

    def demand_stated(self, values: Any, side: str) -> None:
        """Demand the shardings that `main` states for its arguments or results, and drop them."""
        if side not in self.main.attributes:
            return
        rest = [{entry.name: entry.attr for entry in own} for own in self.main.attributes[side]]
        for value, attributes in zip(values, rest, strict=True):
            if SHARDING in attributes:
                self.demand(value, self.read(attributes.pop(SHARDING)))
        self.main.attributes[side] = ir.ArrayAttr.get([ir.DictAttr.get(own) for own in rest])

    def read(self, attribute: Any) -> NamedSharding:
        """One of Shardy's shardings as JAX's."""
        sharding = sdy.TensorShardingAttr(attribute)
        mesh: Any = sharding.mesh_or_ref
        if isinstance(mesh, ir.FlatSymbolRefAttr):
            mesh = self.symbols[mesh.value].attributes["mesh"]
        mesh = sdy.MeshAttr(mesh)
        sizes = {axis.name: axis.size for axis in map(sdy.MeshAxisAttr, mesh.axes)}
        dims = [
            [sdy.AxisRefAttr(axis) for axis in sdy.DimensionShardingAttr(dim).axes]
            for dim in sharding.dimension_shardings
        ]
        is_split = any(axis.sub_axis_info is not None for dim in dims for axis in dim)
        if mesh.device_ids or sharding.unreduced_axes or is_split:
            self.refuse(f"it uses the sharding {attribute}")
        if not sizes:
            return self.replicated
        # Without its last, whole dimensions, a sharding suits an array of keys as well as its data.
        while dims and not dims[-1]:
            dims.pop()
        spec = PartitionSpec(*(tuple(axis.name for axis in dim) or None for dim in dims))
        return NamedSharding(Mesh(self.devices.reshape(*sizes.values()), tuple(sizes)), spec)

    def refuse(self, reason: str) -> NoReturn:
        raise NotImplementedError(
            f"hloom cannot partition `{self.name}` across {len(self.devices)} devices: {reason}. "
            "Work on sharded arrays inside `jax.pmap` or `jax.shard_map`, or first bring them "
            "together with `jax.device_get` or `jax.device_put`."
        )
