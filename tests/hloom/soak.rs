//! Compiles, runs and drops programs over and over, and checks that the process does not grow.
//!
//! `HLOOM_SOAK=10000` sets the number of cycles, and of ops.

use std::process::Command;
use std::{env, fs, thread};

use hloom::eager::{Context, ContextOptions, ShapeOps};
use hloom::{Client, ClientOptions, CompileOptions, ExecuteOptions, HostArray, Module, Platform};

const THREADS: usize = 4;
const KINDS: usize = 6;

/// What the process holds.
#[derive(Debug)]
struct Usage {
    heap_bytes: usize,
    mappings: usize,
    files: usize,
}

impl Usage {
    fn now() -> Self {
        // SAFETY: it only reads the allocator's counters.
        let heap = unsafe { libc::mallinfo2() };
        // Those without a name are the stacks and heaps that the C library keeps for new threads.
        let maps = fs::read_to_string("/proc/self/maps").unwrap();
        Self {
            heap_bytes: heap.uordblks + heap.hblkhd,
            mappings: maps.lines().filter(|line| line.contains('/')).count(),
            files: fs::read_dir("/proc/self/fd").unwrap().count(),
        }
    }
}

/// Runs the current test in a process of its own, where other tests do not count.
fn alone(test: impl FnOnce(Option<usize>)) {
    const INSIDE: &str = "HLOOM_SOAK_ALONE";
    if env::var_os(INSIDE).is_some() {
        return test(env::var("HLOOM_SOAK").ok().map(|count| count.parse().unwrap()));
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap(), "--nocapture"]).env(INSIDE, "1");
    let output = command.output().unwrap();
    let printed = crate::support::text(&[output.stdout, output.stderr].concat());
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
    println!("{printed}");
}

/// Doubles a vector twice, in a loop that counts to `number`.
fn program(size: &str, number: usize) -> Module {
    Module::new(format!(
        "!t = tensor<{size}xi64>
        func.func @main(%x: !t) -> !t {{
          %zero = stablehlo.constant dense<0> : tensor<i64>
          %end:2 = stablehlo.while(%total = %zero, %y = %x) : tensor<i64>, !t cond {{
            %limit = stablehlo.constant dense<{number}> : tensor<i64>
            %again = stablehlo.compare LT, %total, %limit : (tensor<i64>, tensor<i64>) -> tensor<i1>
            stablehlo.return %again : tensor<i1>
          }} do {{
            %step = stablehlo.constant dense<{half}> : tensor<i64>
            %next = stablehlo.add %total, %step : tensor<i64>
            %twice = stablehlo.add %y, %y : !t
            stablehlo.return %next, %twice : tensor<i64>, !t
          }}
          return %end#1 : !t
        }}",
        half = number / 2 + 1
    ))
}

/// No two cycles have the same program.
fn cycle(shared: &Client, number: usize) {
    let (argument, expected) = (HostArray::vector(&[1i64, 2]), [HostArray::vector(&[4i64, 8])]);
    let module = |size| program(size, number + 10);
    let run =
        |client: &Client, size| client.compile(&module(size))?.run(std::slice::from_ref(&argument));
    let fresh =
        |platform| Client::new(ClientOptions::default().platform(platform).threads(2)).unwrap();
    match number % KINDS {
        0 => assert_eq!(run(shared, "2").unwrap(), expected),
        1 => assert_eq!(run(shared, "?").unwrap(), expected),
        2 => assert_eq!(run(&fresh(Platform::GpuEmu), "2").unwrap(), expected),
        3 => assert!(run(shared, "2x").is_err()),
        4 => {
            let client = fresh(Platform::Cpu);
            let (executable, device) = (client.compile(&module("2")).unwrap(), client.device());
            let (stream, buffer) = (device.stream().unwrap(), device.upload(&argument).unwrap());
            let queued = stream.execute(&executable, [buffer.donate()], &ExecuteOptions::default());
            assert_eq!([queued.unwrap().results()[0].to_host().unwrap()], expected);
        }
        _ => {
            let context = Context::new(ContextOptions::default().client(shared)).unwrap();
            let variable = context.variable(&context.tensor(&argument).unwrap()).unwrap();
            variable.update([], |old, []| old * 4 + number as i64 - number as i64).unwrap();
            assert_eq!([variable.read().to_host().unwrap()], expected);
        }
    }
}

#[test]
fn cycles_on_several_threads_leave_nothing_behind() {
    alone(|count| {
        let client = Client::cpu().unwrap();
        let run = |cycles: std::ops::Range<usize>| {
            let share = |first| {
                cycles.clone().skip(first).step_by(THREADS).for_each(|it| cycle(&client, it))
            };
            // Only joining waits for what a thread frees as it ends.
            thread::scope(|scope| {
                let threads: Vec<_> =
                    (0..THREADS).map(|first| scope.spawn(move || share(first))).collect();
                threads.into_iter().for_each(|thread| thread.join().unwrap());
            });
            // A large program takes with it the context that small ones hand on to each other.
            let large = [program("2", 0).as_bytes(), &[b' '; 1 << 20]].concat();
            client.compile(&Module::new(large)).unwrap();
            Usage::now()
        };
        let (warm, count) = (2 * KINDS, count.unwrap_or(6 * KINDS));
        let (before, after) = (run(0..warm), run(warm..warm + count));
        println!("{count} cycles: from {before:?} to {after:?}");
        assert_eq!((after.files, after.mappings), (before.files, before.mappings));
        assert!(after.heap_bytes < before.heap_bytes + (64 << 10));
    });
}

#[test]
fn cached_ops_hold_no_files_and_a_bounded_number_of_mappings() {
    alone(|count| {
        let (count, capacity) = count.map_or((12, 8), |count| (count, count.min(4096)));
        let context = Context::new(ContextOptions::default().cache_capacity(capacity)).unwrap();
        let x = context.tensor(&HostArray::scalar(1u8)).unwrap();
        let before = Usage::now();
        (1..=count as i64).for_each(|size| assert_eq!(x.broadcast([size]).count().unwrap(), size));
        let after = Usage::now();
        println!("{count} ops: from {before:?} to {after:?}");
        assert_eq!((context.cache().entries, after.files), (capacity, before.files));
        assert!(after.mappings <= before.mappings + 4 * capacity);
    });
}

#[test]
fn the_first_compilation_of_a_process_gives_the_same_bytes_as_later_ones() {
    alone(|_| {
        let compile =
            |size| program(size, 100).compile_for("cpu", &CompileOptions::default()).unwrap();
        let [first, _, again] = ["1000", "7x9", "1000"].map(compile);
        assert!(first.to_bytes().unwrap() == again.to_bytes().unwrap());
    });
}

#[test]
fn compiling_leaves_the_signals_to_their_owner() {
    alone(|_| {
        // The C library takes the two after 31 for itself once there are threads.
        let handled = || {
            let status = fs::read_to_string("/proc/self/status").unwrap();
            let mask = status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap();
            u64::from_str_radix(mask.trim(), 16).unwrap() & ((1 << 31) - 1)
        };
        let before = handled();
        cycle(&Client::cpu().unwrap(), 0);
        assert_eq!(handled(), before);
    });
}
