"""Finds the accesses to global memory in PTX that could have been wider.

It follows the integer arithmetic of two neighbouring threads through a kernel's text once, taking
no branch. Any other value is a hash of its operands, so it is the same in both threads exactly if
its operands are.
"""

import operator
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

VECTOR_BYTES = 16
# Away from the edges of a block, where guards send accesses elsewhere.
NEIGHBOURS = (9, 10)

INSTRUCTION = re.compile(r"^\s+(?:@!?%p\d+ )?([a-z][\w.]+)\s+([^;]+);", re.MULTILINE)
BRANCH = re.compile(r"\s+(?:@(!?)(%p\d+) )?(?:bra(?:\.uni)?\s+(\S+)|ret);")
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


def by_blocks(kernel: str, count: int) -> Iterator[tuple[list[int], str]]:
    """Groups of the blocks, each with the text less the accesses that are never reached there.

    Launches that are joined into one have a group each.
    """
    lines = kernel.splitlines()
    tested = {branch[2] for branch in map(BRANCH.match, lines) if branch}
    steps = steps_to(kernel, tested)
    groups: dict[frozenset[tuple[str, int]], list[int]] = {}
    for block in range(count):
        known = {"%ctaid.x": block, "%tid.x": NEIGHBOURS[0]}
        for instruction, target, *sources in steps:
            values = [known[it] if it in known else int(it) for it in sources]
            known[target] = evaluate(instruction, values)
        decided = frozenset((name, known[name] & 1) for name in tested & known.keys())
        groups.setdefault(decided, []).append(block)
    texts: dict[str, list[int]] = {}
    for decided, blocks in groups.items():
        reached = reached_lines(lines, dict(decided))
        kept = (it for at, it in enumerate(lines) if at in reached or ".global" not in it)
        texts.setdefault("\n".join(kept), []).extend(blocks)
    return ((sorted(blocks), text) for text, blocks in texts.items())


def steps_to(kernel: str, registers: set[str]) -> list[list[str]]:
    """The instructions that compute any of `registers` from the block's and the thread's number."""
    parsed = [[name, *OPERAND.findall(text)] for name, text in INSTRUCTION.findall(kernel)]
    writes, derived, steps = Counter(step[1] for step in parsed), {"%ctaid.x", "%tid.x"}, []
    for instruction, target, *sources in parsed:
        is_exact = instruction.split(".")[0] in {*ARITHMETIC, "setp"} and ".f" not in instruction
        is_known = all(it in derived or re.fullmatch(r"-?\d+", it) for it in sources)
        if is_exact and is_known and writes[target] == 1:
            derived.add(target)
            steps.append([instruction, target, *sources])
    needed = set(registers)
    for _, target, *sources in reversed(steps):
        needed.update(sources if target in needed else ())
    return [step for step in steps if step[1] in needed]


def reached_lines(lines: list[str], predicates: dict[str, int]) -> set[int]:
    """The numbers of the lines that may run if these predicates are known."""
    reached, pending = set(), [0]
    while pending:
        at = pending.pop()
        if at in reached or at == len(lines):
            continue
        reached.add(at)
        taken: bool | None = False
        if branch := BRANCH.match(lines[at]):
            negated, name, label = branch.groups()
            taken = predicates[name] != bool(negated) if name in predicates else not name or None
            if label and taken is not False:
                pending.append(lines.index(f"{label}:"))
        if not taken:
            pending.append(at + 1)
    return reached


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
        if instruction.startswith("cp.async.c") and len(sources) > 1:
            yield Access(instruction, value(sources[0]), value(sources[1]))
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
