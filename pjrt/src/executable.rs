//! Compiling, and what the caller asks about the result.

use std::ffi::{c_int, c_void};
use std::ptr::null;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use hloom::{AliasKind, CompileOptions, ElementType, Module, Result, Shape, Sharding};

use crate::abi::{Header, Span};
use crate::client::Client;
use crate::device::{Deleter, Device, MEMORY_KIND, keep};
use crate::element;
use crate::error::unsupported;
use crate::placement::Placement;
use crate::shardings::Shardings;

/// What C knows as `PJRT_Executable` and as `PJRT_LoadedExecutable`.
type Handle = Arc<Executable>;

structs! {
    struct Program = "Program"; { struct_size: Header, code: Span<u8>, format: Span<u8> }

    struct LogicalIds = "LogicalDeviceIds"; { replica: c_int, partition: c_int }
}

/// A compiled program, and the answers about it that the caller reads in place.
pub struct Executable {
    pub inner: hloom::Executable,
    pub placement: Placement,
    /// Whether an execution consumes each argument, unless the caller says otherwise.
    pub is_donated: Vec<bool>,
    pub is_deleted: AtomicBool,
    /// Those of the placement that are in this process.
    pub own_devices: Vec<&'static Device>,
    /// What a device has of each argument, and of each result. A token is nothing.
    shards: [Vec<Option<Shape>>; 2],
    /// Of the arguments and of the results, if there are several partitions.
    shardings: [Option<Shardings>; 2],
    assignment: Vec<u8>,
    logical_ids: Vec<LogicalIds>,
    results: Results,
}

/// A column for each thing that can be asked about the results.
#[derive(Default)]
struct Results {
    types: Vec<c_int>,
    ranks: Vec<usize>,
    dims: Vec<i64>,
    memory_kinds: Vec<&'static u8>,
    memory_kind_sizes: Vec<usize>,
}

impl Executable {
    fn compile(client: &Client, program: &Program, options: &[u8]) -> Result<Self> {
        let format = program.format.to_text();
        if format != "mlir" {
            return Err(unsupported(format!("hloom takes programs as `mlir`, not as `{format}`")));
        }
        let placement = Placement::read(options, client)?;
        let Placement { replicas, partitions, .. } = placement;
        // JAX's eager mode compiles a tiny program for each op, and takes microseconds to call one.
        let options = CompileOptions::default().frugal(true);
        let options = options.grid(replicas, partitions).devices(placement.devices.len());
        let inner = client.inner.compile_with(&Module::new(&*program.code), &options)?;

        let mut is_donated = vec![false; inner.signature().argument_leaves().len()];
        for alias in &inner.aliasing().aliases {
            is_donated[alias.argument] |= alias.kind != AliasKind::PassThrough;
        }
        let (arguments, argument_shardings) =
            shards(inner.signature().argument_leaves(), inner.argument_shardings(), partitions);
        let (results, result_shardings) =
            shards(inner.signature().result_leaves(), inner.result_shardings(), partitions);
        let own =
            placement.devices.iter().enumerate().filter(|(_, device)| device.local_id.is_some());
        let logical_ids = own.clone().map(|(process, _)| LogicalIds {
            replica: (process / partitions) as c_int,
            partition: (process % partitions) as c_int,
        });
        Ok(Self {
            is_donated,
            is_deleted: AtomicBool::new(false),
            assignment: placement.to_assignment(),
            logical_ids: logical_ids.collect(),
            own_devices: own.map(|(_, &device)| device).collect(),
            results: Results::new(&results),
            shards: [arguments, results],
            shardings: [argument_shardings, result_shardings],
            inner,
            placement,
        })
    }

    /// The bytes of the arguments, of the results, and of the results that lie in arguments.
    fn sizes(&self) -> [i64; 3] {
        let bytes = |shape: &Option<Shape>| shape.as_ref().map_or(0, Shape::bytes) as i64;
        let [arguments, results] = &self.shards;
        let aliased = self.inner.aliasing().aliases.iter().map(|alias| &results[alias.result]);
        [
            arguments.iter().map(bytes).sum(),
            results.iter().map(bytes).sum(),
            aliased.map(bytes).sum(),
        ]
    }
}

/// What each device has of arrays with these `shapes`, and how that is told to the caller.
fn shards(
    shapes: Vec<Option<&Shape>>,
    chosen: Option<&[Sharding]>,
    partitions: usize,
) -> (Vec<Option<Shape>>, Option<Shardings>) {
    let whole =
        || shapes.iter().map(|it| Sharding::replicated(it.map_or(0, Shape::rank))).collect();
    let shardings = chosen.map_or_else(whole, <[_]>::to_vec);
    let shards =
        shapes.iter().zip(&shardings).map(|(shape, it)| shape.map(|shape| it.shard_shape(shape)));
    (shards.collect(), (partitions > 1).then(|| Shardings::new(&shardings, partitions)))
}

impl Results {
    fn new(shapes: &[Option<Shape>]) -> Self {
        let (mut results, token) = (Self::default(), Shape::new(ElementType::Bool, [0]));
        for shape in shapes.iter().map(|shape| shape.as_ref().unwrap_or(&token)) {
            results.types.push(element::to_code(shape.element()));
            results.ranks.push(shape.rank());
            results.dims.extend(shape.dims());
            results.memory_kinds.push(&MEMORY_KIND.as_bytes()[0]);
            results.memory_kind_sizes.push(MEMORY_KIND.len());
        }
        results
    }
}

functions! {
    fn Client_Compile(client: &'static Client, program: &'static Program, compile_options: Span<u8>)
        -> (executable: Box<Handle>)
    {
        Box::new(Arc::new(Executable::compile(client, program, compile_options)?))
    }

    fn Executable_Destroy(executable: Option<Box<Handle>>) {
        *executable = None;
    }

    fn Executable_Name(executable: &'static Handle) -> (executable_name: Span<u8>) {
        Span::text("main")
    }

    fn Executable_NumReplicas(executable: &'static Handle) -> (num_replicas: usize) {
        executable.placement.replicas
    }

    fn Executable_NumPartitions(executable: &'static Handle) -> (num_partitions: usize) {
        executable.placement.partitions
    }

    fn Executable_NumOutputs(executable: &'static Handle) -> (num_outputs: usize) {
        executable.results.types.len()
    }

    /// -1 stands for not known.
    fn Executable_SizeOfGeneratedCodeInBytes(executable: &'static Handle) -> (size_in_bytes: i64) {
        -1
    }

    fn Executable_OutputElementTypes(executable: &'static Handle) -> (output_types: Span<c_int>) {
        Span::new(&executable.results.types)
    }

    fn Executable_OutputDimensions(executable: &'static Handle)
        -> (num_outputs: usize, dims: *const i64, dim_sizes: *const usize)
    {
        let Results { ranks, dims, .. } = &executable.results;
        (ranks.len(), dims.as_ptr(), ranks.as_ptr())
    }

    fn Executable_OutputMemoryKinds(executable: &'static Handle)
        -> (num_outputs: usize, memory_kinds: *const &'static u8, memory_kind_sizes: *const usize)
    {
        let Results { memory_kinds, memory_kind_sizes, .. } = &executable.results;
        (memory_kinds.len(), memory_kinds.as_ptr(), memory_kind_sizes.as_ptr())
    }

    fn Shardings_PJRT_Executable_ParameterShardings(executable: &'static Handle)
        -> (num_parameters: usize, shardings: *const *const u8, sharding_sizes: *const usize)
    {
        Shardings::columns(executable.shardings[0].as_ref())
    }

    fn Shardings_PJRT_Executable_OutputShardings(executable: &'static Handle)
        -> (num_outputs: usize, shardings: *const *const u8, sharding_sizes: *const usize)
    {
        Shardings::columns(executable.shardings[1].as_ref())
    }

    fn Executable_GetCompiledMemoryStats(executable: &'static Handle) -> (
        generated_code_size_in_bytes: i64,
        argument_size_in_bytes: i64,
        output_size_in_bytes: i64,
        alias_size_in_bytes: i64,
        temp_size_in_bytes: i64,
        host_generated_code_size_in_bytes: i64,
        host_argument_size_in_bytes: i64,
        host_output_size_in_bytes: i64,
        host_alias_size_in_bytes: i64,
        host_temp_size_in_bytes: i64,
        peak_memory_in_bytes: i64,
    ) {
        let [arguments, results, aliased] = executable.sizes();
        let temporaries = executable.inner.temp_bytes() as i64;
        let peak = arguments + results - aliased + temporaries;
        (0, arguments, results, aliased, temporaries, 0, 0, 0, 0, 0, peak)
    }

    fn LoadedExecutable_Destroy(executable: Option<Box<Handle>>) {
        *executable = None;
    }

    fn LoadedExecutable_GetExecutable(loaded_executable: &'static Handle)
        -> (executable: Box<Handle>)
    {
        Box::new(Arc::clone(loaded_executable))
    }

    fn LoadedExecutable_AddressableDevices(executable: &'static Handle)
        -> (addressable_devices: Span<&'static Device>)
    {
        Span::new(&executable.own_devices)
    }

    fn LoadedExecutable_AddressableDeviceLogicalIds(executable: &'static Handle)
        -> (addressable_device_logical_ids: Span<LogicalIds>)
    {
        Span::new(&executable.logical_ids)
    }

    fn LoadedExecutable_GetDeviceAssignment(executable: &'static Handle) -> (
        serialized_bytes: Span<u8>,
        serialized_device_assignment: *const c_void,
        serialized_device_assignment_deleter: Deleter,
    ) {
        (Span::new(&executable.assignment), null(), keep)
    }

    fn LoadedExecutable_Delete(executable: &'static Handle) {
        executable.is_deleted.store(true, Relaxed);
    }

    fn LoadedExecutable_IsDeleted(executable: &'static Handle) -> (is_deleted: bool) {
        executable.is_deleted.load(Relaxed)
    }
}
