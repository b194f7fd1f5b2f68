//! From a program to an artifact: the passes, then LLVM, then the linker.
//!
//! Each call has an MLIR context to itself, on a thread of its own.

mod constants;
pub mod device;
mod frozen;
mod graph;
mod isa;
mod labels;
mod link;
mod llvm;
mod manifest;
mod object;
mod outline;
mod specialize;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::thread;

use itertools::chain;

use self::constants::Evaluate;
pub use self::frozen::Frozen;
use self::isa::Isa;
pub use self::outline::Outline;
pub use self::specialize::Actual;
use crate::artifact::{Alias, Aliasing, Artifact, DeviceCode, Signature, Unspecialized};
use crate::codegen::schedule::target::{LlvmEffort, Settings};
use crate::frontend::{self, Module};
use crate::ir::grid::Grid;
use crate::ir::{Attr, Entry, Op, OwnedModule};
use crate::passes::analysis::aliasing;
use crate::passes::analysis::shardings::{AVAILABLE_DEVICES, DEVICES, is_sharded};
use crate::passes::{
    Functions, TO_BUFFERS, TO_DEVICE, TO_FUSIONS, TO_HOST, TO_KERNELS, TO_VERIFIED,
};
use crate::types::{Result, internal};

/// MLIR and LLVM recurse on nested regions and long expressions. Untouched stack costs nothing.
const STACK_BYTES: usize = 256 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    /// False for `-O0`.
    pub optimize: bool,
    /// If not that of `optimize`.
    pub llvm_effort: Option<LlvmEffort>,
    pub profile: bool,
    pub deterministic: bool,
    pub frugal: bool,
    /// False if it is known that no library of the GPU's maker will take products.
    pub libraries: bool,
    /// The folder for the IR after each pass.
    pub dump: Option<PathBuf>,
    /// Such as `cpu:x86-64-v3` or `cuda:sm_90`, if not the host.
    pub target: Option<String>,
    /// The function to compile, if not `main` or the only one.
    pub entry: Option<String>,
    /// The grid of processes, if not the one that the module states.
    pub grid: Option<Grid>,
    /// How many devices a sharded program is given, or else how many there are, if that is known.
    pub devices: Option<usize>,
    pub available_devices: Option<usize>,
    /// Aliases in addition to those that the program states.
    pub aliases: Vec<Alias>,
    /// Whether a result that is an argument shares its memory.
    pub alias_passthrough: bool,
    /// The platforms that the program was exported for, if its platform index is to be dropped.
    pub platforms: Vec<String>,
    /// The arguments that become constants, by their positions among the leaves.
    pub frozen: BTreeMap<usize, Frozen>,
    /// The leaves of the arguments to specialise for.
    pub arguments: Option<Vec<Actual>>,
    pub max_specializations: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            optimize: true,
            llvm_effort: None,
            profile: false,
            deterministic: false,
            frugal: false,
            libraries: true,
            dump: None,
            target: None,
            entry: None,
            grid: None,
            devices: None,
            available_devices: None,
            aliases: Vec::new(),
            alias_passthrough: false,
            platforms: Vec::new(),
            frozen: BTreeMap::new(),
            arguments: None,
            max_specializations: 64,
        }
    }
}

/// A program that has been optimised, and that code can be generated from.
#[derive(Clone, Debug)]
pub struct Optimized {
    pub signature: Signature,
    pub aliasing: Aliasing,
    bytecode: Vec<u8>,
}

/// The forms of generated code that a person can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    /// LLVM IR, as it is after optimisation.
    Llvm,
    Assembly,
}

/// What comes of a program of which it is not known whether its code depends on its arguments.
pub enum Compiled {
    Code(Box<Artifact>),
    Unspecialized(Unspecialized),
}

pub fn compile_or_defer(
    module: &Module,
    options: &Options,
    evaluate: Evaluate,
) -> Result<Compiled> {
    on_large_stack(|| {
        let program = to_verified(module, options)?;
        Ok(match specialize::unspecialized(program.module(), options)? {
            Some(unspecialized) => Compiled::Unspecialized(unspecialized),
            None => {
                Compiled::Code(to_code(program, input_bytes(module, options), evaluate)?.into())
            }
        })
    })
}

/// The types of a program's parameters and results, for which little of it is compiled.
pub fn signature(module: &Module, options: &Options) -> Result<Signature> {
    examine(module, options, |module| {
        let function = Functions::of(module).entry()?;
        manifest::signature(Entry { function, body: function.region(0) })
    })
}

/// How many devices a program is sharded over, or else 1.
pub fn devices(module: &Module, options: &Options) -> Result<usize> {
    examine(module, options, |module| {
        let Grid { replicas, partitions } = Grid::of(module)?;
        Ok(if is_sharded(module) { (replicas * partitions) as usize } else { 1 })
    })
}

/// What `read` finds in the verified program.
fn examine<T: Send>(module: &Module, options: &Options, read: fn(Op) -> Result<T>) -> Result<T> {
    on_large_stack(|| {
        let program = to_verified(module, &Options { dump: None, ..options.clone() })?;
        let found = read(program.module())?;
        program.recycle(input_bytes(module, options));
        Ok(found)
    })
}

/// All that decides the code, beside the module and the options: this build, LLVM and the processor.
pub fn identity(options: &Options) -> Result<String> {
    let settings = Settings::for_target(options.target.as_deref())?;
    Ok(format!("{} {:?} {settings:?}", env!("HLOOM_BUILD"), llvm::version()))
}

/// [`optimize`] and [`generate`] in one.
pub fn compile(module: &Module, options: &Options, evaluate: Evaluate) -> Result<Artifact> {
    on_large_stack(|| {
        to_code(to_verified(module, options)?, input_bytes(module, options), evaluate)
    })
}

pub fn optimize(module: &Module, options: &Options) -> Result<Optimized> {
    on_large_stack(|| {
        let program = to_fusions(module, options)?;
        let entry = Entry::of(program.module())?;
        let (signature, aliasing) = (manifest::signature(entry)?, aliasing::of(entry)?);
        Ok(Optimized { signature, aliasing, bytecode: program.module().bytecode() })
    })
}

pub fn generate(optimized: &Optimized, evaluate: Evaluate) -> Result<Artifact> {
    let bytecode = &optimized.bytecode;
    on_large_stack(|| to_artifact(OwnedModule::parse(bytecode, "")?, bytecode.len(), evaluate))
}

/// The fused program as a graph for Graphviz.
pub fn draw(module: &Module, options: &Options) -> Result<String> {
    on_large_stack(|| {
        let program = to_fusions(module, options)?;
        Ok(graph::draw(Entry::of(program.module())?))
    })
}

/// The code that [`compile`] generates, as text. For a GPU it is that of the kernels.
pub fn list(module: &Module, options: &Options, listing: Listing) -> Result<String> {
    on_large_stack(|| {
        let program = to_fusions(module, options)?;
        let (module, settings) = (program.module(), Settings::of(program.module())?);
        program.run_passes(chain!(TO_BUFFERS, TO_KERNELS, TO_DEVICE))?;
        if settings.gpu.is_some() {
            return device::list(module, listing);
        }
        program.run_passes(TO_HOST)?;
        object::list(module, &Isa::host(&settings), listing)
    })
}

fn to_fusions(module: &Module, options: &Options) -> Result<OwnedModule> {
    fuse(to_verified(module, options)?)
}

fn to_verified(source: &Module, options: &Options) -> Result<OwnedModule> {
    let defaults = Settings::for_target(options.target.as_deref())?;
    let program = frontend::parse(source.as_bytes(), source.name())?;
    let program = program.dumping_to(options.dump.as_deref())?;
    let module = program.module();
    let Options { optimize, profile, deterministic, frugal, .. } = *options;
    let usual = if optimize { LlvmEffort::Full } else { LlvmEffort::Quick };
    let llvm_effort = options.llvm_effort.unwrap_or(usual);
    let defaults = defaults.with_libraries(options.libraries);
    Settings { optimize, llvm_effort, profile, deterministic, frugal, ..defaults }.store(module);
    if let Some(grid) = options.grid {
        grid.store(module);
    }
    Grid::of(module)?;
    for (name, count) in
        [(DEVICES, options.devices), (AVAILABLE_DEVICES, options.available_devices)]
    {
        count.inspect(|&count| {
            module.set_attribute(name, Attr::i64(module.context(), count as i64))
        });
    }
    if let Some(name) = &options.entry {
        module.set_attribute("loom.entry", Attr::string(module.context(), name));
    }
    aliasing::request(module, &options.aliases, options.alias_passthrough);
    frozen::store(module, &options.frozen);
    specialize::store_arguments(module, options);
    specialize::store_platform_index(module, source, options)?;
    program.run_passes(TO_VERIFIED)?;
    labels::store(module)?;
    Ok(program)
}

fn fuse(program: OwnedModule) -> Result<OwnedModule> {
    program.run_passes(TO_FUSIONS).map(|()| program)
}

/// The size of all that goes into a program's context.
fn input_bytes(module: &Module, options: &Options) -> usize {
    let frozen = options.frozen.values().map(|value| value.bytes().len());
    let actual = options.arguments.iter().flatten().map(Actual::bytes);
    module.as_bytes().len() + frozen.chain(actual).sum::<usize>()
}

fn to_code(program: OwnedModule, input_bytes: usize, evaluate: Evaluate) -> Result<Artifact> {
    let isa = Isa::host(&Settings::of(program.module())?);
    object::while_starting(isa, || to_artifact(fuse(program)?, input_bytes, evaluate))
}

fn to_artifact(program: OwnedModule, input_bytes: usize, evaluate: Evaluate) -> Result<Artifact> {
    let module = program.module();
    let (aliasing, has_open_loop) =
        (aliasing::of(Entry::of(module)?)?, manifest::has_open_loop(module));
    program.run_passes(chain!(TO_BUFFERS, TO_KERNELS))?;
    let artifact = manifest::read(module, aliasing, constants::gather(module, evaluate)?)?;
    program.run_passes(chain!(TO_DEVICE, TO_HOST))?;
    let device = match Settings::of(module)?.gpu {
        Some(gpu) => {
            Some(DeviceCode { target: gpu.name.into(), image: device::image(module, gpu)? })
        }
        None => None,
    };
    let object = object::build(module)?;
    program.recycle(input_bytes);
    Ok(Artifact { object, device, has_open_loop, ..artifact })
}

pub fn on_large_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|scope| {
        let outcome = compiler_thread().spawn_scoped(scope, work)?.join();
        outcome.unwrap_or_else(|_| Err(internal!("internal error: the compiler panicked")))
    })
}

fn compiler_thread() -> thread::Builder {
    thread::Builder::new().name("hloom-compiler".into()).stack_size(STACK_BYTES)
}
