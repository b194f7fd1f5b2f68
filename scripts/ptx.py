"""Finds the accesses to global memory in PTX that could have been wider.

It follows the integer arithmetic of two neighbouring threads through a kernel's text once, taking
no branch. Any other value is a hash of its operands, so it is the same in both threads exactly if
its operands are.
"""

import operator
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

VECTOR_BYTES = 16
# Away from the edges of a block, where guards send accesses elsewhere.
NEIGHBOURS = (9, 10)

INSTRUCTION = re.compile(r"^\s+(?:@!?%p\d+ )?([a-z][\w.]+)\s+([^;]+);", re.MULTILINE)
OPERAND = re.compile(r"\{[^}]*\}|[^,\s]+")
ARITHMETIC: dict[str, Callable[..., int]] = {
    "mov": int,
    "cvt": int,
    "cvta": int,
    "neg": operator.neg,
    "not": operator.invert,
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "mad": lambda a, b, c: a * b + c,
    "shl": lambda a, by: a << min(by, 64),
    "shr": operator.rshift,
    "bfe": lambda a, start, length: (a >> start) % (1 << length % 256),
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "min": min,
    "max": max,
    "selp": lambda a, b, holds: a if holds else b,
}


class Access(NamedTuple):
    """One load or store of one thread."""

    instruction: str
    address: int
    width: int


def kernels(ptx: str) -> dict[str, str]:
    """The text of each kernel, by its name."""
    return {text.split("(")[0]: text for text in ptx.split(".entry ")[1:]}


def narrow_accesses(kernel: str, block: int) -> list[Access]:
    """The accesses below a vector's width that the same thread or the next could have joined.

    What all threads read alike is fetched once for a warp, and does not count.
    """
    ours, theirs = (list(accesses(kernel, block, thread)) for thread in NEIGHBOURS)
    everything = set(ours)
    return [
        it
        for it, neighbours in zip(ours, theirs, strict=True)
        if it.width < VECTOR_BYTES
        and it != neighbours
        and it._replace(address=it.address + it.width) in everything | {neighbours}
    ]


def accesses(kernel: str, block: int, thread: int) -> Iterator[Access]:
    """What one thread reads and writes in global memory."""
    registers = {"%ctaid.x": block, "%tid.x": thread}

    def value(operand: str) -> int:
        """Of a register, a number or their sum. A parameter's is far from any other's."""
        terms = re.findall(r"[^][{}+, ]+", operand)
        return sum(
            int(it) if re.fullmatch(r"-?\d+", it) else registers.get(it, far(it)) for it in terms
        )

    for instruction, text in INSTRUCTION.findall(kernel):
        target, *sources = OPERAND.findall(text)
        if access := re.fullmatch(r"(ld|st)\.global(?:\.nc)?(?:\.v(\d))?\.\w(\d+)", instruction):
            address = value(sources[0] if access[1] == "ld" else target)
            yield Access(instruction, address, int(access[2] or 1) * int(access[3]) // 8)
        if not target.startswith("["):
            result = evaluate(instruction, [value(it) for it in sources])
            registers |= dict.fromkeys(re.findall(r"%\w+", target), result)


def far(name: str) -> int:
    """An address for a symbol, or zero for a register that is not yet written."""
    return 0 if name.startswith("%") else hash(tuple(name.encode())) % (1 << 20) << 40


def evaluate(instruction: str, values: list[int]) -> int:
    """The result of an instruction."""
    name, *modifiers = instruction.split(".")
    integer = re.search(r"\.([bsu])(\d+)$", instruction)
    if instruction.startswith("ld.param"):
        return values[0]
    if integer:
        bits = int(integer[2])
        sign = 1 << bits - 1 if integer[1] == "s" else 0
        fitted = [(it + sign) % (1 << bits) - sign for it in values]
        if "wide" in modifiers:
            values = fitted[:2] + values[2:]
        elif name == "mul" and "hi" in modifiers:
            return fitted[0] * fitted[1] >> bits
        elif name == "setp":
            return getattr(operator, modifiers[0])(*fitted)
        else:
            values = fitted
    if name in ARITHMETIC and (integer or modifiers == ["pred"]):
        return ARITHMETIC[name](*values)
    return hash((*values, 0)) % 97 * 3
