//! Lowers the kernels in the `gpu.module` to the LLVM dialect, with NVVM or ROCDL for what only a
//! GPU has.

mod emulate;

use super::rewrite::llvm::Llvm;
use crate::codegen::gpu::parts::Part;
use crate::codegen::schedule::target::{InstructionSet, Settings};
use crate::ir::{self, Attr, Cursor, Op, Opcode, Type};
use crate::types::Result;

/// MLIR's conversions refuse these, expecting a toolkit's math library. LLVM needs none for them.
const NATIVE_MATH: [&str; 8] =
    ["ceil", "copysign", "fabs", "floor", "fma", "roundeven", "sqrt", "trunc"];

pub fn run(module: Op) -> Result<()> {
    let settings = Settings::of(module)?;
    let Some((gpu, kernels)) = settings.gpu.zip(kernels(module)) else {
        return Ok(());
    };
    let conversion = match gpu.instructions {
        InstructionSet::Ptx => "convert-gpu-to-nvvm".into(),
        InstructionSet::Amdgcn => format!("convert-gpu-to-rocdl{{chipset={}}}", gpu.architecture()),
        InstructionSet::Emulated => return emulate::run(kernels, gpu, settings.profile),
    };
    kernels.nested().into_iter().for_each(call_native_math);
    let shared = Part::all_in(kernels.region(0))
        .into_values()
        .filter(|it| it.shared_bytes() as i64 > gpu.shared_bytes);
    shared.filter_map(|part| part.shared).for_each(leave_to_the_launch);
    ir::run_mlir_passes(
        kernels,
        &format!("convert-scf-to-cf,{conversion},reconcile-unrealized-casts"),
    )
}

/// The `gpu.module` in `module`.
pub fn kernels(module: Op) -> Option<Op> {
    module.region(0).ops().into_iter().find(|op| op.is(Opcode::GpuModule))
}

/// An external array without a length starts the shared memory that a launch asks for.
fn leave_to_the_launch(shared: Op) {
    let context = shared.context();
    let empty = Type::parse(context, "!llvm.array<0 x i8>").expect("it is a type");
    shared.set_attribute("global_type", Attr::of_type(empty));
    let (name, external) = Llvm(Cursor::before(shared)).external();
    shared.set_attribute(name, external);
}

fn call_native_math(op: Op) {
    let function = op.name().strip_prefix("llvm.intr.");
    if let Some(function) = function.filter(|function| NATIVE_MATH.contains(function)) {
        let (cursor, name) = (Cursor::before(op), format!("llvm.{function}"));
        op.replace_with(&cursor.intrinsic(&name, &op.operands(), &op.result_types()).results());
    }
}
