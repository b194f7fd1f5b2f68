//! The instructions by which a warp multiplies matrices, as the vendors' manuals define them.
//!
//! Each lane holds a fragment of every matrix. This file shares no table with the code that
//! generates products, so that running them tests their idea of which lane holds what.

use itertools::Itertools;

use super::memory::{Extents, address};
use super::symbol;
use super::thread::{Offers, Thread};
use crate::artifact::emulation::Service;
use crate::codegen::emit::{Emitter, Lanes, Pointer};
use crate::ir::{Attr, Op, Opcode, Value};
use crate::types::ElementType::{self, F16, F32, I8, I16, I32, I64, U8, U16, U32, U64};
use crate::types::{Result, unsupported};

/// How the factors are stored in a lane's registers.
#[derive(Clone, Copy)]
enum Format {
    Half,
    Brain,
    /// An f32 whose 13 low bits are ignored.
    Tensor,
    Single,
    /// An `I8` or a `U8`.
    Byte(ElementType),
}

/// The name of the vendor's intrinsic that `op` calls, if it does.
pub fn intrinsic(op: Op) -> Option<String> {
    let name = op.is(Opcode::CallIntrinsic).then(|| symbol(op, "intrin"))?;
    (name.starts_with("llvm.nvvm.") || name.starts_with("llvm.amdgcn.")).then_some(name)
}

/// The result of such a call.
pub fn emulate<'e>(
    op: Op,
    name: &str,
    thread: &Thread<'e>,
    extents: &Extents<'e>,
) -> Result<Value> {
    let rows = |count, transposes| load_matrices(op, thread, extents, count, transposes);
    let bytes = |types: [ElementType; 2]| mma(op, thread, types.map(Format::Byte));
    Ok(match (thread.warp, name) {
        (32, "llvm.nvvm.mma.m16n8k16.row.col.f32.f32") => mma(op, thread, [Format::Half; 2]),
        (32, "llvm.nvvm.mma.m16n8k16.row.col.bf16") => mma(op, thread, [Format::Brain; 2]),
        (32, "llvm.nvvm.mma.m16n8k8.row.col.tf32") => mma(op, thread, [Format::Tensor; 2]),
        (32, "llvm.nvvm.mma.m16n8k32.row.col.s8") => bytes([I8, I8]),
        (32, "llvm.nvvm.mma.m16n8k32.row.col.s8.u8") => bytes([I8, U8]),
        (32, "llvm.nvvm.mma.m16n8k32.row.col.u8.s8") => bytes([U8, I8]),
        (32, "llvm.nvvm.mma.m16n8k32.row.col.u8") => bytes([U8, U8]),
        (32, "llvm.nvvm.prmt") => {
            pick_bytes([0, 1, 2].map(|at| thread.emitter.wrap(op.operand(at), U32, 1)))
        }
        (32, "llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.b16") => rows(4, false),
        (32, "llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.trans.b16") => rows(4, true),
        (32, "llvm.nvvm.ldmatrix.sync.aligned.m8n8.x2.b16") => rows(2, false),
        (32, "llvm.nvvm.ldmatrix.sync.aligned.m8n8.x2.trans.b16") => rows(2, true),
        (32, "llvm.nvvm.f2tf32.rna") => round_to_tensor(thread.emitter.wrap(op.operand(0), F32, 1)),
        (64, "llvm.amdgcn.mfma.f32.16x16x16f16") => mfma(op, thread, Format::Half),
        (64, "llvm.amdgcn.mfma.f32.16x16x16bf16.1k") => mfma(op, thread, Format::Brain),
        (64, "llvm.amdgcn.mfma.f32.16x16x4f32") => mfma(op, thread, Format::Single),
        (64, "llvm.amdgcn.mfma.i32.16x16x32.i8") => mfma(op, thread, Format::Byte(I8)),
        (warp, _) => return Err(unsupported!("gpu-emu lacks `{name}` for warps of {warp}")),
    })
}

/// NVIDIA's 16×8 product. The four lanes `4g..4g + 4` share the rows `g` and `g + 8` of the left
/// factor, in their even and odd registers, and the column `g` of the right. Lane `4g + t` gets
/// the columns `2t` and `2t + 1` of those two rows.
fn mma(op: Op, thread: &Thread, formats: [Format; 2]) -> Value {
    thread.count_matrix_instruction();
    let (emitter, lane) = (thread.emitter, thread.lane());
    let fragments = [[0, 2], [1, 3], [4, 5]].map(|pair| {
        let [low, high] =
            pair.map(|register| formats[register / 4].widen(emitter, op.operand(register)));
        match low.lanes() {
            1 => low.splat(2).insert(1, high),
            _ => low.concat(high),
        }
    });
    let [upper, lower, right] = thread.exchange(lane, fragments);
    let sum = |at: usize| {
        let column = (lane & 3) * 2 + at as i64 % 2;
        let product = dot([upper, lower][at / 2], lane >> 2, right, column);
        emitter.wrap(op.operand(6 + at), product.ty(), 1) + product
    };
    structure(op, emitter, &(0..4).map(sum).collect_vec())
}

/// AMD's 16×16 product. Lane `16q + i` holds the quarter `q` of row `i` of the left factor and of
/// column `i` of the right, and gets the rows `4q..4q + 4` of column `i`.
fn mfma(op: Op, thread: &Thread, format: Format) -> Value {
    thread.count_matrix_instruction();
    let (emitter, lane) = (thread.emitter, thread.lane());
    let (quarter, line) = (lane >> 4, lane & 15);
    let fragments = [0, 1].map(|factor| format.widen(emitter, op.operand(factor)));
    let [left, right] = thread.exchange(line * 4 + quarter, fragments);
    let sums = (0..4).fold(
        emitter.wrap(op.operand(2), if let Format::Byte(_) = format { I32 } else { F32 }, 4),
        |sums, at| {
            sums.insert(at, sums.extract(at) + dot(left, quarter * 4 + at as i64, right, line))
        },
    );
    sums.value()
}

/// The product of a row and a column, each of which fills four slots.
fn dot<'e>(left: Offers<'e>, row: Lanes<'e>, right: Offers<'e>, column: Lanes<'e>) -> Lanes<'e> {
    let [row, column] = [left.of(row * 4, 4), right.of(column * 4, 4)]
        .map(|it| if it.ty() == I16 { it.cast(I32) } else { it });
    let mut terms = row * column;
    while terms.lanes() > 2 {
        let half = terms.lanes() / 2;
        terms = terms.pick(0..half) + terms.pick(half..2 * half);
    }
    terms.extract(0) + terms.extract(1)
}

/// NVIDIA's load of 8×8 matrices of 16-bit elements. Lane `8m + r` points to row `r` of matrix
/// `m`. Lane `4g + t` gets the elements `2t` and `2t + 1` of each one's row `g`, or column `g`.
fn load_matrices<'e>(
    op: Op,
    thread: &Thread<'e>,
    extents: &Extents<'e>,
    count: i64,
    transposes: bool,
) -> Value {
    let (emitter, lane) = (thread.emitter, thread.lane());
    extents.check(thread, op.operand(0), 16, 16);
    thread.count_access(
        op,
        Service::CountLoad,
        address(thread, op.operand(0)),
        emitter.int(I64, 16),
    );
    let [rows] = thread.exchange(lane, [Pointer::new(emitter, op.operand(0)).load(U16, 8)]);
    let (line, pair) = (lane >> 2, (lane & 3) * 2);
    let register = |matrix: i64| {
        let [low, high] = [pair, pair + 1].map(|along| {
            let (row, column) = if transposes { (along, line) } else { (line, along) };
            rows.at(row + matrix * 8).offset(column, U16).load(U16, 1).cast(U32)
        });
        low | (high << 16)
    };
    structure(op, emitter, &(0..count).map(register).collect_vec())
}

/// NVIDIA's `prmt`: each of the four low digits of `selector`, in base 16, names one of eight bytes.
fn pick_bytes([low, high, selector]: [Lanes; 3]) -> Value {
    let all = high.cast(U64) << 32 | low.cast(U64);
    let byte = |at: i64| {
        ((all >> ((selector >> (4 * at) & 7) * 8).cast(U64)).cast(U32) & 0xff) << (8 * at)
    };
    (byte(0) | byte(1) | byte(2) | byte(3)).value()
}

/// To the nearest number of [`Format::Tensor`], with ties away from zero.
fn round_to_tensor(number: Lanes) -> Value {
    let rounded = (number.bitcast(U32) + (1 << 12)) >> 13 << 13;
    rounded.unless(number.is_nan(), 0x7fff_e000).value()
}

/// `members` in the type of the result of `op`.
fn structure(op: Op, emitter: &Emitter, members: &[Lanes]) -> Value {
    let (cursor, ty) = (emitter.cursor(), op.result(0).ty());
    let empty = cursor.value("llvm.mlir.poison", &[], ty, &[]);
    members.iter().zip(0..).fold(empty, |whole, (member, position)| {
        let position = [("position", Attr::i64s(cursor.context(), &[position]))];
        cursor.value("llvm.insertvalue", &[whole, member.value()], ty, &position)
    })
}

impl Format {
    /// The numbers that are packed in `registers`, as f32 or i16.
    fn widen(self, emitter: &Emitter, registers: Value) -> Lanes<'_> {
        let ty = registers.ty();
        let count: i64 = ty.dims().unwrap_or_default().iter().product();
        let bytes = count as usize * ty.element().map_or(0, ElementType::bytes);
        let read_as = |element: ElementType| {
            let lanes = bytes / element.bytes();
            let ty = emitter.ty(element, lanes);
            let value = emitter.cursor().value("llvm.bitcast", &[registers], ty, &[]);
            emitter.wrap(value, element, lanes)
        };
        match self {
            Self::Half => read_as(F16).cast(F32),
            Self::Brain => (read_as(U16).cast(U32) << 16).bitcast(F32),
            Self::Tensor => (read_as(U32) >> 13 << 13).bitcast(F32),
            Self::Single => read_as(F32),
            Self::Byte(ty) => read_as(ty).cast(I16),
        }
    }
}
