//! Right programs work on the emulator, and each kind of wrong one is found out.

use std::time::{Duration, Instant};

use crate::artifact::DeviceLaunch;
use crate::backend;
use crate::codegen::schedule::target::Settings;
use crate::ir::OwnedModule;
use crate::passes::TO_DEVICE;
use crate::runtime::Memory;
use crate::runtime::gpu::driver::{Direction, Driver, Queue};
use crate::types::Result;

const THREADS: usize = 128;
const BYTES: usize = THREADS * size_of::<i32>();

/// A kernel around `BODY`, which has the thread's number `%t` and its element `%own` of `%data`.
const KERNEL: &str = r#"
module attributes {loom.target = "TARGET"} {
  gpu.module @kernels {
    llvm.mlir.global internal @tile() {addr_space = 3 : i32, alignment = 16} : !llvm.array<128 x i32>
    gpu.func @kernel(%data: !llvm.ptr) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
      %id = gpu.thread_id x
      %t = arith.index_cast %id : index to i32
      %own = llvm.getelementptr %data[%t] : (!llvm.ptr, i32) -> !llvm.ptr, i32
      %tile = llvm.mlir.addressof @tile : !llvm.ptr<3>
      BODY
      gpu.return
    }
  }
}"#;

const REVERSE: &str = "
    %last = arith.constant 127 : i32
    %mirror = arith.subi %last, %t : i32
    %mine = llvm.getelementptr %tile[%t] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    %theirs = llvm.getelementptr %tile[%mirror] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    llvm.store %t, %mine : i32, !llvm.ptr<3>
    gpu.barrier
    %read = llvm.load %theirs : !llvm.ptr<3> -> i32
    llvm.store %read, %own : i32, !llvm.ptr";

/// A device with one array on it, and one in pinned memory.
struct Bench {
    queue: Box<dyn Queue>,
    device: Memory,
    host: Memory,
    driver: Box<dyn Driver>,
}

impl Bench {
    fn new() -> Self {
        let driver = super::open(2).unwrap();
        let (device, host) =
            (driver.allocate(BYTES).unwrap(), driver.allocate_pinned(BYTES).unwrap());
        Self { queue: driver.queue().unwrap(), device, host, driver }
    }

    fn copy(&self, queue: &dyn Queue, direction: Direction) -> Result<()> {
        let (device, host) = (self.device.as_ptr(), self.host.as_ptr());
        let (to, from) =
            if direction == Direction::ToHost { (host, device) } else { (device, host) };
        // SAFETY: the bench keeps both arrays for longer than its queue.
        unsafe { queue.copy(direction, to, from, BYTES) }
    }

    fn wait(&self) -> Result<()> {
        self.queue.fence()?.wait()
    }

    fn fill_host(&self, value: i32) {
        // SAFETY: the pinned memory holds such an array.
        unsafe { self.host.as_ptr().cast::<[i32; THREADS]>().write_volatile([value; THREADS]) }
    }

    fn on_host(&self) -> [i32; THREADS] {
        // SAFETY: the pinned memory holds such an array.
        unsafe { self.host.as_ptr().cast::<[i32; THREADS]>().read_volatile() }
    }

    fn launch(
        &self,
        target: &str,
        body: &str,
        shape: [[u32; 3]; 2],
        data: &Memory,
    ) -> Result<[i32; THREADS]> {
        let source = KERNEL.replace("TARGET", target).replace("BODY", body);
        let program = OwnedModule::parse(source.as_bytes(), "kernel.mlir")?;
        program.run_passes(TO_DEVICE)?;
        let gpu = Settings::of(program.module())?.gpu.unwrap();
        let module = self.driver.load(&backend::device::image(program.module(), gpu)?)?;
        let launch = DeviceLaunch {
            grid: shape[0],
            block: shape[1],
            parameter_bytes: vec![8],
            ..DeviceLaunch::default()
        };
        // SAFETY: the emulator checks the pointer, and the kernel's accesses through it.
        unsafe {
            self.queue.launch(module.kernel("kernel", &launch)?, &launch, &[data.as_ptr() as u64])
        }?;
        self.copy(&*self.queue, Direction::ToHost)?;
        self.wait().map(|()| self.on_host())
    }
}

fn run(target: &str, blocks: u32, body: &str) -> Result<[i32; THREADS]> {
    let bench = Bench::new();
    bench.launch(target, body, [[blocks, 1, 1], [THREADS as u32, 1, 1]], &bench.device)
}

#[track_caller]
fn assert_fails(outcome: Result<[i32; THREADS]>, expected: &str) {
    let error = outcome.unwrap_err();
    assert!(error.message().contains(expected), "{error}");
}

#[test]
fn a_missing_barrier_gives_a_wrong_answer() {
    let reversed = std::array::from_fn(|thread| (THREADS - 1 - thread) as i32);
    for target in ["gpu-emu", "gpu-emu:64"] {
        assert_eq!(run(target, 1, REVERSE).unwrap(), reversed);
        let racy = run(target, 1, &REVERSE.replace("gpu.barrier", "")).unwrap();
        assert_eq!(
            racy.iter().filter(|&&read| read == -1).count(),
            THREADS / 2,
            "half read poison"
        );
    }
}

#[test]
fn an_asynchronous_copy_arrives_only_at_its_wait() {
    let body = r#"
        %mine = llvm.getelementptr %tile[%t] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
        %global = llvm.addrspacecast %own : !llvm.ptr to !llvm.ptr<1>
        %pending = arith.constant PENDING : i32
        llvm.store %t, %own : i32, !llvm.ptr
        llvm.store %t, %mine : i32, !llvm.ptr<3>
        llvm.call_intrinsic "llvm.nvvm.cp.async.ca.shared.global.4"(%mine, %global) : (!llvm.ptr<3>, !llvm.ptr<1>) -> ()
        llvm.call_intrinsic "llvm.nvvm.cp.async.commit.group"() : () -> ()
        llvm.call_intrinsic "llvm.nvvm.cp.async.wait.group"(%pending) : (i32) -> ()
        gpu.barrier
        %read = llvm.load %mine : !llvm.ptr<3> -> i32
        llvm.store %read, %own : i32, !llvm.ptr"#;
    let with_pending = |groups| run("gpu-emu", 1, &body.replace("PENDING", groups)).unwrap();
    assert_eq!(with_pending("0"), std::array::from_fn(|thread| thread as i32));
    assert_eq!(with_pending("1"), [-1; THREADS]);
}

#[test]
fn floats_lose_what_they_would_on_each_makers_card() {
    let with = |target, bits: i32, ops: &str| {
        let number = format!(
            "%bits = arith.constant {bits} : i32  llvm.store %bits, %own : i32, !llvm.ptr  %x = llvm.load %own : !llvm.ptr -> f32"
        );
        run(target, 1, &format!("{number}  {ops}")).unwrap()[0]
    };
    let add = "%old = llvm.atomicrmw fadd %own, %x monotonic : !llvm.ptr, f32";
    assert_eq!(["gpu-emu", "gpu-emu:64"].map(|target| with(target, 3, add)), [0, 6]);
    let negate = "%y = arith.negf %x : f32  llvm.store %y, %own : f32, !llvm.ptr";
    let negated = ["gpu-emu", "gpu-emu:64"].map(|target| with(target, 0x7fc0_0001, negate) as u32);
    assert_eq!(negated, [0x7fff_ffff, 0xffc0_0001]);
}

#[test]
fn a_missing_wait_gives_stale_data() {
    let bench = Bench::new();
    let is_stale_until_awaited = |_| {
        bench.fill_host(7);
        bench.copy(&*bench.queue, Direction::ToHost).unwrap();
        let early = bench.on_host();
        bench.wait().unwrap();
        assert_eq!(bench.on_host(), [-1; THREADS], "fresh memory is poisoned");
        early == [7; THREADS]
    };
    // More than one try, since this thread may be held up for longer than the stream's patience.
    assert!((0..10).any(is_stale_until_awaited));
}

#[test]
fn a_host_read_of_a_device_pointer_faults() {
    let bench = Bench::new();
    let signal_on_reading = |memory: &Memory| {
        let mut status = 0;
        // SAFETY: the child only makes system calls and reads a byte, which is meant to fault.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::prctl(libc::PR_SET_DUMPABLE, 0);
                libc::signal(libc::SIGSEGV, libc::SIG_DFL);
                libc::_exit(memory.as_ptr().read_volatile().into());
            }
            assert_eq!(libc::waitpid(child, &mut status, 0), child);
        }
        libc::WIFSIGNALED(status).then(|| libc::WTERMSIG(status))
    };
    assert_eq!(signal_on_reading(&bench.host), None);
    assert_eq!(signal_on_reading(&bench.device), Some(libc::SIGSEGV));
}

#[test]
fn work_that_nobody_waits_for_is_done_in_the_end() {
    let (bench, start) = (Bench::new(), Instant::now());
    bench.fill_host(7);
    bench.copy(&*bench.queue, Direction::ToHost).unwrap();
    while bench.on_host() != [-1; THREADS] {
        assert!(start.elapsed() < Duration::from_secs(60), "the stream never ran");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn a_graph_runs_only_when_it_is_replayed() {
    let bench = Bench::new();
    let graph = bench.queue.capture(&mut |queue| bench.copy(queue, Direction::ToDevice)).unwrap();
    let fetch = || {
        bench.copy(&*bench.queue, Direction::ToHost).and_then(|()| bench.wait()).unwrap();
        bench.on_host()
    };
    bench.fill_host(1);
    assert_eq!(fetch(), [-1; THREADS]);
    bench.fill_host(2);
    // SAFETY: the bench keeps both arrays.
    unsafe { graph.replay() }.and_then(|()| bench.wait()).unwrap();
    bench.fill_host(3);
    assert_eq!(fetch(), [2; THREADS]);
}

#[test]
fn shuffles_stay_within_a_warp_and_atomics_reach_across_blocks() {
    for (target, warp) in [("gpu-emu", 32), ("gpu-emu:64", 64)] {
        let body = format!(
            "%one = arith.constant 1 : i32
             %warp = arith.constant {warp} : i32
             %next, %exists = gpu.shuffle down %t, %one, %warp : i32
             %old = llvm.atomicrmw add %own, %next monotonic : !llvm.ptr, i32"
        );
        let next = |thread: i32| if thread % warp == warp - 1 { thread } else { thread + 1 };
        let sums = std::array::from_fn(|thread| 500 * next(thread as i32) - 1);
        assert_eq!(run(target, 500, &body).unwrap(), sums);
    }
}

#[test]
fn threads_that_do_not_all_meet_are_an_error() {
    let by_the_first = |threads: i32, body: &str| {
        let test =
            format!("%n = arith.constant {threads} : i32  %in = arith.cmpi slt, %t, %n : i32");
        run("gpu-emu", 1, &format!("{test}  scf.if %in {{ {body} }}"))
    };
    let shuffle = "%v, %exists = gpu.shuffle idx %t, %n, %n : i32";
    assert_fails(by_the_first(64, "gpu.barrier"), "threads diverge");
    assert_fails(by_the_first(16, shuffle), "threads diverge");
    assert!(by_the_first(32, shuffle).is_ok());
}

#[test]
fn bad_accesses_are_errors() {
    let load = |pointer: &str, ty: &str, at: i32| {
        let place = format!("%p = llvm.getelementptr {pointer}[{at}] : ({ty}) -> {ty}, i32");
        run(
            "gpu-emu",
            1,
            &format!("{place}  %v = llvm.load %p {{alignment = 16}} : {ty} -> vector<4xi32>"),
        )
    };
    assert!(load("%data", "!llvm.ptr", 124).is_ok());
    assert_fails(load("%data", "!llvm.ptr", 128), "out of bounds in device memory");
    assert_fails(load("%data", "!llvm.ptr", 2), "not aligned to 16 bytes");
    assert_fails(load("%tile", "!llvm.ptr<3>", -4), "out of bounds in shared memory");
}

#[test]
fn launches_that_a_device_would_refuse_are_errors() {
    let (bench, block) = (Bench::new(), [THREADS as u32, 1, 1]);
    let launch = |shape, data| bench.launch("gpu-emu", "", shape, data);
    assert_fails(launch([[0, 1, 1], block], &bench.device), "no device runs a grid");
    assert_fails(launch([[1, 70_000, 1], block], &bench.device), "no device runs a grid");
    assert_fails(launch([[1; 3], [128, 16, 1]], &bench.device), "no device runs a block");
    assert_fails(launch([[1; 3], [64, 1, 1]], &bench.device), "compiled for a block of");
    assert_fails(launch([[1; 3], block], &bench.host), "is not in device memory");
}
