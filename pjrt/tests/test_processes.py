"""Programs in two processes of two devices each, on the loopback."""

import socket
import subprocess
import sys

import pytest
from support import environment, python

LAUNCHERS = [
    "mpiexec.mpich -launcher fork -hosts 127.0.0.1 -iface lo -genv UCX_TLS self,sm",
    "mpiexec.openmpi --allow-run-as-root --oversubscribe --mca pml ob1 --mca btl self,vader"
    " --mca oob_tcp_if_include lo",
]

JOIN = """
import os, sys
import jax, numpy as np
rank = int(os.environ.get("PMI_RANK") or os.environ.get("OMPI_COMM_WORLD_RANK") or sys.argv[2])
# JAX's numbers need not be the launcher's.
jax.distributed.initialize(
    sys.argv[1], 2, 1 - rank, cluster_detection_method="deactivate",
    coordinator_bind_address=sys.argv[1],
)
"""

TRAIN = """
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec as P
assert (jax.process_index(), jax.device_count(), jax.local_device_count()) == (1 - rank, 4, 2)
whole = np.arange(32, dtype=np.float32).reshape(8, 4)
rows = NamedSharding(Mesh(np.array(jax.devices()), "x"), P("x"))
x = jax.make_array_from_process_local_data(rows, np.split(whole, 2)[jax.process_index()])
slope = jax.jit(jax.grad(lambda w, x: ((x @ w) ** 2).sum()))(np.ones(4, np.float32), x)
np.testing.assert_array_equal(slope, 2 * whole.T @ whole.sum(1))
rolled = multihost_utils.process_allgather(jax.numpy.roll(x, 1, 0), tiled=True)
np.testing.assert_array_equal(rolled, np.roll(whole, 1, 0))
assert multihost_utils.broadcast_one_to_all(np.int32(7 + jax.process_index())) == 7
assert jax.pmap(lambda x: jax.lax.psum(x, "i"), "i")(np.ones(2))[0] == 4
multihost_utils.sync_global_devices("end")
print("done")
"""

SETTINGS = {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "hloom"}


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


@pytest.mark.parametrize("launcher", LAUNCHERS, ids=["mpich", "openmpi"])
def test_a_distributed_program_runs_under_a_launcher(launcher: str) -> None:
    command = [*launcher.split(), "-n", "2", sys.executable, "-c", JOIN + TRAIN, free_address()]
    ended = subprocess.run(
        command, env=environment(**SETTINGS), capture_output=True, text=True, timeout=200
    )
    assert ended.returncode == 0 and ended.stdout.count("done") == 2, ended.stderr


def test_processes_without_a_launcher_are_told_so() -> None:
    code, address = JOIN + "jax.devices()", free_address()
    other = [sys.executable, "-c", code, address, "1"]
    with subprocess.Popen(other, env=environment(**SETTINGS), stderr=subprocess.DEVNULL):
        assert "not started by an MPI launcher" in python(code, address, "0", **SETTINGS).stderr
