//! Kernels that are made of other kernels.

use itertools::{Itertools, chain, repeat_n};
use rustc_hash::FxHashMap;

use super::kernels::{declare_shared, features, function};
use super::thread::id;
use crate::codegen::emit::{Emitter, Lanes};
use crate::codegen::graph::index::ceil_div;
use crate::codegen::schedule::gpu::Geometry;
use crate::codegen::schedule::target::GpuTarget;
use crate::ir::{Attr, Block, Cursor, Op, Opcode, Type, Value};

/// A kernel whose code can be put into another.
#[derive(Clone, Copy)]
pub struct Part {
    pub function: Op,
    /// The declaration of its shared memory.
    pub shared: Option<Op>,
}

/// What one launch of a part does within a larger one.
pub struct Side {
    pub part: Part,
    pub geometry: Geometry,
    /// For each of the part's parameters, its position among those of the whole.
    pub parameters: Vec<usize>,
}

impl Part {
    /// Those in the body of a `gpu.module`, by name.
    pub fn all_in(kernels: Block) -> FxHashMap<String, Self> {
        let named = |op: Op| Some((op.attribute("sym_name")?.as_str()?.to_owned(), op));
        let symbols: FxHashMap<_, _> = kernels.ops().into_iter().filter_map(named).collect();
        let part = |(name, &function): (&String, &Op)| {
            (name.clone(), Self { function, shared: symbols.get(&shared_name(name)).copied() })
        };
        symbols.iter().filter(|(_, op)| op.is(Opcode::GpuFunction)).map(part).collect()
    }

    pub fn shared_bytes(self) -> usize {
        let ty = self.shared.and_then(|op| op.attribute("global_type")).map(|ty| ty.to_string());
        let length = |ty: String| ty.split(['<', ' ']).nth(1)?.parse().ok();
        ty.and_then(length).unwrap_or(0)
    }

    /// Emits the code for one thread of one block, with the start of `shared` for its shared memory.
    pub fn inline(self, arguments: &[Value], [block, thread]: [Lanes; 2], shared: Attr) {
        let cursor = block.emitter().cursor();
        let index = Type::index(cursor.context());
        let [block, thread] =
            [block, thread].map(|it| cursor.value("arith.index_cast", &[it.value()], index, &[]));
        cursor.inline(self.function.region(0), arguments);
        let copied = std::iter::successors(thread.producer(), |op| op.next());
        for op in copied.flat_map(|op| chain([op], op.nested())).collect_vec() {
            match op.opcode() {
                Opcode::BlockId => op.replace_with(&[block]),
                Opcode::ThreadId => op.replace_with(&[thread]),
                Opcode::AddressOf => op.set_attribute("global_name", shared),
                _ => {}
            }
        }
    }
}

/// The symbol of a kernel's shared memory.
pub fn shared_name(kernel: &str) -> String {
    format!("{kernel}_shared")
}

/// The launch in which each of these has blocks of its own, of so many `threads`.
pub fn beside_each_other(sides: impl IntoIterator<Item = Geometry>, threads: i64) -> Geometry {
    let blocks = |side: Geometry| ceil_div(side.blocks, threads / side.threads);
    Geometry { blocks: sides.into_iter().map(blocks).sum(), threads }
}

/// Defines that launch's kernel, which takes so many pointers and then so many scalars.
///
/// A block does several of a side's if those are smaller, which must then have no barrier.
pub fn define_beside_each_other(
    cursor: Cursor,
    name: &str,
    (sides, threads): (&[Side], i64),
    [pointers, scalars]: [usize; 2],
    gpu: GpuTarget,
) {
    let context = cursor.context();
    let types = chain(
        repeat_n(Type::pointer(context), pointers),
        repeat_n(Type::integer(context, 64), scalars),
    );
    let kernel = function(cursor, name, &types.collect_vec(), threads);
    let (entry, shared) = (kernel.region(0), shared_name(name));
    let emitter = Emitter::new(Cursor::at_end(entry, cursor.location()), features(gpu));
    let [mut block, thread] =
        ["gpu.block_id", "gpu.thread_id"].map(|op| id(&emitter, op).unsigned());
    for Side { part, geometry, parameters } in sides {
        let (count, together) =
            (beside_each_other([*geometry], threads).blocks, threads / geometry.threads);
        let mut own = [block, thread];
        let mut is_own = block.lt(count);
        if together > 1 {
            own = [block * together + thread / geometry.threads, thread % geometry.threads];
            is_own = is_own & own[0].lt(geometry.blocks);
        }
        let arguments = parameters.iter().map(|&position| entry.argument(position)).collect_vec();
        is_own.when(|| part.inline(&arguments, own, Attr::symbol(context, &shared)));
        block = block - count;
    }
    emitter.cursor().create("gpu.return", &[], &[], &[], &[]);
    let shared_bytes = sides.iter().map(|side| side.part.shared_bytes()).max().unwrap_or(0);
    declare_shared(Cursor::before(kernel), &shared, shared_bytes);
}
