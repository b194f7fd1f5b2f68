//! Lowers the kernels in the `gpu.module` to the LLVM dialect, with NVVM or ROCDL for what only a
//! GPU has.

mod emulate;

use crate::codegen::schedule::target::{InstructionSet, Settings};
use crate::ir::{self, Cursor, Op, Opcode};
use crate::types::Result;

/// MLIR's conversions refuse these, expecting a toolkit's math library. LLVM needs none for them.
const NATIVE_MATH: [&str; 8] =
    ["ceil", "copysign", "fabs", "floor", "fma", "roundeven", "sqrt", "trunc"];

pub fn run(module: Op) -> Result<()> {
    let Some((gpu, kernels)) = Settings::of(module)?.gpu.zip(kernels(module)) else {
        return Ok(());
    };
    let conversion = match gpu.instructions {
        InstructionSet::Ptx => "convert-gpu-to-nvvm".into(),
        InstructionSet::Amdgcn => format!("convert-gpu-to-rocdl{{chipset={}}}", gpu.architecture()),
        InstructionSet::Emulated => return emulate::run(kernels, gpu),
    };
    kernels.nested().into_iter().for_each(call_native_math);
    ir::run_mlir_passes(
        kernels,
        &format!("convert-scf-to-cf,{conversion},reconcile-unrealized-casts"),
    )
}

/// The `gpu.module` in `module`.
pub fn kernels(module: Op) -> Option<Op> {
    module.region(0).ops().into_iter().find(|op| op.is(Opcode::GpuModule))
}

fn call_native_math(op: Op) {
    let function = op.name().strip_prefix("llvm.intr.");
    if let Some(function) = function.filter(|function| NATIVE_MATH.contains(function)) {
        let (cursor, name) = (Cursor::before(op), format!("llvm.{function}"));
        op.replace_with(&cursor.intrinsic(&name, &op.operands(), &op.result_types()).results());
    }
}
