//! A loaded program: checks the arguments, finds memory for the results, and calls the code.
//!
//! Invariant: whatever can refuse an execution does so before any argument is overwritten.

use std::cell::RefCell;
use std::ptr::null_mut;
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use super::executable::Form;
use super::invocation::Invocation;
use super::profile::Recorder;
use crate::artifact::{Alias, AliasKind, Artifact};
use crate::runtime::cpu::{LoadedCode, SCRATCH_HEADER};
use crate::runtime::device::token_shape;
use crate::runtime::gpu::{Gpu, LoadedKernels, Session};
use crate::runtime::sync::lock;
use crate::runtime::{
    Allocator, Argument, Buffer, Device, Donation, DonationOutcome, Executable, ExecuteError,
    ExecuteOptions, Handler, Memory, Outputs, Platform, RunState,
};
use crate::types::{ALIGNMENT, Result, Shape, invalid};

pub(crate) type Arguments<'a> = SmallVec<[Argument<'a>; 8]>;
type Pointers = SmallVec<[*mut u8; 32]>;

pub(crate) struct LoadedProgram {
    /// For each of the client's GPUs. They come first, since dropping them waits for the device.
    kernels: Box<[OnceLock<LoadedKernels>]>,
    artifact: Artifact,
    code: LoadedCode,
    device: Device,
    parameters: Vec<Parameter>,
    results: Vec<Output>,
    /// Looked up at the first execution, so that targets can be registered after compiling.
    handlers: OnceLock<Vec<Handler>>,
}

struct Parameter {
    /// `None` for a token.
    shape: Option<Shape>,
    /// The bytes that a host input was compiled for.
    host_value: Option<Vec<u8>>,
    must_be_donated: bool,
    /// Why donating it is in vain, if it is.
    unused: Option<Arc<str>>,
}

struct Output {
    shape: Arc<Shape>,
    is_token: bool,
    alias: Option<Alias>,
}

/// An execution that has all its memory.
struct Prepared<'a> {
    kernels: Option<&'a LoadedKernels>,
    pointers: Pointers,
    outputs: Outputs,
    /// The arena, and behind it the calling thread's scratch.
    _workspace: Memory,
    scratch: *mut u8,
}

impl LoadedProgram {
    pub(crate) fn load(artifact: Artifact, device: Device) -> Result<Self> {
        let Artifact { signature, aliasing, .. } = &artifact;
        artifact.processor.admit()?;
        let target = artifact.target();
        if Platform::of_target(target)? != device.platform() {
            return Err(invalid!(
                "the program is compiled for {target}, and cannot run on {device}"
            ));
        }
        let unmarked: Arc<str> = "the program does not mark it as donated or aliased".into();
        let parameter = |shape: Option<&Shape>| Parameter {
            shape: shape.cloned(),
            host_value: None,
            must_be_donated: false,
            unused: Some(unmarked.clone()),
        };
        let output = |shape: Option<&Shape>| Output {
            shape: Arc::new(shape.cloned().unwrap_or_else(token_shape)),
            is_token: shape.is_none(),
            alias: None,
        };
        let mut parameters: Vec<_> =
            signature.argument_leaves().into_iter().map(parameter).collect();
        let mut results: Vec<_> = signature.result_leaves().into_iter().map(output).collect();
        for (&argument, value) in signature.host_inputs.iter().zip(&artifact.host_values) {
            parameters[argument].host_value = Some(value.clone());
        }
        for unused in &aliasing.unused {
            parameters[unused.argument].unused = Some(unused.reason.as_str().into());
        }
        for &alias in &aliasing.aliases {
            parameters[alias.argument].unused = None;
            parameters[alias.argument].must_be_donated |= alias.kind == AliasKind::Must;
            results[alias.result].alias = Some(alias);
        }
        let (code, handlers) = (LoadedCode::load(&artifact.object)?, OnceLock::new());
        let kernels = (0..device.gpu_count()).map(|_| OnceLock::new()).collect();
        let program =
            LoadedProgram { kernels, artifact, code, device, parameters, results, handlers };
        program.kernels_on(&program.device)?;
        Ok(program)
    }

    pub(crate) fn device(&self) -> &Device {
        &self.device
    }

    /// Runs one replica of the program on the calling thread.
    pub(crate) fn execute_as(
        self: &Arc<Self>,
        state: &RunState,
        mut arguments: Arguments<'_>,
        options: &ExecuteOptions,
        recorder: Option<&RefCell<Recorder>>,
    ) -> Result<Outputs, ExecuteError> {
        let LoadedProgram { artifact, code, .. } = &**self;
        let device = options.device.as_ref().unwrap_or(self.device());
        if artifact.partitioning.is_some() && state.communicator.is_none() {
            let outcome =
                Executable(Form::Loaded(self.clone())).execute_whole(&arguments, device, options);
            return outcome.map_err(|error| ExecuteError::refused(error, arguments));
        }
        if let (Some(profile), None) = (&options.profile, recorder) {
            let recorder = RefCell::new(Recorder::new(artifact));
            let outputs = self.execute_as(state, arguments, options, Some(&recorder))?;
            lock(profile).add(recorder.into_inner(), artifact, device.threads());
            return Ok(outputs);
        }
        let allocator = options.allocator.as_deref().unwrap_or(device.own_allocator());
        let ready = self
            .admit(&arguments, device)
            .and_then(|handlers| Ok((handlers, self.prepare(&mut arguments, device, allocator)?)));
        let (handlers, prepared) = match ready {
            Ok(ready) => ready,
            Err(error) => return Err(ExecuteError::refused(error, arguments)),
        };
        let session = device.gpu().zip(prepared.kernels);
        let session = session.map(|(gpu, kernels)| Session::new(gpu, kernels, recorder));
        let (gpu, flush_subnormals) =
            (session.as_ref(), options.flush_subnormals && session.is_none());
        let invocation =
            Invocation { artifact, handlers, device, state, recorder, flush_subnormals, gpu };
        // SAFETY: the arguments have the signature's shapes and are kept until this returns. Each
        // result that the code writes has memory that no other buffer owns, but a donated one.
        let outcome = unsafe { invocation.run(code, &prepared.pointers, prepared.scratch) };
        let ended = device.gpu().filter(|_| !state.asynchronous).map_or(Ok(()), Gpu::synchronize);
        outcome.and(ended).map_err(ExecuteError::failed)?;
        Ok(prepared.outputs)
    }

    /// Runs a program of the CPU that makes no calls, and leaves its results at `offsets` in `block`.
    ///
    /// # Safety
    ///
    /// The arguments must be the signature's, and aligned for their elements. The results must have
    /// room, at aligned offsets, and no aliases.
    #[cfg(feature = "compiler")]
    pub(crate) unsafe fn run_into(
        &self,
        arguments: &[&[u8]],
        block: &mut [u8],
        offsets: &[usize],
    ) -> Result<()> {
        let LoadedProgram { artifact, code, device, .. } = self;
        let (arena_bytes, bytes) = self.workspace_bytes();
        let workspace = Memory::allocate(device.own_allocator(), bytes)?;
        let mut pointers: Pointers = arguments.iter().map(|it| it.as_ptr().cast_mut()).collect();
        let start = block.as_mut_ptr();
        pointers.extend(offsets.iter().map(|&offset| start.wrapping_add(offset)));
        pointers.extend([workspace.as_ptr(), artifact.constants.as_ptr().cast_mut()]);
        let (state, scratch) = (&RunState::default(), workspace.as_ptr().wrapping_add(arena_bytes));
        let (handlers, recorder, gpu) = (&[], None, None);
        let invocation = Invocation {
            artifact,
            handlers,
            device,
            state,
            recorder,
            flush_subnormals: false,
            gpu,
        };
        // SAFETY: the caller vouches for the arguments and the results.
        unsafe { invocation.run(code, &pointers, scratch) }
    }

    /// The size of the arena, and that of the arena and the calling thread's scratch behind it.
    fn workspace_bytes(&self) -> (usize, usize) {
        let Artifact { arena_bytes, scratch_bytes, .. } = self.artifact;
        let arena_bytes = arena_bytes.checked_next_multiple_of(ALIGNMENT).unwrap_or(usize::MAX);
        (arena_bytes, arena_bytes.saturating_add(scratch_bytes.max(SCRATCH_HEADER)))
    }

    /// The kernels on one of the client's devices, if it is a GPU. The first call loads them.
    fn kernels_on(&self, device: &Device) -> Result<Option<&LoadedKernels>> {
        let Some(gpu) = device.gpu() else { return Ok(None) };
        let slot = &self.kernels[device.id()];
        if slot.get().is_none() {
            let _ = slot.set(LoadedKernels::load(&self.artifact, gpu)?);
        }
        Ok(slot.get())
    }

    /// Checks all that can be checked without waiting, and gives the custom calls' handlers.
    pub(crate) fn admit(&self, arguments: &[Argument<'_>], device: &Device) -> Result<&[Handler]> {
        let LoadedProgram { artifact, parameters, handlers, .. } = self;
        if !device.has_client_of(self.device()) {
            return Err(invalid!(
                "the device {device} belongs to another client than the executable"
            ));
        }
        check_count(parameters.len(), arguments.len())?;
        for (index, (parameter, argument)) in parameters.iter().zip(arguments).enumerate() {
            let name = || artifact.signature.argument_name(index);
            parameter.admit(argument, device).map_err(|error| error.context(name()))?;
        }
        if let Some(handlers) = handlers.get() {
            return Ok(handlers);
        }
        artifact.check_constants()?;
        let resolve = |site| device.registry().resolve(site, device);
        let resolved = artifact.call_sites.iter().map(resolve).collect::<Result<_>>()?;
        Ok(handlers.get_or_init(|| resolved))
    }

    pub(crate) fn artifact(&self) -> &Artifact {
        &self.artifact
    }

    /// Those of one device's results.
    pub(crate) fn shard_shapes(&self) -> impl Iterator<Item = Arc<Shape>> {
        self.results.iter().map(|result| result.shape.clone())
    }

    /// Those of the whole results.
    pub(crate) fn result_shapes(&self) -> impl Iterator<Item = Arc<Shape>> {
        let whole = self.artifact.partitioning.iter().flat_map(|it| it.signature.result_leaves());
        let whole = whole.map(|it| it.cloned().map(Arc::new)).chain(std::iter::repeat(None));
        self.results
            .iter()
            .zip(whole)
            .map(|(result, whole)| whole.unwrap_or_else(|| result.shape.clone()))
    }

    fn prepare(
        &self,
        arguments: &mut [Argument<'_>],
        device: &Device,
        allocator: &dyn Allocator,
    ) -> Result<Prepared<'_>> {
        let kernels = self.kernels_on(device)?;
        // A GPU's kernels reach narrow elements through whole words.
        let granule = if kernels.is_some() { 4 } else { 1 };
        let allocate = |bytes| Memory::allocate(allocator, bytes)?.admit(device.platform());
        let mut pointers = Pointers::new();
        let mut outputs = Outputs { results: SmallVec::new(), donations: SmallVec::new() };
        for (index, (parameter, argument)) in self.parameters.iter().zip(&*arguments).enumerate() {
            let memory = argument.buffer().memory()?;
            pointers.push(if parameter.shape.is_some() { memory.as_ptr() } else { null_mut() });
            if let (Argument::Donated(_), Some(reason)) = (argument, &parameter.unused) {
                let outcome = DonationOutcome::Unused(reason.clone());
                outputs.donations.push(Donation { argument: index, outcome });
            }
        }
        for (index, result) in self.results.iter().enumerate() {
            let allocate = || {
                allocate(result.shape.bytes().next_multiple_of(granule))
                    .map_err(|error| error.context(format_args!("result {index}")))
            };
            let memory = match result.alias {
                Some(alias) if !result.is_token => {
                    let argument = &mut arguments[alias.argument];
                    let (memory, outcome) = aliased_memory(alias, argument, allocate)?;
                    outputs.donations.extend(
                        outcome.map(|outcome| Donation { argument: alias.argument, outcome }),
                    );
                    pointers[alias.argument] = memory.as_ptr();
                    memory
                }
                _ => allocate()?,
            };
            pointers.push(if result.is_token { null_mut() } else { memory.as_ptr() });
            outputs.results.push(Buffer::new(device.clone(), result.shape.clone(), memory));
        }
        outputs.donations.sort_unstable_by_key(|donation| donation.argument);

        let (arena_bytes, bytes) = self.workspace_bytes();
        let workspace = allocate(bytes).map_err(|error| error.context("temporaries"))?;
        pointers.push(workspace.as_ptr());
        pointers.extend(kernels.map(LoadedKernels::constants));
        pointers.push(self.artifact.constants.as_ptr().cast_mut());
        let scratch = workspace.as_ptr().wrapping_add(arena_bytes);
        Ok(Prepared { kernels, pointers, outputs, _workspace: workspace, scratch })
    }
}

pub(crate) fn check_count(wanted: usize, given: usize) -> Result<()> {
    if wanted != given {
        return Err(invalid!("the program takes {wanted} arguments, but was given {given}"));
    }
    Ok(())
}

impl Parameter {
    fn admit(&self, argument: &Argument<'_>, device: &Device) -> Result<()> {
        let (given, place) = (argument.buffer().shape(), argument.buffer().device());
        match &self.shape {
            Some(shape) if shape != given => Err(invalid!("expected {shape}, but got {given}")),
            None if given.count() != 0 => Err(invalid!("expected a token, but got {given}")),
            _ if let Some(value) = &self.host_value => admit_host_input(argument.buffer(), value),
            _ if !place.has_client_of(device) => {
                Err(invalid!("the buffer is on {place} of another client"))
            }
            _ if place != device => {
                Err(invalid!("the buffer is on {place}, but the program runs on {device}"))
            }
            _ if self.must_be_donated && matches!(argument, Argument::Lent(_)) => {
                Err(invalid!("it was made must-alias at compile time but not donated at runtime"))
            }
            _ => Ok(()),
        }
    }
}

/// Refuses a host input that does not hold the bytes that the code was compiled for.
fn admit_host_input(given: &Buffer, value: &[u8]) -> Result<()> {
    if given.read(|bytes| Ok(bytes != value))? {
        let given = given.to_host()?;
        return Err(invalid!("the program was specialised for another value than {given}"));
    }
    Ok(())
}

/// The memory of a result that aliases `argument`: the argument's own if no one else can see it
/// change, and otherwise a copy. If the argument is donated, also which it was.
fn aliased_memory(
    alias: Alias,
    argument: &mut Argument<'_>,
    allocate: impl FnOnce() -> Result<Memory>,
) -> Result<(Memory, Option<DonationOutcome>)> {
    let (donated, unique) = match argument {
        Argument::Donated(buffer) => (true, buffer.is_unique()?),
        Argument::Lent(_) => (false, false),
    };
    let buffer = argument.buffer();
    let original = buffer.memory()?;
    if unique || alias.kind == AliasKind::PassThrough {
        return Ok((original.share(), donated.then_some(DonationOutcome::Reused(alias.result))));
    }
    let copy = allocate()?;
    // SAFETY: an alias joins arrays of one size, and the new memory is no one else's.
    unsafe { buffer.device().copy(copy.as_ptr(), original.as_ptr(), buffer.shape().bytes()) }?;
    Ok((copy, donated.then_some(DonationOutcome::Copied(alias.result))))
}
