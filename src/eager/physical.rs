//! Runs ops on a client's device.
//!
//! An op that is in the cache touches no MLIR and formats no text, unless a closure of it captures.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use smallvec::SmallVec;

use super::op::{Builtin, Form};
use super::program::{Input, Key, OpProgram, Quantized};
use super::{Device, Op, Tensor};
use crate::client::Client;
use crate::runtime::{self, Argument, Buffer, Executable, ExecuteOptions, Platform};
use crate::types::{Result, invalid};

type Few<T> = SmallVec<[T; 4]>;

pub(super) struct Physical {
    pub device: runtime::Device,
    pub client: Client,
    /// The devices that have the same can run the same executables.
    pub client_id: u64,
    options: ExecuteOptions,
}

pub(super) struct Compiled {
    pub executable: Executable,
    /// It may be empty if no result is quantized.
    pub results: Vec<Quantized>,
}

impl Physical {
    pub fn all_of(client: &Client) -> impl Iterator<Item = Self> {
        static CLIENTS: AtomicU64 = AtomicU64::new(0);
        let client_id = CLIENTS.fetch_add(1, Relaxed);
        client.devices().iter().map(move |device| Self {
            device: device.clone(),
            client: client.clone(),
            client_id,
            options: ExecuteOptions::default().device(device),
        })
    }

    pub fn is_cpu(&self) -> bool {
        self.device.platform() == Platform::Cpu
    }

    /// Runs an op that has admitted its inputs. `device` is the one that this belongs to.
    pub fn execute(&self, device: &Device, op: Op, inputs: &[&Tensor]) -> Result<Vec<Tensor>> {
        if let Form::Builtin(builtin) = op.0 {
            return run_builtin(device, builtin, inputs);
        }
        // Only a physical tensor has a type to compile for, and only the code knows its host inputs.
        let mut inputs: Few<_> = inputs.iter().copied().map(Cow::Borrowed).collect();
        for (position, input) in inputs.iter_mut().enumerate() {
            if input.device().physical().is_none() {
                let target = if op.has_host_input(position) { device.host() } else { device };
                *input = Cow::Owned(input.bring_to(target)?);
            }
        }
        let compiled = self.compiled(device, op, &inputs)?;
        let Compiled { executable, results } = &*compiled;
        for (position, input) in inputs.iter_mut().enumerate() {
            if input.device() != device && !executable.signature().host_inputs.contains(&position) {
                *input = Cow::Owned(input.bring_to(device)?);
            }
        }

        let mut buffers = Few::new();
        for input in &inputs[usize::from(op.writes_variable())..] {
            buffers.push(input.buffer()?);
        }
        let lent = buffers.iter().map(|buffer| buffer.lend());
        if op.writes_variable() {
            return self.update(executable, &inputs[0], lent).map(|()| Vec::new());
        }
        let outputs = executable.execute_with(lent, &self.options)?;
        let tensor = |(position, buffer)| {
            Tensor::dense(device, buffer, results.get(position).cloned().flatten())
        };
        Ok(outputs.into_iter().enumerate().map::<Tensor, _>(tensor).collect())
    }

    fn compiled(&self, device: &Device, op: Op, inputs: &[Cow<Tensor>]) -> Result<Arc<Compiled>> {
        if let Form::Function(function) = op.0 {
            return function.compiled(self);
        }
        let mut types = Few::<Input>::new();
        for input in inputs {
            types.push(input.ty()?);
        }
        let (mut key, mut built) = (Key::default(), None);
        key.add((self.client_id, op.0, &types[..]));
        if op.captures() {
            key.add(built.insert(op.program(&types)?).module.as_bytes());
        }
        device.shared().cache.get_or_compile(key.as_bytes(), || {
            let OpProgram { module, results } = built.map_or_else(|| op.program(&types), Ok)?;
            Ok(Arc::new(Compiled { executable: self.client.compile(&module)?, results }))
        })
    }

    /// Runs an executable whose result takes the place of its first argument.
    fn update<'a>(
        &self,
        executable: &Executable,
        variable: &Tensor,
        others: impl Iterator<Item = Argument<'a>>,
    ) -> Result<()> {
        variable.slot()?.replace(|old| {
            // Code that calls out can fail halfway. While there is a second owner, it writes a copy.
            let kept = executable.calls_out().then(|| old.clone());
            let arguments = [Buffer::donate(old)].into_iter().chain(others);
            match executable.execute_with(arguments, &self.options) {
                Ok(outputs) => Ok(outputs[0].clone()),
                Err(failure) => {
                    let error = (*failure).clone();
                    Err((error, kept.or_else(|| failure.into_donated().pop())))
                }
            }
        })
    }
}

fn run_builtin(device: &Device, builtin: Builtin, inputs: &[&Tensor]) -> Result<Vec<Tensor>> {
    let value = inputs[inputs.len() - 1].bring_to(device)?;
    let (buffer, (_, quantized)) = (value.buffer()?.into_owned(), value.ty()?);
    Ok(match builtin {
        Builtin::Identity | Builtin::ReadVariable => {
            vec![Tensor::dense(device, buffer, quantized.clone())]
        }
        Builtin::Variable => vec![Tensor::resource(device, buffer, quantized.clone())],
        Builtin::AssignVariable => {
            let (shape, own) = inputs[0].ty()?;
            if (shape, own) != value.ty()? {
                let given = if shape == buffer.shape() {
                    "another quantization".into()
                } else {
                    buffer.shape().to_string()
                };
                return Err(invalid!("a variable of {shape} cannot be assigned {given}"));
            }
            inputs[0].slot()?.write(buffer);
            Vec::new()
        }
    })
}
