//! Typed views of loom's ops on buffers, which `alias` and the passes after it work with.

use super::ops::OpKind;
use super::{Attr, Block, Cursor, Entry, Op, Opcode, Type, Value};
use crate::types::Result;

/// The buffers that a kernel, a launch or a call reads and writes. One that is updated in place
/// is in both lists.
#[derive(Clone, Debug, Default)]
pub struct Buffers {
    pub ins: Vec<Value>,
    pub outs: Vec<Value>,
}

impl Buffers {
    const SEGMENTS: &str = "operandSegmentSizes";

    pub fn of(op: Op) -> Self {
        let sizes = op.attribute(Self::SEGMENTS).and_then(Attr::as_i64s);
        let mut ins = op.operands();
        let outs = ins.split_off(sizes.expect("the op has ins and outs")[0] as usize);
        Self { ins, outs }
    }

    /// Creates an op that has these buffers as its operands.
    pub fn create(
        &self,
        cursor: Cursor,
        name: &str,
        attributes: &[(&str, Attr)],
        regions: &[Block],
    ) -> Op {
        let sizes = Attr::i32s(cursor.context(), &[self.ins.len() as i32, self.outs.len() as i32]);
        let attributes = [attributes, &[(Self::SEGMENTS, sizes)]].concat();
        cursor.create(name, &[&self.ins[..], &self.outs].concat(), &[], &attributes, regions)
    }
}

/// `loom.kernel`: a fusion on buffers. The op keeps the fusion's attributes.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub buffers: Buffers,
    /// Takes a tensor for each of the `ins`, and yields one for each of the `outs`.
    pub body: Block,
}

impl Kernel {
    pub fn of(op: Op) -> Option<Self> {
        op.is(Opcode::Kernel).then(|| Self { buffers: Buffers::of(op), body: op.region(0) })
    }
}

/// How a kernel is launched on a GPU.
///
/// Its parameters are a pointer for each of the launch's buffers, then one to scratch memory if the
/// launch has any, then an i64 for each of the launch's scalars.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dispatch {
    pub grid: [i64; 3],
    pub block: [i64; 3],
    /// The shared memory that the launch must ask for, since it is more than a kernel may declare.
    pub shared_bytes: i64,
}

impl Dispatch {
    /// One along a single axis, of a kernel that declares all its shared memory.
    pub fn linear(blocks: i64, threads: i64) -> Self {
        Self { grid: [blocks, 1, 1], block: [threads, 1, 1], shared_bytes: 0 }
    }

    fn of(op: Op) -> Option<Self> {
        let numbers = |name| op.attribute(name)?.as_i64s();
        Some(Self {
            grid: numbers("grid")?.try_into().ok()?,
            block: numbers("block")?.try_into().ok()?,
            shared_bytes: op.attribute("shared_bytes").and_then(Attr::as_i64).unwrap_or(0),
        })
    }

    fn store(&self, op: Op) {
        op.set_attribute("grid", Attr::i64s(op.context(), &self.grid));
        op.set_attribute("block", Attr::i64s(op.context(), &self.block));
        if self.shared_bytes > 0 {
            op.set_attribute("shared_bytes", Attr::i64(op.context(), self.shared_bytes));
        }
    }
}

/// `loom.launch`: runs the tasks `0..tasks` of a kernel's function, or a kernel on a GPU.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub kernel: String,
    pub buffers: Buffers,
    pub tasks: i64,
    /// Nothing for a kernel that runs on the CPU.
    pub dispatch: Option<Dispatch>,
    /// Numbers that the kernel takes after its buffers.
    pub scalars: Vec<i64>,
    /// What each thread of a CPU needs for itself, or what consecutive launches on a GPU share.
    pub scratch_bytes: i64,
    /// For the profile: what the kernel computes, in a few words, how, and estimates of its work.
    pub summary: String,
    pub schedule: String,
    /// On one thread of a CPU, or on a whole GPU.
    pub nanos: i64,
    pub flops: i64,
    pub bytes: i64,
}

impl Launch {
    pub fn of(op: Op) -> Option<Self> {
        if !op.is(Opcode::Launch) {
            return None;
        }
        let number = |name| op.attribute(name)?.as_i64();
        Some(Self {
            kernel: op.attribute("kernel")?.as_symbol()?.to_owned(),
            buffers: Buffers::of(op),
            tasks: number("tasks")?,
            dispatch: Dispatch::of(op),
            scalars: op.attribute("scalars").and_then(Attr::as_i64s).unwrap_or_default(),
            schedule: op
                .attribute(SCHEDULE)
                .and_then(|it| it.as_str().map(String::from))
                .unwrap_or_default(),
            nanos: number("nanos").unwrap_or(0),
            scratch_bytes: number("scratch_bytes")?,
            summary: op.attribute("summary")?.as_str()?.to_owned(),
            flops: number("flops")?,
            bytes: number("bytes")?,
        })
    }

    pub fn create(&self, cursor: Cursor) -> Op {
        let number = |value| Attr::i64(cursor.context(), value);
        let attributes = [
            ("kernel", Attr::symbol(cursor.context(), &self.kernel)),
            ("tasks", number(self.tasks)),
            ("scratch_bytes", number(self.scratch_bytes)),
            ("summary", Attr::string(cursor.context(), &self.summary)),
            (SCHEDULE, Attr::string(cursor.context(), &self.schedule)),
            ("nanos", number(self.nanos)),
            ("flops", number(self.flops)),
            ("bytes", number(self.bytes)),
        ];
        let op = self.buffers.create(cursor, "loom.launch", &attributes, &[]);
        if !self.scalars.is_empty() {
            op.set_attribute("scalars", Attr::i64s(cursor.context(), &self.scalars));
        }
        if let Some(dispatch) = &self.dispatch {
            dispatch.store(op);
        }
        op
    }
}

/// `loom.call`: a custom call on buffers and tokens.
#[derive(Clone, Debug)]
pub struct Call {
    pub target: String,
    pub buffers: Buffers,
    /// XLA's number for the calling convention.
    pub api_version: i64,
    pub backend_config: Option<Attr>,
    pub literal: Option<Attr>,
    /// The call's type in the source, with its tuples and its logical shapes.
    pub signature: Type,
    /// Minor to major, for each of the `ins` and of the `outs`; empty where none is stated.
    pub operand_layouts: Vec<Vec<i64>>,
    pub result_layouts: Vec<Vec<i64>>,
}

impl Call {
    pub fn from_custom_call(op: Op, buffers: Buffers) -> Result<Self> {
        let OpKind::CustomCall(call) = OpKind::of(op)? else { unreachable!() };
        let operands: Vec<Type> = op.operands().into_iter().map(Value::ty).collect();
        let flat = Type::function(op.context(), &operands, &op.result_types());
        let layouts = |stated: Option<Vec<Vec<usize>>>| {
            let signed = |axes: Vec<usize>| axes.into_iter().map(|axis| axis as i64).collect();
            stated.into_iter().flatten().map(signed).collect()
        };
        Ok(Self {
            target: call.target,
            buffers,
            api_version: call.api_version as i64,
            backend_config: call.backend_config,
            literal: call.literal,
            signature: op.attribute(Entry::SIGNATURE).and_then(Attr::as_type).unwrap_or(flat),
            operand_layouts: layouts(call.operand_layouts),
            result_layouts: layouts(call.result_layouts),
        })
    }

    pub fn of(op: Op) -> Option<Self> {
        if !op.is(Opcode::RuntimeCall) {
            return None;
        }
        let layouts = |name| {
            let stated = op.attribute(name).and_then(Attr::as_array).unwrap_or_default();
            stated.into_iter().filter_map(Attr::as_i64s).collect()
        };
        Some(Self {
            target: op.attribute("target")?.as_str()?.to_owned(),
            buffers: Buffers::of(op),
            api_version: op.attribute("api_version")?.as_i64()?,
            backend_config: op.attribute("backend_config"),
            literal: op.attribute("literal"),
            signature: op.attribute("signature")?.as_type()?,
            operand_layouts: layouts("operand_layouts"),
            result_layouts: layouts("result_layouts"),
        })
    }

    pub fn create(&self, cursor: Cursor) -> Op {
        let context = cursor.context();
        let layouts = |layouts: &[Vec<i64>]| {
            let axes: Vec<_> = layouts.iter().map(|axes| Attr::i64s(context, axes)).collect();
            (!axes.is_empty()).then(|| Attr::array(context, &axes))
        };
        let attributes = [
            ("target", Some(Attr::string(context, &self.target))),
            ("api_version", Some(Attr::i64(context, self.api_version))),
            ("backend_config", self.backend_config),
            ("literal", self.literal),
            ("signature", Some(Attr::of_type(self.signature))),
            ("operand_layouts", layouts(&self.operand_layouts)),
            ("result_layouts", layouts(&self.result_layouts)),
        ];
        let stated = attributes.into_iter().filter_map(|(name, value)| Some((name, value?)));
        self.buffers.create(cursor, "loom.call", &stated.collect::<Vec<_>>(), &[])
    }
}

/// Creates a `loom.view`: the bytes of `source` from `offset` on, as a buffer of type `ty`.
pub fn view(cursor: Cursor, source: Value, offset: usize, ty: Type) -> Value {
    let offset = Attr::i64(cursor.context(), offset as i64);
    cursor.value("loom.view", &[source], ty, &[("offset", offset)])
}

/// The buffer that `buffer` is a part of, through any views, and its offset there.
pub fn unviewed(mut buffer: Value) -> (Value, usize) {
    let mut total = 0;
    while let Some(view) = buffer.producer().filter(|op| op.is(Opcode::View)) {
        total += offset(view).unwrap_or(0);
        buffer = view.operand(0);
    }
    (buffer, total)
}

/// Whether a value that a fusion yields is no result, but the workspace of its launches.
pub fn is_workspace(yielded: Value) -> bool {
    yielded.producer().is_some_and(|op| op.is(Opcode::Empty))
}

/// Has the schedule of a fusion or a kernel, as text.
pub const SCHEDULE: &str = "schedule";

/// Has the number of trips of a loop, if constants settle that.
pub const TRIPS: &str = "loom.trips";

/// Marks a `loom.data` that the host program of a GPU reads itself.
pub const ON_HOST: &str = "on_host";

/// Whether a buffer of a GPU program is in the host's memory.
pub fn is_on_host(buffer: Value) -> bool {
    let source = unviewed(buffer).0.producer();
    source.is_some_and(|op| op.is(Opcode::Stack) || op.attribute(ON_HOST).is_some())
}

/// The offset of a `loom.view`, or that of a `loom.data` in the artifact's data.
pub fn offset(op: Op) -> Option<usize> {
    op.attribute("offset")?.as_i64()?.try_into().ok()
}
