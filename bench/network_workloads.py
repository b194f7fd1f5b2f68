"""The programs of networks.py as workloads, for compare.py and the checks of GPU code."""

from functools import partial
from typing import Any

import numpy as np
from networks import NETWORKS
from rivals import jax_program
from workloads import Program, Workload

# compare.py judges each element, and the roundings of a deep network leave a few far off.
TOLERANCE = {"f32": 1e-3, "bf16": 5e-2, "int8": 5e-2}
OUTLIERS = 0.01


def build(name: str, _: Any) -> Program:
    """A network with its weights as arguments."""
    fn, arrays = jax_program(NETWORKS[name]())
    return Program(fn, [np.asarray(x) for x in arrays])


WORKLOADS = [
    Workload(name, "networks", partial(build, name), TOLERANCE[name.split("_")[-1]], OUTLIERS)
    for name in NETWORKS
]
