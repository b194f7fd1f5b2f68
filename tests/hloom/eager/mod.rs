//! Eager execution, on the CPU and on the emulated GPU.

/// Makes a test on each platform of each function that takes a [`Rig`].
macro_rules! on_each_platform {
    ($($test:ident),* $(,)?) => {
        on_each_platform!(@ cpu, Cpu, $($test)*);
        on_each_platform!(@ gpu, GpuEmu, $($test)*);
    };
    (@ $module:ident, $platform:ident, $($test:ident)*) => {
        mod $module {$(
            #[test]
            fn $test() {
                super::$test(&super::Rig::new(hloom::Platform::$platform, Default::default()));
            }
        )*}
    };
}

mod cache;
mod custom;
mod functions;
mod named;
mod ops;
mod placement;
mod real_devices;
mod variables;

// Built here as a user's code would be, which shows that they need nothing private.
#[path = "../../../src/eager/logging.rs"]
mod logging;
#[path = "../../../src/eager/parallel.rs"]
mod parallel;

use std::fmt::Debug;
use std::sync::{Arc, Mutex};

use hloom::eager::*;
use hloom::{Client, ClientOptions, Element, HostArray, Platform, Result};

const CUSTOM: &str = "/job:localhost/replica:0/task:0/device:CUSTOM:15";

/// A context with two devices of one platform.
struct Rig {
    client: Client,
    context: Context,
    first: Device,
    second: Device,
    host: Device,
}

/// The lines that a logging device has written.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl Rig {
    fn new(platform: Platform, options: ContextOptions) -> Self {
        let client = ClientOptions::default().platform(platform).devices(2).threads(1);
        let client = Client::new(client).unwrap();
        let context = Context::new(options.client(&client)).unwrap();
        let kind = if platform == Platform::Cpu { "CPU" } else { "GPU" };
        let [first, second] = [0, 1].map(|id| context.device(&format!("{kind}:{id}")).unwrap());
        let host = context.device("CPU:0").unwrap();
        Self { client, context, first, second, host }
    }

    fn with(&self, options: ContextOptions) -> Self {
        Self::new(self.client.platform(), options)
    }

    fn array<T: Element>(&self, dims: impl AsRef<[i64]>, values: &[T]) -> Tensor {
        self.context.tensor(&HostArray::new(dims, values).unwrap()).unwrap()
    }

    fn floats(&self, values: &[f32]) -> Tensor {
        floats_on(&self.first, values)
    }

    fn logging(&self, name: &str, target: &Device) -> (Device, Log) {
        let log = Log::default();
        let lines = log.0.clone();
        let device =
            logging::Logging::new(target, move |line| lines.lock().unwrap().push(line.into()));
        (self.context.register(name, device).unwrap(), log)
    }
}

impl Log {
    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

fn floats_on(device: &Device, values: &[f32]) -> Tensor {
    device.tensor(&HostArray::vector(values)).unwrap()
}

#[track_caller]
fn floats(tensor: &Tensor) -> Vec<f32> {
    tensor.to_vec().unwrap()
}

#[track_caller]
fn assert_fails<T: Debug>(outcome: Result<T>, causes: &[&str]) {
    let message = outcome.unwrap_err().to_string();
    assert!(causes.iter().all(|cause| message.contains(cause)), "{message}");
}
