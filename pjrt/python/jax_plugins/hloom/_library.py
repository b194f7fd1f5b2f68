"""The one shared library, which holds the plugin and the commands."""

import ctypes
import functools
import os
import signal
import sys
from pathlib import Path

# A wheel has it here; in a checkout it is where cargo left it.
PATH = Path(os.environ.get("HLOOM_LIBRARY") or Path(__file__).with_name("libhloom_pjrt.so"))

_Receiver = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t)


@functools.cache
def load() -> ctypes.CDLL:
    """The library, for the functions that it has beside the plugin's."""
    return ctypes.CDLL(str(PATH))


def text_from(function: str, *arguments: object) -> str:
    """Call a function whose last argument receives a text, if it has any to give."""
    texts: list[bytes] = []
    receive = _Receiver(lambda text, size: texts.append(ctypes.string_at(text, size)))
    load()[function](*arguments, receive)
    return b"".join(texts).decode()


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
