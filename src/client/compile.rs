//! Compiling, in one step or in two.

use std::path::Path;

use super::Client;
use super::precompute::{evaluate, frozen};
use super::specialize::{self, Specializations};
use crate::artifact::{Alias, Aliasing, Artifact, Signature};
use crate::backend::{self, Compiled};
use crate::codegen::schedule::target::{GpuTarget, LlvmEffort};
use crate::frontend::Module;
use crate::ir::grid::Grid;
use crate::runtime::{Buffer, Device, Executable};
use crate::types::{Result, invalid};

/// How to compile a module.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CompileOptions(backend::Options);

impl CompileOptions {
    /// With `false`, as with `-O0`: no fusion, no reuse of buffers, no vectors and one thread.
    pub fn optimize(self, optimize: bool) -> Self {
        Self(backend::Options { optimize, ..self.0 })
    }

    /// How hard LLVM works. The default is [`LlvmEffort::Full`], or `Quick` without optimisation.
    pub fn llvm_effort(self, effort: LlvmEffort) -> Self {
        Self(backend::Options { llvm_effort: Some(effort), ..self.0 })
    }

    /// Makes the code time its kernels for [`Executable::execute_profiled`].
    pub fn profile(self, profile: bool) -> Self {
        Self(backend::Options { profile, ..self.0 })
    }

    /// Makes a GPU give the same bits in every run, as the CPU always does. Scatters that add floats
    /// then use no atomics, and are slower.
    pub fn deterministic(self, deterministic: bool) -> Self {
        Self(backend::Options { deterministic, ..self.0 })
    }

    /// Compiles a program of one tiny kernel sooner, to code that may take microseconds longer.
    /// It suits a client that compiles op by op, and takes that long for a call anyway.
    pub fn frugal(self, frugal: bool) -> Self {
        Self(backend::Options { frugal, ..self.0 })
    }

    /// Writes the IR after each pass into `folder`, as `00-input.mlir`, `01-PASS.mlir` and so on.
    pub fn dump_to(self, folder: impl AsRef<Path>) -> Self {
        Self(backend::Options { dump: Some(folder.as_ref().into()), ..self.0 })
    }

    /// The function to compile. The default is `main`, or else the module's only function.
    pub fn entry(self, name: &str) -> Self {
        Self(backend::Options { entry: Some(name.into()), ..self.0 })
    }

    /// The grid for [`Executable::execute_grid`]. The default is the module's `mhlo.num_replicas`
    /// by its `mhlo.num_partitions`.
    pub fn grid(self, replicas: usize, partitions: usize) -> Self {
        let grid = Grid { replicas: replicas as i64, partitions: partitions as i64 };
        Self(backend::Options { grid: Some(grid), ..self.0 })
    }

    /// How many devices a sharded program may use. With too few it is refused, but for one, on which
    /// it runs whole. By default it runs whole, if it can, on a client that has too few, and as an
    /// artifact of [`Module::compile_for`].
    pub fn devices(self, devices: usize) -> Self {
        Self(backend::Options { devices: Some(devices), ..self.0 })
    }

    /// Adds an alias to those that the program states.
    pub fn alias(mut self, alias: Alias) -> Self {
        self.0.aliases.push(alias);
        self
    }

    /// Makes a result that is just an argument share that argument's memory, even if it is lent.
    pub fn alias_passthrough(self, alias_passthrough: bool) -> Self {
        Self(backend::Options { alias_passthrough, ..self.0 })
    }

    /// Makes the argument at `position` a constant with this value, which is then transposed, scaled
    /// and packed once, when compiling. The executable holds it, and takes only the other arguments.
    /// Positions count the leaves of the program's own parameters.
    pub fn freeze(mut self, position: usize, value: &Buffer) -> Result<Self> {
        self.0.frozen.insert(position, frozen(value)?);
        Ok(self)
    }

    /// Makes [`Module::compile_for`] and [`Module::listing`] settle a program's unknown dimensions
    /// and host inputs by these arguments. `signature` is that of the program's executable.
    pub fn for_arguments<'a>(
        self,
        signature: &Signature,
        arguments: impl IntoIterator<Item = &'a Buffer>,
    ) -> Result<Self> {
        let arguments = Some(specialize::actuals(signature, &Vec::from_iter(arguments))?);
        Ok(Self(backend::Options { arguments, ..self.0 }))
    }

    /// How many specialisations the executable keeps: those that were used last. The default is 64.
    pub fn max_specializations(self, max_specializations: usize) -> Self {
        Self(backend::Options { max_specializations, ..self.0 })
    }

    /// The platforms that JAX has exported the program for, in its order: `Exported.platforms`.
    /// The program then takes no platform index, and runs what it has for the device's platform,
    /// or else for `cpu`. What `Exported.serialize()` writes lists them itself.
    pub fn platforms(self, platforms: impl IntoIterator<Item: Into<String>>) -> Self {
        let platforms = platforms.into_iter().map(Into::into).collect();
        Self(backend::Options { platforms, ..self.0 })
    }
}

/// A module that has been optimised, and that [`Client::generate`] makes an executable of.
#[derive(Clone, Debug)]
pub struct OptimizedModule(backend::Optimized);

impl OptimizedModule {
    /// The types of the parameters and results.
    pub fn signature(&self) -> &Signature {
        &self.0.signature
    }

    /// Which results will live in the memory of arguments.
    pub fn aliasing(&self) -> &Aliasing {
        &self.0.aliasing
    }
}

impl Client {
    /// Compiles a module with the default options, and loads it.
    pub fn compile(&self, module: &Module) -> Result<Executable> {
        self.compile_with(module, &CompileOptions::default())
    }

    /// Compiles a module, and loads it. If it has unknown dimensions or host inputs, it is only
    /// verified now, and compiled for the arguments of each execution that brings new ones.
    pub fn compile_with(&self, module: &Module, options: &CompileOptions) -> Result<Executable> {
        let (device, options) = (self.device().clone(), options.for_device(self.device()));
        let entry = self.entry(module, &options);
        if let Some(artifact) = entry.recall() {
            return Executable::load(artifact, device);
        }
        match backend::compile_or_defer(module, &options, evaluate)? {
            Compiled::Code(artifact) => Executable::load(entry.keep(*artifact), device),
            Compiled::Unspecialized(unspecialized) => {
                let specializer =
                    Specializations::new(module, options, &unspecialized.signature, self);
                Ok(Executable::generic(unspecialized, device, specializer))
            }
        }
    }

    /// The first half of compiling: verifies and optimises a module, and settles its aliases.
    pub fn optimize(&self, module: &Module, options: &CompileOptions) -> Result<OptimizedModule> {
        backend::optimize(module, &options.for_device(self.device())).map(OptimizedModule)
    }

    /// The second half of compiling: generates the code, and loads it.
    pub fn generate(&self, optimized: &OptimizedModule) -> Result<Executable> {
        Executable::load(backend::generate(&optimized.0, evaluate)?, self.device().clone())
    }
}

/// A form of generated code that a person can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Listing {
    /// LLVM IR, after optimisation.
    Llvm,
    /// Assembly.
    Assembly,
    /// The kernels and the arrays between them, as a graph for Graphviz.
    Graph,
}

impl Module {
    /// How many devices the program is sharded over under these options, or else 1.
    pub fn devices(&self, options: &CompileOptions) -> Result<usize> {
        backend::devices(self, &options.0)
    }

    /// The types of the parameters and results that the program has under these options. It is only
    /// read and verified for this.
    pub fn signature(&self, options: &CompileOptions) -> Result<Signature> {
        backend::signature(self, &options.0)
    }

    /// Compiles the module for a `target` that need not be this machine: `cpu`, a processor such as
    /// `cpu:x86-64-v3`, or a GPU such as `cuda:sm_90`. The same input gives the same bytes.
    pub fn compile_for(&self, target: &str, options: &CompileOptions) -> Result<Artifact> {
        backend::compile(self, &options.for_target(target)?, evaluate)
    }

    /// The code that compiling generates for `target`. That is `cpu` for the host, `cpu:NAME` for a
    /// processor as LLVM names it, or a GPU such as `cuda:sm_90`, whose kernels are then listed.
    pub fn listing(
        &self,
        target: &str,
        options: &CompileOptions,
        listing: Listing,
    ) -> Result<String> {
        let listing = match listing {
            Listing::Llvm => backend::Listing::Llvm,
            Listing::Assembly => backend::Listing::Assembly,
            Listing::Graph => return backend::draw(self, &options.for_target(target)?),
        };
        backend::list(self, &options.for_target(target)?, listing)
    }

    /// The kernels as a GPU's driver loads them: PTX text for a target such as `cuda:sm_90`, and
    /// an HSACO for one such as `rocm:gfx942`. No toolkit, driver or device is needed.
    pub fn device_image(&self, target: &str, options: &CompileOptions) -> Result<Vec<u8>> {
        let device = self.compile_for(target, options)?.device;
        Ok(device.ok_or_else(|| invalid!("`{target}` is not a GPU"))?.image)
    }
}

impl CompileOptions {
    pub(super) fn for_device(&self, device: &Device) -> backend::Options {
        let target = device.target().map(|target| match device.is_own_target(target) {
            true => GpuTarget::for_card(target).into(),
            false => target.into(),
        });
        let available_devices = Some(device.topology().counts().sum());
        let libraries = target.is_none() || device.has_product_library();
        backend::Options { target, available_devices, libraries, ..self.0.clone() }
    }

    fn for_target(&self, target: &str) -> Result<backend::Options> {
        match target.split(':').next() {
            Some("cpu" | "cuda" | "rocm" | "gpu-emu") => Ok(backend::Options {
                target: Some(target.into()),
                available_devices: Some(1),
                ..self.0.clone()
            }),
            _ => Err(invalid!(
                "there is no target `{target}`; \
                 the targets are cpu, cpu:NAME, cuda:sm_N, rocm:gfxN and gpu-emu"
            )),
        }
    }
}
