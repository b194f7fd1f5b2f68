//! Turns GPU kernels into the CPU functions that `gpu-emu` runs.
//!
//! A kernel becomes the code of one thread. Where threads must meet, at a barrier, a shuffle or a
//! matrix instruction, it is suspended as one of LLVM's coroutines, and the emulator decides which
//! thread goes on. Nothing else about the kernel changes, but that its accesses are checked.

mod matrix;
mod memory;
mod thread;

use self::memory::{Extents, SharedArrays};
use self::thread::Thread;
use crate::artifact::emulation::{
    DESCRIPTIONS_SYMBOL, Description, Descriptions, RESUME_SYMBOL, Service,
};
use crate::codegen::element;
use crate::codegen::emit::{Emitter, Features};
use crate::codegen::schedule::target::GpuTarget;
use crate::ir::ops::Elementwise;
use crate::ir::{Attr, Block, Cursor, Op, Opcode, Type, Value};
use crate::passes::rewrite::llvm::Llvm;
use crate::types::ElementType::{BF16, F32, I32, I64, U32};
use crate::types::{Result, internal, invalid, unsupported};

/// Replaces the contents of a `gpu.module` by what `artifact::emulation` describes.
pub fn run(kernels: Op, gpu: GpuTarget, is_counted: bool) -> Result<()> {
    let ops = kernels.region(0).ops();
    let shared = SharedArrays::take(&ops)?;
    let mut descriptions = Descriptions::new();
    for kernel in ops.into_iter().filter(|op| op.is(Opcode::GpuFunction)) {
        let name = symbol(kernel, "sym_name");
        let description =
            lower(kernel, &name, gpu, &shared, is_counted).map_err(|it| kernel.blame(it))?;
        descriptions.insert(name, description);
    }

    let llvm = Llvm(Cursor::at_end(kernels.region(0), kernels.location()));
    let text = serde_json::to_string(&descriptions).map_err(|error| internal!("{error}"))? + "\0";
    llvm.global(DESCRIPTIONS_SYMBOL, text.as_bytes(), llvm.external());
    let resume = Block::new(&[llvm.pointer()], kernels.location());
    let inside = Cursor::at_end(resume, kernels.location());
    inside.create("llvm.intr.coro.resume", &resume.arguments(), &[], &[], &[]);
    Llvm(inside).give(&[]);
    llvm.function(RESUME_SYMBOL, resume, None, &[]);
    Ok(())
}

fn lower(
    kernel: Op,
    name: &str,
    gpu: GpuTarget,
    shared: &SharedArrays,
    is_counted: bool,
) -> Result<Description> {
    let (body, ops, pointer) = (kernel.region(0), kernel.nested(), Type::pointer(kernel.context()));
    let size = kernel.attribute("known_block_size").and_then(Attr::as_i64s).unwrap_or_default();
    let size = <[i64; 3]>::try_from(size).map_err(|_| invalid!("`{name}` has no block size"))?;

    let entry = Block::new(&[pointer], kernel.location());
    let function = Llvm(Cursor::before(kernel)).function(name, entry, None, &[]);
    let emitter = Emitter::new(Cursor::at_end(entry, kernel.location()), Features::default());
    let mut thread = Thread::begin(&emitter, function, gpu.warp, ops.iter().any(|&op| meets(op)));
    let around_barriers =
        ops.iter().filter(|op| op.is(Opcode::Barrier)).flat_map(|op| op.ancestors());
    thread.main_loops =
        is_counted.then(|| around_barriers.filter(|op| op.result_count() > 0).collect());
    let mut extents = Extents::default();
    extents.load_parameters(&thread, &body.arguments());
    let shared_bytes = extents.place_shared_arrays(&thread, shared, &ops);
    if shared_bytes as i64 > gpu.most_shared_bytes {
        let most = gpu.most_shared_bytes;
        return Err(invalid!("`{name}` needs {shared_bytes} bytes of shared memory, of {most}"));
    }

    for op in body.ops() {
        emitter.cursor().take(op);
    }
    for op in ops.into_iter().filter(|op| op.block().is_some()) {
        emitter.at(Cursor::before(op), || rewrite(op, &thread, &extents, gpu))?;
    }
    thread.finish()?;
    let is_pointer = body.arguments().iter().map(|it| it.ty() == pointer).collect();
    kernel.erase();
    let block = size.map(|threads| threads as u32);
    let (warp, has_dynamic_shared) = (gpu.warp as usize, shared_bytes as i64 > gpu.shared_bytes);
    Ok(Description { warp, block, shared_bytes, has_dynamic_shared, is_counted, is_pointer })
}

/// Whether `op` waits for other threads.
fn meets(op: Op) -> bool {
    op.is(Opcode::Barrier) || op.is(Opcode::Shuffle) || matrix::intrinsic(op).is_some()
}

fn rewrite<'e>(op: Op, thread: &Thread<'e>, extents: &Extents<'e>, gpu: GpuTarget) -> Result<()> {
    let cursor = thread.emitter.cursor();
    let name = op.name();
    let results = match op.opcode() {
        opcode @ (Opcode::ThreadId | Opcode::BlockId) => {
            let axis = ["x", "y", "z"].iter().position(|&axis| axis == keyword(op, "dimension"));
            let axis = axis.ok_or_else(|| invalid!("`{name}` names no dimension"))?;
            let index = match opcode {
                Opcode::ThreadId => thread.index(axis),
                _ => thread.block_index(axis),
            };
            vec![cursor.value("arith.index_cast", &[index.value()], op.result(0).ty(), &[])]
        }
        Opcode::Barrier => {
            thread.barrier();
            Vec::new()
        }
        Opcode::Shuffle => shuffle(op, thread)?,
        // LLVM would call a library for it on most CPUs.
        Opcode::TruncF if op.result(0).ty().element() == Some(BF16) => {
            let lanes = op.result(0).ty().dims().map_or(1, |dims| dims[0] as usize);
            let wide = thread.emitter.wrap(op.operand(0), F32, lanes).into();
            vec![
                element::apply(Elementwise::Convert, &[wide], BF16).encode()[0]
                    .bitcast(BF16)
                    .value(),
            ]
        }
        Opcode::GpuReturn => Vec::new(),
        Opcode::AtomicRmw
            if gpu.flushes_atomics
                && op.result(0).ty().element() == Some(F32)
                && op.result(0).uses().is_empty() =>
        {
            extents.check_op(op, thread);
            let bits = thread.emitter.wrap(op.operand(1), F32, 1).unsigned();
            thread.request(Service::AddFlushed, &[memory::address(thread, op.operand(0)), bits]);
            vec![op.operand(1)]
        }
        _ if gpu.alters_nans && matches!(name, "arith.negf" | "llvm.intr.fabs") => {
            vec![with_any_nan(op, thread.emitter)]
        }
        // It only hides a value from LLVM.
        _ if name == "llvm.inline_asm" => op.operands(),
        _ if name.starts_with("gpu.") => return Err(unsupported!("gpu-emu lacks `{name}`")),
        _ => match matrix::intrinsic(op).as_deref() {
            Some(name) if let Some(form) = name.strip_prefix("llvm.nvvm.cp.async.") => {
                extents.copy_async(op, form, thread).map(|()| Vec::new())?
            }
            Some(name) => vec![matrix::emulate(op, name, thread, extents)?],
            None => {
                extents.check_op(op, thread);
                return Ok(());
            }
        },
    };
    op.replace_with(&results);
    Ok(())
}

/// The result of `op` on a float, but with all bits but the sign set for a NaN, as NVIDIA's cards have it.
fn with_any_nan(op: Op, emitter: &Emitter) -> Value {
    let ty = op.result(0).ty();
    let exact = emitter.cursor().value(op.name(), &op.operands(), ty, &[]);
    let exact = emitter.wrap(
        exact,
        ty.element().unwrap_or(F32),
        ty.dims().map_or(1, |dims| dims[0] as usize),
    );
    let nan = emitter.greatest(exact.signed().ty()).bitcast(exact.ty());
    exact.unless(exact.is_nan(), nan).value()
}

/// The value of another lane and true, or the lane's own and false if there is no such other.
fn shuffle(op: Op, thread: &Thread) -> Result<Vec<Value>> {
    let (emitter, ty) = (thread.emitter, op.operand(0).ty());
    let element = ty.element().filter(|element| element.bits() == 32 && ty.dims().is_none());
    let element = element.ok_or_else(|| unsupported!("a shuffle moves 32 bits, and not {ty}"))?;
    let [offset, width] = [1, 2].map(|position| emitter.wrap(op.operand(position), I32, 1));
    let lane = thread.lane().cast(I32);
    let source = match keyword(op, "mode").as_str() {
        "xor" => lane ^ offset,
        "up" => lane - offset,
        "down" => lane + offset,
        _ => offset,
    };
    let exists = source.cast(U32).lt(width.min(thread.warp).cast(U32)) & lane.lt(width);
    let [offers] = thread.exchange(thread.lane(), [emitter.wrap(op.operand(0), element, 1)]);
    let taken = offers.of(exists.select(source, lane).cast(I64), 1);
    Ok(vec![taken.value(), exists.value()])
}

/// The name that an attribute of `op` defines or refers to.
fn symbol(op: Op, attribute: &str) -> String {
    let value = op.attribute(attribute);
    value.as_ref().and_then(|it| it.as_str().or(it.as_symbol())).unwrap_or_default().into()
}

/// The last word of an attribute such as `#gpu<dim x>`.
fn keyword(op: Op, attribute: &str) -> String {
    let text = op.attribute(attribute).map(|value| value.to_string()).unwrap_or_default();
    text.trim_end_matches('>').rsplit(' ').next().unwrap_or_default().into()
}
