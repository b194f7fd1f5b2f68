"""Checks hloom's parser and printer against StableHLO's own, which jaxlib holds.

Usage: compare_syntax.py PATH_TO_HLOOM_OPT FILE_OR_FOLDER...

jaxlib must read what hloom prints of each case, in either syntax, as the program that it reads in
the case itself. A case that jaxlib refuses, being newer than it or for tests only, is skipped.
"""

import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from jax.interpreters import mlir

SEPARATOR = "// -----"


def read(text: str) -> str | Exception:
    """The program that jaxlib finds in `text`."""
    try:
        return str(mlir.ir.Module.parse(text).operation.get_asm(print_generic_op_form=True))
    except mlir.ir.MLIRError as error:
        return error


def printed(opt: str, cases: list[str], *flags: str) -> list[str]:
    """What hloom prints of each case."""
    # Versions of MLIR disagree on booleans in hexadecimal, which only the generic syntax has.
    command = [opt, "--split-input-file", "--mlir-print-elementsattrs-with-hex-if-larger=-1"]
    source = f"\n{SEPARATOR}\n".join(cases)
    output = subprocess.check_output([*command, *flags], input=source, text=True)
    return output.split(SEPARATOR)


def cases_in(paths: Iterable[str]) -> list[tuple[str, str]]:
    """The name and the text of each case in these files and folders."""
    files = [
        file
        for path in map(Path, paths)
        for file in (sorted(path.glob("*.mlir")) if path.is_dir() else [path])
    ]
    return [
        (f"{file}, case {number}", case)
        for file in files
        for number, case in enumerate(file.read_text().split(SEPARATOR), start=1)
    ]


def main(opt: str, *paths: str) -> int:
    names, cases = map(list, zip(*cases_in(paths), strict=True))
    pretty, generic = printed(opt, cases), printed(opt, cases, "--mlir-print-op-generic")

    agreed, failed = 0, 0
    with mlir.make_ir_context():
        for name, case, *texts in zip(names, cases, pretty, generic, strict=True):
            expected = read(case)
            if isinstance(expected, Exception):
                continue
            wrong = [found for found in map(read, texts) if found != expected]
            if wrong:
                print(f"{name}: jaxlib reads\n{wrong[0]}\ninstead of\n{expected}")
            agreed, failed = agreed + (not wrong), failed + bool(wrong)
    print(f"{agreed} agree, {failed} differ, {len(cases) - agreed - failed} skipped")
    return int(failed > 0 or agreed == 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
