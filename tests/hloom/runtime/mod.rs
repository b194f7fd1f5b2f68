//! The runtime, through the public API alone.
//!
//! A test that is not about one platform takes its clients from [`clients`], so that it runs on
//! every platform that the machine has.

mod callbacks;
mod client;
mod command_line;
mod custom_calls;
mod dlpack;
mod donation;
mod drivers;
mod foreign;
mod gpus;
mod host_placement;
mod libraries;
mod specialization;
mod streams;

use std::fmt::Debug;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use hloom::{
    Allocator, Buffer, Client, ClientOptions, CustomCall, Error, ErrorKind, Executable, Memory,
    Module, Platform, Result,
};

pub const ADD: &str = "func.func @main(%a: tensor<2xf32>, %b: tensor<2xf32>) -> tensor<2xf32> {
  %sum = stablehlo.add %a, %b : tensor<2xf32>
  return %sum : tensor<2xf32>
}";

/// A new client of each platform that this machine has.
fn clients() -> impl Iterator<Item = Client> {
    clients_with(|options| options.threads(3).devices(1))
}

pub fn gpu_clients() -> impl Iterator<Item = Client> {
    clients().filter(|client| client.platform() != Platform::Cpu)
}

/// `HLOOM_TEST_DEVICES`, such as `cpu,cuda`, names the devices instead, and they must be there.
fn clients_with(options: impl Fn(ClientOptions) -> ClientOptions) -> impl Iterator<Item = Client> {
    let demanded = std::env::var("HLOOM_TEST_DEVICES").ok();
    let names = demanded.as_deref().unwrap_or("cpu,gpu-emu,cuda,rocm").split(',');
    let devices: Vec<ClientOptions> = names.map(|name| name.parse().unwrap()).collect();
    devices.into_iter().filter_map(move |device| match Client::new(options(device)) {
        Err(error) if error.kind() == ErrorKind::Unavailable && demanded.is_none() => None,
        client => Some(client.unwrap()),
    })
}

fn compile(client: &Client, program: &str) -> Executable {
    client.compile(&Module::new(program)).unwrap()
}

fn vector(client: &Client, values: &[f32]) -> Buffer {
    client.device().upload_slice([values.len() as i64], values).unwrap()
}

fn scalar(client: &Client, value: f32) -> Buffer {
    client.device().upload_slice([], &[value]).unwrap()
}

fn floats(buffer: &Buffer) -> Vec<f32> {
    buffer.to_vec().unwrap()
}

#[track_caller]
fn assert_fails<T: Debug>(
    result: Result<T, impl Into<Error>>,
    kind: ErrorKind,
    fragments: &[&str],
) {
    let error = result.map_err(Into::into).unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    for fragment in fragments {
        assert!(error.message().contains(fragment), "`{fragment}` is not in: {error}");
    }
}

/// Counts the blocks that it gives, and refuses to have more than `limit` out at once.
struct CountingAllocator {
    inner: Arc<dyn Allocator>,
    limit: usize,
    given: AtomicUsize,
    /// Each block that is out holds a reference.
    out: Arc<()>,
}

impl CountingAllocator {
    fn new(client: &Client, limit: usize) -> Arc<Self> {
        Arc::new(Self {
            inner: client.device().allocator(),
            limit,
            given: 0.into(),
            out: Arc::new(()),
        })
    }

    fn live(&self) -> usize {
        Arc::strong_count(&self.out) - 1
    }
}

impl Allocator for CountingAllocator {
    fn allocate(&self, bytes: usize) -> Result<Memory> {
        if self.live() >= self.limit {
            return Err(Error::new(ErrorKind::ResourceExhausted, "over the quota"));
        }
        self.given.fetch_add(1, SeqCst);
        Ok(self.inner.allocate(bytes)?.with_guard(self.out.clone()))
    }
}
