//! Compiled programs as ops.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::device::Backend;
use super::dispatch::Wish;
use super::physical::{Compiled, Physical};
use super::{Device, Tensor};
use crate::artifact::Signature;
use crate::frontend::Module;
use crate::runtime::{CacheCounters, CodeCache};
use crate::types::{Result, internal};

/// A module that is called as one op, from [`Context::function`](super::Context::function). Its
/// inputs and results are the leaves of its signature. Clones are the same function.
///
/// It is compiled once for each client on whose devices it runs, and specialised if it has unknown
/// dimensions or host inputs. Host inputs are read where they lie, and never copied to the device.
#[derive(Clone)]
pub struct Function(Arc<Inner>);

struct Inner {
    name: String,
    module: Module,
    default: Device,
    /// For the default device.
    first: Arc<Compiled>,
    /// By client.
    all: CodeCache<Arc<Compiled>>,
    input_count: usize,
    result_count: usize,
}

impl Function {
    pub(super) fn new(name: &str, module: &Module, default: &Device) -> Result<Self> {
        let Backend::Physical(physical) = default.backend() else {
            return Err(internal!("the default device is not physical"));
        };
        let all = CodeCache::new(usize::MAX);
        let first = compile(&all, module, physical)?;
        let signature = first.executable.signature();
        let (input_count, result_count) =
            (signature.argument_leaves().len(), signature.result_leaves().len());
        let (name, module, default) = (name.into(), module.clone(), default.clone());
        Ok(Self(Arc::new(Inner { name, module, default, first, all, input_count, result_count })))
    }

    /// The name of the op.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The types of the parameters and results, and which inputs stay on the host.
    pub fn signature(&self) -> &Signature {
        self.0.first.executable.signature()
    }

    /// The counters of its specialisations for the client of the default device.
    pub fn specializations(&self) -> CacheCounters {
        self.0.first.executable.specializations()
    }

    /// Runs it where its inputs say, as [`Context::execute`](super::Context::execute) does.
    pub fn call(&self, inputs: &[&Tensor]) -> Result<Vec<Tensor>> {
        Wish::Default(&self.0.default).execute(self.into(), inputs)
    }

    pub(super) fn module(&self) -> &Module {
        &self.0.module
    }

    pub(super) fn host_inputs(&self) -> &[usize] {
        &self.signature().host_inputs
    }

    pub(super) fn input_count(&self) -> usize {
        self.0.input_count
    }

    pub(super) fn result_count(&self) -> usize {
        self.0.result_count
    }

    pub(super) fn compiled(&self, physical: &Physical) -> Result<Arc<Compiled>> {
        compile(&self.0.all, &self.0.module, physical)
    }
}

fn compile(
    cache: &CodeCache<Arc<Compiled>>,
    module: &Module,
    physical: &Physical,
) -> Result<Arc<Compiled>> {
    cache.get_or_compile(&physical.client_id.to_le_bytes(), || {
        Ok(Arc::new(Compiled { executable: physical.client.compile(module)?, results: Vec::new() }))
    })
}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Function({}: {})", self.name(), self.signature())
    }
}
