//! Typed views of loom's ops on buffers, which `alias` and the passes after it work with.

use super::{Attr, Block, Cursor, Op, Value};

/// The buffers that a kernel, a launch or a call reads and writes. One that is updated in place
/// is in both lists.
#[derive(Clone, Debug)]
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
        op.is("loom.kernel").then(|| Self { buffers: Buffers::of(op), body: op.region(0) })
    }
}

/// `loom.launch`: runs the tasks `0..tasks` of a kernel's function.
#[derive(Clone, Debug)]
pub struct Launch {
    pub kernel: String,
    pub buffers: Buffers,
    pub tasks: i64,
    /// What each thread needs for itself.
    pub scratch_bytes: i64,
    /// Estimates of the work, for the profile.
    pub flops: i64,
    pub bytes: i64,
}

impl Launch {
    pub fn of(op: Op) -> Option<Self> {
        if !op.is("loom.launch") {
            return None;
        }
        let number = |name| op.attribute(name)?.as_i64();
        Some(Self {
            kernel: op.attribute("kernel")?.as_symbol()?.to_owned(),
            buffers: Buffers::of(op),
            tasks: number("tasks")?,
            scratch_bytes: number("scratch_bytes")?,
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
            ("flops", number(self.flops)),
            ("bytes", number(self.bytes)),
        ];
        self.buffers.create(cursor, "loom.launch", &attributes, &[])
    }
}
