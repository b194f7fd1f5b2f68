"""The one shared library, which holds the plugin and the commands."""

import ctypes
import os
import signal
import sys
from pathlib import Path

# A wheel has it here; in a checkout it is where cargo left it.
PATH = Path(os.environ.get("HLOOM_LIBRARY") or Path(__file__).with_name("libhloom_pjrt.so"))


def _run(entry: str) -> int:
    # Python's handler would hear of an interrupt only once the command is over.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # A library of custom-call handlers expects to find some of XLA's symbols in the process.
    function = ctypes.CDLL(str(PATH), ctypes.RTLD_GLOBAL)[entry]
    arguments = (ctypes.c_char_p * len(sys.argv))(*map(os.fsencode, sys.argv))
    return int(function(ctypes.c_size_t(len(arguments)), arguments))


def hloom() -> int:
    """The `hloom` command."""
    return _run("hloom_main")


def hloom_opt() -> int:
    """The `hloom-opt` command."""
    return _run("hloom_opt_main")
