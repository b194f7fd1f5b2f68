//! What is too large, too deep or endless. Each refusal must come within caps on memory and time.

use std::io::Write;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::time::{Duration, Instant};

use hloom::{CancelToken, Client, ErrorKind, ExecuteOptions, HostArray, Module};

use crate::workspace::{Workspace, finish};

const ENDLESS: &str = "
    func.func @main(%x: tensor<f32>) -> tensor<f32> {
      %y = stablehlo.while(%carry = %x) : tensor<f32>
      cond {
        %always = stablehlo.compare EQ, %carry, %x : (tensor<f32>, tensor<f32>) -> tensor<i1>
        stablehlo.return %always : tensor<i1>
      } do {
        %same = stablehlo.multiply %carry, %carry : tensor<f32>
        stablehlo.return %same : tensor<f32>
      }
      return %y : tensor<f32>
    }";

/// The error of a command that may map 4 GB, use 64 MB for arrays, and compute for 10 s.
fn refusal(workspace: &Workspace, line: &str) -> String {
    let mut command = workspace.command(line);
    cap(&mut command, libc::RLIMIT_AS, 4 << 30);
    cap(&mut command, libc::RLIMIT_CPU, 10);
    finish(1, command.env("HLOOM_MEMORY_LIMIT", "64M").args(["--threads", "1"]))
}

fn cap(command: &mut std::process::Command, resource: u32, most: u64) {
    let limit = libc::rlimit { rlim_cur: most, rlim_max: most };
    // SAFETY: between fork and exec, the closure makes one system call and allocates nothing.
    unsafe {
        command.pre_exec(move || match libc::setrlimit(resource, &limit) {
            0 => Ok(()),
            _ => Err(std::io::Error::last_os_error()),
        })
    };
}

fn iotas(ty: &str, count: usize) -> String {
    let (types, values) = (vec![ty; count].join(", "), vec!["%x"; count].join(", "));
    format!(
        "func.func @main() -> ({types}) {{
           %x = stablehlo.iota dim = 0 : {ty}
           return {values} : {types}
         }}"
    )
}

/// Functions `@f0` to `@f{depth}`, each of which calls the next twice.
fn doubling_calls(depth: usize, last: &str) -> String {
    let function = |number: usize, callee: &str| {
        format!(
            "func.func @f{number}(%x: tensor<f32>) -> tensor<f32> {{
               %y = call @{callee}(%x) : (tensor<f32>) -> tensor<f32>
               %z = call @{callee}(%y) : (tensor<f32>) -> tensor<f32>
               return %z : tensor<f32>
             }}\n"
        )
    };
    let chain: String = (0..depth).map(|at| function(at, &format!("f{}", at + 1))).collect();
    let leaf = "func.func @leaf(%x: tensor<f32>) -> tensor<f32> {
        %y = stablehlo.sine %x : tensor<f32>
        return %y : tensor<f32>
    }";
    (chain + &function(depth, last) + leaf).replace("@f0", "@main")
}

/// A function whose type is the last of 60 aliases, each of which is `form` of the one before.
fn doubling_aliases(form: &str) -> String {
    let alias = |at| format!("!t{} = {}\n", at + 1, form.replace('_', &format!("!t{at}")));
    let aliases: String = (0..60).map(alias).collect();
    format!("!t0 = tensor<f32>\n{aliases} func.func @main(%x: !t60) {{ return }}")
}

fn nested_branches(depth: usize) -> String {
    let (open, close) =
        ("\"stablehlo.case\"(%x) ({\n", "stablehlo.return }) : (tensor<i32>) -> ()\n");
    let function = |name, inner: &str| {
        let (opens, closes) = (open.repeat(depth / 2), close.repeat(depth / 2));
        format!("func.func @{name}(%x: tensor<i32>) {{ {opens}{inner}{closes} return }}\n")
    };
    function("main", "func.call @inner(%x) : (tensor<i32>) -> ()\n") + &function("inner", "")
}

#[test]
fn a_program_past_a_limit_is_refused() {
    let workspace = Workspace::new();
    for (source, cause) in [
        ("module {".repeat(100_000), "nested more than 200 levels deep"),
        (iotas(&format!("tensor<{}f32>", "1x".repeat(65)), 1), "at most 64 are allowed"),
        (iotas("tensor<4294967296x4294967296xf32>", 1), "does not fit in 63 bits"),
        (nested_branches(102), "regions are nested over 100 deep"),
        (doubling_aliases("tuple<_, _>"), "this alias has over 4194304 parts"),
        (doubling_aliases("() -> (_, _)"), "this alias has over 4194304 parts"),
        (doubling_calls(1, "f0"), "cannot be recursive"),
        (doubling_calls(60, "leaf"), "with its calls inlined, the program has over"),
        (iotas("tensor<1000000000000xf32>", 1), "result 0: out of memory"),
        // Each of these results would fit alone.
        (iotas("tensor<6000000xf32>", 3), "result 2: out of memory"),
    ] {
        workspace.write("large.mlir", source);
        let error = refusal(&workspace, "run large.mlir");
        assert!(error.contains(cause), "{error:.300}");
    }
}

#[test]
fn an_archive_that_unpacks_to_too_much_is_refused() {
    let workspace = Workspace::new();
    let header = "{'descr': '<f4', 'fortran_order': False, 'shape': (100000000,), }\n";
    let mut archive =
        zip::ZipWriter::new(std::fs::File::create(workspace.path("big.npz")).unwrap());
    archive.start_file("arg0.npy", zip::write::SimpleFileOptions::default()).unwrap();
    let start = [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes()].concat();
    archive.write_all(&start).unwrap();
    archive.finish().unwrap();
    let error = refusal(&workspace, "run add.mlir --inputs big.npz");
    assert!(error.contains("big.npz: arg0: out of memory: cannot allocate 400000000"), "{error}");
}

#[test]
fn a_deadline_stops_an_endless_loop() {
    let client = Client::cpu().unwrap();
    let executable = client.compile(&Module::new(ENDLESS)).unwrap();
    let run = |x: f32, patience| {
        let token = CancelToken::with_deadline(Instant::now() + patience).unwrap();
        let x = client.device().upload(&HostArray::scalar(x)).unwrap();
        let outputs =
            executable.execute_with([x.lend()], &ExecuteOptions::default().cancel_with(&token));
        outputs.map(|outputs| outputs[0].to_vec::<f32>().unwrap()).map_err(hloom::Error::from)
    };
    assert_eq!(
        run(1.0, Duration::from_millis(20)).unwrap_err().kind(),
        ErrorKind::DeadlineExceeded
    );
    assert_eq!(run(2.0, Duration::from_secs(3600)).unwrap(), [4.0]);
}

#[test]
fn an_interrupt_or_a_failed_write_leaves_the_old_output() {
    let workspace = Workspace::new();
    workspace.write("out.npz", "old");
    workspace.write("endless.mlir", ENDLESS);
    let mut command = workspace.command("run endless.mlir --inputs 1 --output out.npz");
    cap(&mut command, libc::RLIMIT_CPU, 20);
    // SAFETY: `signal` is safe between fork and exec. A shell's background jobs ignore interrupts.
    unsafe { command.pre_exec(|| Ok(_ = libc::signal(libc::SIGINT, libc::SIG_DFL))) };
    let mut child = command.spawn().unwrap();
    std::thread::sleep(Duration::from_millis(500));
    // SAFETY: the process is our child, and has not been waited for.
    unsafe { libc::kill(child.id() as i32, libc::SIGINT) };
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGINT));
    assert_eq!(workspace.read("out.npz"), b"old");

    workspace.write("large.mlir", iotas("tensor<1000000xf32>", 1));
    let mut command = workspace.command("run large.mlir --output out.npz");
    cap(&mut command, libc::RLIMIT_FSIZE, 1 << 20);
    assert!(!command.output().unwrap().status.success());
    assert_eq!(workspace.read("out.npz"), b"old");

    let error = refusal(&workspace, "run endless.mlir --inputs 1 --output absent/out.npz");
    assert!(error.contains("absent/out.npz: its folder does not exist"), "{error}");
}
