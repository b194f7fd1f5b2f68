"""With `JAX_PLATFORMS=hloom` alone, each time in a new process, hloom is JAX's CPU."""

import gzip
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import jax
import pytest
from support import environment, python

START = """\
import jax, jax.numpy as jnp, numpy as np
from jax import lax
def wait(flag):
    return lax.while_loop(lambda x: x[0] > 0, jnp.abs, flag)
"""


def check(code: str, *arguments: str | Path, **variables: str) -> str:
    done = python(START + textwrap.dedent(code), *arguments, JAX_PLATFORMS="hloom", **variables)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_libraries_see_a_cpu() -> None:
    check("""
        device = jax.devices()[0]
        assert device.platform == jax.default_backend() == "cpu" and "Hloom" in repr(device)
        assert jax.devices("hloom") == jax.devices("cpu") == jax.devices()
        for platforms in ["cpu"], ["hloom"], ["cuda", "hloom"]:
            exported = jax.export.export(jax.jit(jnp.linalg.det), platforms=platforms)(np.eye(2))
            assert exported.call(2 * np.eye(2)) == 4
        choose = lambda: lax.platform_dependent(cpu=lambda: 1, hloom=lambda: 2, default=lambda: 3)
        assert jax.jit(choose)() == 2
        assert jax.pure_callback(lambda x: jnp.sin(x) * 0 + 1, jnp.ones(3), jnp.ones(3)).sum() == 3
    """)


def test_dlpack_shares_memory_both_ways() -> None:
    check("""
        x = jnp.arange(1000.0)
        assert np.from_dlpack(x).ctypes.data == x.unsafe_buffer_pointer()
        source = np.arange(1001, dtype=np.float32)[1:]
        y = jnp.from_dlpack(source)
        assert y.unsafe_buffer_pointer() == source.ctypes.data and y.device == x.device
        assert jnp.from_dlpack(source, copy=True).unsafe_buffer_pointer() != source.ctypes.data
        assert jnp.from_dlpack(source.reshape(2, 500).T)[1, 0] == 2
        assert jax.jit(jnp.negative, donate_argnums=0)(y)[0] == -1 and source[0] == 1
    """)


def test_a_kernel_reads_nothing_beyond_a_borrowed_array() -> None:
    check("""
        import ctypes, itertools, mmap
        page = mmap.PAGESIZE
        pages = np.frombuffer(mmap.mmap(-1, 6 * page), np.uint8)
        for fence in (0, 5 * page):
            address = ctypes.c_void_p(pages.ctypes.data + fence)
            assert ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(page), 0) == 0
        jax.config.update("jax_enable_x64", True)

        def columns(x):
            to_the_last = x.reshape(-1)[(x.size - 1) % 9 :: 9]
            rolled = jnp.roll(x.reshape(-1), x[0, 0].astype(int))
            moved = x[:, 1::2].T, to_the_last * 2, rolled, jnp.pad(x.reshape(4, -1), 1)
            return x.sum(1), x.argmax(1), x[:, 0] - x[:, -1], *moved

        types = np.int8, np.float32, np.int64
        for dtype, width in itertools.product(types, [4, 5, 6, 7, 8, 10, 13]):
            room = pages[page : 5 * page].view(dtype)
            room[:] = np.random.default_rng(0).integers(-99, 99, room.size)
            for x in (room[: 80 * width], room[-80 * width :]):
                x = x.reshape(80, width)
                results = jax.jit(columns)(jnp.from_dlpack(x))
                for found, expected in zip(results, columns(x.copy())):
                    np.testing.assert_array_equal(found, expected)
    """)


def test_a_long_call_returns_at_once_and_its_results_can_be_used() -> None:
    check("""
        endless = jax.jit(wait)(jnp.ones(2))
        later = jax.device_put(endless + 1, jax.devices()[1])
        assert not endless.is_ready() and not later.is_ready() and (jnp.ones(2) + 1).is_ready()
    """)
    check("""
        step, x = jax.jit(lambda x: x @ x / 512, donate_argnums=0), jnp.ones((512, 512))
        for _ in range(100):
            x = step(x)
        assert np.asarray(memoryview(x))[0, 0] == 1 and float(step(x).sum()) == 512 * 512
    """)


def test_a_late_failure_reaches_all_that_depends_on_it() -> None:
    check("""
        import pytest
        huge = lambda: jax.jit(lambda n: jnp.broadcast_to(n, (1 << 30, 1 << 14)))(1.0)
        for use in huge().block_until_ready, lambda: float(huge()[0, 0]):
            with pytest.raises((RuntimeError, ValueError), match="RESOURCE_EXHAUSTED"):
                use()
    """)


@pytest.mark.parametrize(
    "use",
    [
        "f(x).block_until_ready()",
        "np.asarray(f(x))",
        "float(f(x)[0])",
        "[f(x) for _ in range(99)]",
        "talk(x)",
    ],
)
def test_ctrl_c_ends_an_endless_loop(use: str) -> None:
    code = f"""
        x = jnp.ones(2)
        f = jax.jit(wait).lower(x).compile()
        talk = jax.jit(lambda x: jax.debug.print("{{}}", wait(x))).lower(x).compile()
        print(x[0], flush=True)
        {use}
    """
    command = [sys.executable, "-c", START + textwrap.dedent(code)]
    settings = environment(JAX_PLATFORMS="hloom")
    with subprocess.Popen(
        command, env=settings, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as child:
        assert child.stdout and child.stdout.readline()
        time.sleep(0.5)
        child.send_signal(signal.SIGINT)
        try:
            assert child.communicate(timeout=60)[1].endswith("KeyboardInterrupt\n")
        finally:
            child.kill()


@pytest.mark.skipif(jax.__version_info__ < (0, 12), reason="jaxlib compiles on threads of its own")
def test_a_forked_child_compiles() -> None:
    check("""
        import os, signal
        long = lambda scale: float(jax.jit(lambda x: (x @ x * scale).mean())(np.ones((512, 512))))
        assert long(1) == 512
        if not os.fork():
            signal.alarm(60)
            os._exit(long(2) != 1024)
        assert os.wait()[1] == 0
    """)


def test_the_tools_of_a_compiled_program() -> None:
    check("""
        import pytest
        from jax.experimental import buffer_callback, layout, serialize_executable
        x = jnp.ones((64, 32))
        compiled = jax.jit(lambda x: x @ x.T).lower(x).compile()
        assert "dot_general f32[64,64]" in compiled.as_text()
        assert compiled.cost_analysis()["flops"] >= 2 * 64 * 64 * 32
        assert x.device.memory_stats()["bytes_in_use"] >= x.nbytes
        saved = serialize_executable.serialize(compiled)
        loaded = serialize_executable.deserialize_and_load(*saved, execution_devices=[x.device])
        assert loaded(x)[0, 0] == 32

        pinned = x.sharding.with_memory_kind("pinned_host")
        assert jax.jit(jnp.sin, out_shardings=pinned)(jax.device_put(x, pinned)).sharding == pinned

        def double(context, out, x):
            np.asarray(out)[...] = 2 * np.asarray(x)
        assert buffer_callback.buffer_callback(double, x)(x)[0, 0] == 2

        in_order = lambda *order: layout.Format(layout.Layout(order), x.sharding)
        assert jax.device_put(x, in_order(0, 1)).format.layout.major_to_minor == (0, 1)
        with pytest.raises(RuntimeError, match="always row-major"):
            jax.device_put(x, in_order(1, 0))
    """)


def test_the_profile_has_kernels_with_their_lines(tmp_path: Path) -> None:
    code = """
        import sys
        with jax.profiler.trace(sys.argv[1], create_perfetto_trace=True):
            jax.jit(lambda x: x @ x)(np.ones((300, 300))).block_until_ready()
    """
    check(code, tmp_path)
    trace = gzip.decompress(next(tmp_path.rglob("perfetto_trace.json.gz")).read_bytes()).decode()
    assert "dot_general f32[300,300]" in trace and "<string>:8:" in trace


def test_the_cache_survives_a_new_line_and_follows_jax(tmp_path: Path) -> None:
    def entries(lines: int) -> list[int]:
        code = (
            "import sys; jax.devices(); jax.config.update('jax_compilation_cache_dir', sys.argv[1])"
        )
        code += (
            "\n# A comment." * lines
            + "\nprint(jax.jit(lambda x: x * 3).lower(2.0).compile().as_text())"
        )
        assert f"<string>:{6 + lines}:" in check(code, tmp_path, HLOOM_CACHE_LIMIT="1M")
        # A miss would replace the file, or add one.
        return [entry.stat().st_ino for entry in tmp_path.glob("hloom/*.hloom")]

    first = entries(0)
    assert first and entries(3) == first
