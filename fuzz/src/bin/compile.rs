//! From the verifier to code: what verifies must compile or be refused, and must run without a crash.
#![no_main]

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use hloom::{
    Buffer, CancelToken, Client, ClientOptions, CompileOptions, ExecuteOptions, HostArray, Module,
    Platform, Result, Scalar, Shape,
};
use hloom_fuzz::{accepted, examine, mutate_program, tokens};

libfuzzer_sys::fuzz_target!(|input: &[u8]| if let Ok(text) = str::from_utf8(input) {
    examine(input, || _ = accepted(compile_and_run(text)));
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    mutate_program(data, size, most, seed, 5)
});

static CLIENTS: LazyLock<[Client; 2]> = LazyLock::new(|| {
    [Platform::Cpu, Platform::GpuEmu].map(|platform| {
        Client::new(ClientOptions::default().platform(platform).threads(1)).unwrap()
    })
});

fn compile_and_run(text: &str) -> Result<()> {
    // The input's length chooses, so that a finding is just a program.
    let [cpu, gpu] = &*CLIENTS;
    let (client, optimize) = [(cpu, true), (cpu, true), (cpu, false), (gpu, true)][text.len() % 4];
    let options = CompileOptions::default().optimize(optimize);
    let executable = client.compile_with(&Module::new(text), &options)?;
    if has_large_size(text) {
        return Ok(());
    }
    let argument = |shape: Option<&Shape>| match shape {
        Some(shape) => client.device().upload(&counting(shape)?),
        None => client.device().token(),
    };
    let arguments = executable.signature().argument_leaves().into_iter().map(argument);
    let arguments: Vec<_> = arguments.collect::<Result<_>>()?;
    let deadline = CancelToken::with_deadline(Instant::now() + Duration::from_millis(200))?;
    let options = ExecuteOptions::default().cancel_with(&deadline);
    executable.execute_with(arguments.into_iter().map(Buffer::donate), &options)?;
    Ok(())
}

/// A deadline does not stop a kernel that has begun.
fn has_large_size(text: &str) -> bool {
    tokens(text).windows(2).any(|pair| pair[1] == "x" && pair[0].len() > 3)
}

/// Of small numbers, which can be sizes and indices.
fn counting(shape: &Shape) -> Result<HostArray> {
    let dims = shape.dims().iter().map(|&size| if size == Shape::UNKNOWN { 2 } else { size });
    let shape = Shape::new(shape.element(), dims.collect::<Vec<_>>());
    let values = (0..shape.count()).map(|position| Scalar::Integer(i128::from(position + 1) % 2));
    HostArray::from_values(shape, values)
}
