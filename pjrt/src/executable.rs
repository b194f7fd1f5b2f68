//! Compiling, and what the caller asks about the result.

use std::ffi::{c_int, c_void};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ptr::null;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use hloom::{AliasKind, Artifact, CompileOptions, Cost, Module, Result};

use crate::abi::{Header, Span, slice};
use crate::client::Client;
use crate::device::{Deleter, Device, keep};
use crate::error::unsupported;
use crate::leaves::Leaves;
use crate::named_value::NamedValue;
use crate::placement::Placement;
use crate::shardings::{self, Shardings};
use crate::wire::{Message, message_field};
use crate::{lock, python};

/// What C knows as `PJRT_Executable` and as `PJRT_LoadedExecutable`.
type Handle = Arc<Executable>;

// The fields of a serialised executable.
const OPTIONS: u64 = 1;
const ARTIFACT: u64 = 2;

/// All that there are, for those who know only a fingerprint.
static EXECUTABLES: Mutex<Vec<Weak<Executable>>> = Mutex::new(Vec::new());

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
    /// Its client's first device in this process.
    pub home: &'static Device,
    pub cost: Cost,
    /// Whether one of jaxlib's handlers calls back.
    pub calls_python: bool,
    pub results: Leaves,
    pub arguments: Leaves,
    /// From which it is compiled again for a profile, and what has come of that.
    source: Option<(Source, OnceLock<Result<hloom::Executable>>)>,
    /// XLA's `CompileOptionsProto`.
    options: Vec<u8>,
    fingerprint: String,
    properties: [NamedValue; 2],
    assignment: Vec<u8>,
    logical_ids: Vec<LogicalIds>,
}

struct Source {
    client: hloom::Client,
    module: Module,
    options: CompileOptions,
}

impl Executable {
    fn compile(client: &Client, program: &Program, given: &[u8]) -> Result<Handle> {
        let format = program.format.to_text();
        if format != "mlir" {
            return Err(unsupported(format!("hloom takes programs as `mlir`, not as `{format}`")));
        }
        let Placement { replicas, partitions, .. } = Placement::read(given, client)?;
        // JAX's eager mode compiles a tiny program for each op, and takes microseconds to call one.
        let options = CompileOptions::default().frugal(true);
        let options = options.grid(replicas, partitions).devices(replicas * partitions);
        let source = Source {
            client: client.inner.with_disk_cache(python::disk_cache()),
            module: Module::new(&*program.code),
            options,
        };
        let inner = source.client.compile_with(&source.module, &source.options)?;
        for (config, sharding) in inner.inspected_shardings() {
            // SAFETY: it is of this very program, also if that has been found in the cache.
            unsafe { shardings::inspect(config, sharding, partitions) }?;
        }
        Self::new(client, inner, given, Some(source))
    }

    fn new(
        client: &Client,
        inner: hloom::Executable,
        options: &[u8],
        source: Option<Source>,
    ) -> Result<Handle> {
        let (placement, signature, artifact) =
            (Placement::read(options, client)?, inner.signature(), artifact(&inner)?);
        let mut is_donated = vec![false; signature.argument_leaves().len()];
        for alias in &inner.aliasing().aliases {
            is_donated[alias.argument] |= alias.kind != AliasKind::PassThrough;
        }
        let own =
            placement.devices.iter().enumerate().filter(|(_, device)| device.local_id.is_some());
        let logical_ids = own.clone().map(|(process, _)| LogicalIds {
            replica: (process / placement.partitions) as c_int,
            partition: (process % placement.partitions) as c_int,
        });
        let (cost, hash) = (
            artifact.cost(),
            BuildHasherDefault::<DefaultHasher>::new().hash_one(artifact.to_string()),
        );
        let calls_python = artifact.call_targets().any(|it| it.ends_with("_python_cpu_callback"));
        let executable = Arc::new(Self {
            is_donated,
            is_deleted: AtomicBool::new(false),
            own_devices: own.map(|(_, &device)| device).collect(),
            home: client.own_devices()[0],
            cost,
            calls_python,
            results: Leaves::new(
                &signature.result_leaves(),
                &signature.result_labels,
                inner.result_shardings(),
                &placement,
            )?,
            arguments: Leaves::new(
                &signature.argument_leaves(),
                &signature.argument_labels,
                inner.argument_shardings(),
                &placement,
            )?,
            source: source.map(|source| (source, OnceLock::new())),
            options: options.into(),
            fingerprint: format!("{hash:016x}"),
            properties: [("flops", cost.flops), ("bytes accessed", cost.bytes)]
                .map(|(name, value)| NamedValue::float(name, value as f32)),
            assignment: placement.to_assignment(),
            logical_ids: logical_ids.collect(),
            inner,
            placement,
        });
        let mut all = lock(&EXECUTABLES);
        if all.len() == all.capacity() {
            all.retain(|it| it.strong_count() > 0);
        }
        all.push(Arc::downgrade(&executable));
        Ok(executable)
    }

    /// The same program, with code that times its kernels, unless it has only been loaded.
    pub fn profiled(&self) -> Result<&hloom::Executable> {
        let Some((Source { client, module, options }, twin)) = &self.source else {
            return Ok(&self.inner);
        };
        twin.get_or_init(|| client.compile_with(module, &options.clone().profile(true)))
            .as_ref()
            .map_err(Clone::clone)
    }

    /// The bytes of the arguments, of the results, and of the results that lie in arguments.
    fn sizes(&self) -> [i64; 3] {
        let aliased =
            self.inner.aliasing().aliases.iter().map(|alias| self.results.bytes[alias.result]);
        [self.arguments.bytes.iter().sum(), self.results.bytes.iter().sum(), aliased.sum()]
            .map(|bytes: usize| bytes as i64)
    }
}

fn artifact(executable: &hloom::Executable) -> Result<&Artifact> {
    executable.artifact().ok_or_else(|| unsupported("the program's shapes depend on its arguments"))
}

/// Calls `receive` with what `hloom inspect` says of the executable that has this fingerprint.
///
/// # Safety
///
/// The fingerprint must have this length.
#[unsafe(no_mangle)]
unsafe extern "C" fn hloom_describe(
    fingerprint: *const u8,
    length: usize,
    receive: extern "C" fn(*const u8, usize),
) {
    // SAFETY: the caller vouches for it.
    let fingerprint = unsafe { slice(fingerprint, length) };
    let found = lock(&EXECUTABLES)
        .iter()
        .filter_map(Weak::upgrade)
        .find(|it| it.fingerprint.as_bytes() == fingerprint);
    if let Some(report) = found.and_then(|it| Some(format!("{:#}", it.inner.artifact()?))) {
        receive(report.as_ptr(), report.len());
    }
}

#[expect(clippy::box_collection, reason = "C holds it by a thin pointer")]
extern "C" fn free(_: Box<Vec<u8>>) {}

functions! {
    fn Client_Compile(client: &'static Client, program: &'static Program, compile_options: Span<u8>)
        -> (executable: Box<Handle>)
    {
        Box::new(Executable::compile(client, program, compile_options)?)
    }

    fn Executable_Serialize(executable: &'static Handle) -> (
        serialized_bytes: *const u8,
        serialized_bytes_size: usize,
        serialized_executable: Box<Vec<u8>>,
        serialized_executable_deleter: extern "C" fn(Box<Vec<u8>>),
    ) {
        let fields = [(OPTIONS, executable.options.clone()), (ARTIFACT, artifact(&executable.inner)?.to_bytes()?)];
        let bytes = Box::new(fields.map(|(number, bytes)| message_field(number, bytes)).concat());
        (bytes.as_ptr(), bytes.len(), bytes, free as _)
    }

    fn Executable_DeserializeAndLoad(
        client: &'static Client,
        serialized_executable: Span<u8>,
        loaded_executable: std::mem::MaybeUninit<Box<Handle>>,
        overridden_serialized_compile_options: Span<u8>,
    ) {
        let saved = Message::read(serialized_executable)?;
        // SAFETY: the caller trusts what it loads, as with any platform.
        let inner = unsafe { client.inner.load(Artifact::from_bytes(saved.string(ARTIFACT))?) }?;
        let options = Some(&**overridden_serialized_compile_options).filter(|it| !it.is_empty());
        loaded_executable.write(Box::new(Executable::new(client, inner, options.unwrap_or(saved.string(OPTIONS)), None)?));
    }

    fn Executable_GetCompileOptions(executable: &'static Handle) -> (
        serialized_bytes: Span<u8>,
        serialized_compile_options: *const c_void,
        serialized_compile_options_deleter: Deleter,
    ) {
        (Span::new(&executable.options), null(), keep)
    }

    fn Executable_Fingerprint(executable: &'static Handle) -> (executable_fingerprint: Span<u8>) {
        Span::text(&executable.fingerprint)
    }

    fn Executable_GetCostAnalysis(executable: &'static Handle) -> (num_properties: usize, properties: *const NamedValue) {
        (executable.properties.len(), executable.properties.as_ptr())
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
        let Leaves { ranks, dims, .. } = &executable.results;
        (ranks.len(), dims.as_ptr(), ranks.as_ptr())
    }

    fn Executable_OutputMemoryKinds(executable: &'static Handle)
        -> (num_outputs: usize, memory_kinds: *const &'static u8, memory_kind_sizes: *const usize)
    {
        let Leaves { kind_names, kind_lengths, .. } = &executable.results;
        (kind_names.len(), kind_names.as_ptr(), kind_lengths.as_ptr())
    }

    fn Executable_ParameterMemoryKinds(executable: &'static Handle)
        -> (num_parameters: usize, memory_kinds: *const &'static u8, memory_kind_sizes: *const usize)
    {
        let Leaves { kind_names, kind_lengths, .. } = &executable.arguments;
        (kind_names.len(), kind_names.as_ptr(), kind_lengths.as_ptr())
    }

    fn Shardings_PJRT_Executable_ParameterShardings(executable: &'static Handle)
        -> (num_parameters: usize, shardings: *const *const u8, sharding_sizes: *const usize)
    {
        Shardings::columns(executable.arguments.shardings.as_ref())
    }

    fn Shardings_PJRT_Executable_OutputShardings(executable: &'static Handle)
        -> (num_outputs: usize, shardings: *const *const u8, sharding_sizes: *const usize)
    {
        Shardings::columns(executable.results.shardings.as_ref())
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
