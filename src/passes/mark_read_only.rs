//! Tells LLVM which parameters of a GPU's kernel point to memory that none of its launches writes.
//! Those are then loaded through the cache for read-only data, and across stores and barriers.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::analysis::footprint::Footprint;
use super::analysis::storage::host_ops;
use super::lower_to_device;
use crate::codegen::gpu::parts::Part;
use crate::codegen::schedule::target::Settings;
use crate::ir::buffers::Launch;
use crate::ir::{Attr, Entry, Op};
use crate::types::Result;

pub fn run(module: Op) -> Result<()> {
    let (settings, context) = (Settings::of(module)?, module.context());
    let Some(kernels) = lower_to_device::kernels(module).filter(|_| settings.optimize) else {
        return Ok(());
    };
    let mut read_only: FxHashMap<String, Vec<usize>> = FxHashMap::default();
    for op in host_ops(Entry::of(module)?.function) {
        let Some(Launch { kernel, buffers, .. }) = Launch::of(op) else { continue };
        let footprint = Footprint::of(op);
        let own =
            buffers.ins.iter().positions(|&buffer| !footprint.may_write(buffer)).collect_vec();
        read_only.entry(kernel).and_modify(|all| all.retain(|it| own.contains(it))).or_insert(own);
    }
    let promises = ["llvm.noalias", "llvm.readonly"].map(|name| (name, Attr::unit(context)));
    for (name, Part { function, .. }) in Part::all_in(kernels.region(0)) {
        let Some(positions) = read_only.get(&name) else { continue };
        let of_parameter = |at| {
            Attr::dictionary(context, if positions.contains(&at) { &promises[..] } else { &[] })
        };
        let all = (0..function.region(0).argument_count()).map(of_parameter).collect_vec();
        function.set_attribute("arg_attrs", Attr::array(context, &all));
    }
    Ok(())
}
