//! Hands host scalars to GPU kernels as parameters, which costs neither a copy nor a wait.
//!
//! A kernel is emitted to read every operand through a pointer. Here it gets a variant that takes
//! some operands as 64-bit words and points to its own copies, which LLVM keeps in registers.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::codegen::gpu::private_memory;
use crate::codegen::schedule::target::{InstructionSet, Settings};
use crate::ir::buffers::{Launch, is_on_host};
use crate::ir::{Attr, Cursor, Entry, Mapping, Op, Opcode, Type, Value};
use crate::passes::analysis::storage::host_ops;
use crate::passes::lower_to_device;
use crate::passes::rewrite::llvm::Llvm;
use crate::types::{Result, invalid};

pub fn run(module: Op) -> Result<()> {
    let Some((gpu, kernels)) = Settings::of(module)?.gpu.zip(lower_to_device::kernels(module))
    else {
        return Ok(());
    };
    let named = |op: Op| Some((op.attribute("sym_name")?.as_str()?.to_owned(), op));
    let functions = kernels.region(0).ops().into_iter().filter(|op| op.is(Opcode::GpuFunction));
    let functions: FxHashMap<String, Op> = functions.filter_map(named).collect();
    let mut launched = FxHashSet::default();
    for op in host_ops(Entry::of(module)?.function) {
        let Some(Launch { kernel, dispatch: Some(_), .. }) = Launch::of(op) else { continue };
        let positions = op.operands().into_iter().positions(is_on_host).collect_vec();
        let name = positions.iter().fold(kernel.clone(), |name, at| format!("{name}_v{at}"));
        if launched.insert(name.clone()) && !positions.is_empty() {
            let undefined = || op.blame(invalid!("the kernel `{kernel}` is not defined"));
            let original = *functions.get(&kernel).ok_or_else(undefined)?;
            let variant = Cursor::after(original).copy(original, &mut Mapping::default());
            variant.set_attribute("sym_name", Attr::string(op.context(), &name));
            take_by_value(variant, &positions, gpu.instructions);
        }
        op.set_attribute("kernel", Attr::symbol(op.context(), &name));
    }
    functions
        .into_iter()
        .filter(|(name, _)| !launched.contains(name))
        .for_each(|(_, op)| op.erase());
    Ok(())
}

fn take_by_value(kernel: Op, positions: &[usize], instructions: InstructionSet) {
    let (body, context) = (kernel.region(0), kernel.context());
    let llvm = Llvm(Cursor::before(body.first().expect("a kernel ends in a return")));
    let mut promises = kernel.attribute("arg_attrs").and_then(Attr::as_array);
    for &position in positions {
        let (parameter, copy) =
            (body.argument(position), private_memory(llvm.0, size_of::<u64>(), instructions));
        parameter.replace_uses_with(copy);
        parameter.set_type(llvm.integer(64));
        llvm.store(parameter, copy);
        if let Some(promises) = &mut promises {
            promises[position] = Attr::dictionary(context, &[] as &[(&str, Attr)]);
        }
    }
    let types = body.arguments().into_iter().map(Value::ty).collect_vec();
    kernel.set_attribute("function_type", Attr::of_type(Type::function(context, &types, &[])));
    if let Some(promises) = promises {
        kernel.set_attribute("arg_attrs", Attr::array(context, &promises));
    }
}
