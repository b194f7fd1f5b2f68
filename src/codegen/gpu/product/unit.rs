//! The code by which a warp multiplies fragments, and which lane holds what for each unit.
//!
//! Each lane keeps its share of a fragment of the result in vectors of four sums.

use itertools::{Itertools, izip};

use super::stage::Stage;
use crate::codegen::element::{self, Element};
use crate::codegen::emit::{Emitter, Lanes};
use crate::codegen::gpu::thread::Evaluator;
use crate::codegen::graph::index::Index;
use crate::codegen::schedule::gpu::Unit;
use crate::ir::{Attr, Type, Value};
use crate::types::ElementType::{self, BF16, F16, F32, I8, I32, I64, U8, U32};

impl Unit {
    /// For each of a lane's vectors of sums, the row and the column at which each of its runs of
    /// neighbouring columns starts. The lines of each factor may be `interleaved`.
    pub fn places(self, lane: &Index, interleaved: [bool; 2]) -> Vec<Vec<[Index; 2]>> {
        let (group, member) = (lane.clone() / 4, lane.clone() % 4);
        match self {
            Self::Scalar { rows } => (0..rows)
                .map(|row| vec![[group.clone() * rows + row, member.clone() * 4]])
                .collect(),
            Self::Mma(_) => {
                let line = |side: usize, within: Index, half: i64| match interleaved[side] {
                    true => within * 2 + half,
                    false => within + half * 8,
                };
                let starts = (0..2).cartesian_product(0..1 + i64::from(interleaved[1]));
                let run = |across, (down, next)| {
                    [line(0, group.clone(), down), line(1, member.clone() * 2 + next, across)]
                };
                (0..2)
                    .map(|across| {
                        starts.clone().map(|start: (i64, i64)| run(across, start)).collect()
                    })
                    .collect()
            }
            Self::Mfma(_) => vec![vec![[lane.clone() % 16, lane.clone() / 16 * 4]]],
        }
    }

    /// The bits in which the numbers of the four lanes differ that share a row of sums.
    pub fn distances_in_row(self) -> [i64; 2] {
        if let Self::Mfma(_) = self { [16, 32] } else { [1, 2] }
    }

    /// The share of `lane` in the fragment of a factor that starts at `origin` in its stage.
    pub fn read<'e>(
        self,
        evaluator: &mut Evaluator<'e>,
        stage: &Stage,
        [own, k]: [Index; 2],
        lane: &Index,
    ) -> Element<'e> {
        let (group, member, lane) = (lane.clone() / 4, lane.clone() % 4, || lane.clone());
        let at = |across: Index, along: Index| [own.clone() + across, k.clone() + along];
        let vector_length = stage.factor.vector();
        // A register for each quarter of the fragment: down its own side first, then along k.
        let quarters = match self {
            Self::Scalar { rows } if stage.factor.side == 0 => {
                return stage.read(evaluator, at(group * rows, 0.into()), [rows, 4]);
            }
            Self::Scalar { .. } => return stage.read(evaluator, at(member * 4, 0.into()), [4, 4]),
            Self::Mfma(_) => {
                return stage.read(
                    evaluator,
                    at(lane() % 16, lane() / 16 * vector_length),
                    [1, vector_length],
                );
            }
            Self::Mma(_) if stage.factor.is_along_k => {
                load_quarters(evaluator, stage, at(lane() % 16, lane() / 16 * vector_length), "b16")
            }
            Self::Mma(F32) => vector([(0, 0), (8, 0), (0, 4), (8, 4)].map(|(across, along)| {
                let at = at(group.clone() + across, member.clone() + along);
                stage.read(evaluator, at, [1, 1]).part().bitcast(I32)
            })),
            Self::Mma(I8) => {
                // Of each four lines, two go to one quarter and two to the next. They change places
                // in the second eight, so that those of a quarter lie in different banks.
                let (quarter, row) = (lane() / 8, lane() % 8);
                let half = (quarter.clone() + row.clone() / 4) % 2;
                let line = quarter / 2 * 16 + row.clone() / 2 * 4 + half * 2 + row % 2;
                let pairs = load_quarters(evaluator, stage, at(0.into(), line), "trans.b16");
                part_bytes(pairs, evaluator.index(&member, 0).ge(2))
            }
            Self::Mma(_) => {
                let line = at(lane() / 8 % 2 * 8, lane() / 16 * 8 + lane() % 8);
                load_quarters(evaluator, stage, line, "trans.b16")
            }
        };
        match stage.factor.ty {
            F32 => round_to_tf32(quarters).into(),
            // Registers have the signs of the bytes in them.
            U8 => quarters.unsigned().into(),
            _ => quarters.into(),
        }
    }

    /// Adds the product of two fragments to `sums`.
    pub fn multiply<'e>(self, [left, right]: [Element<'e>; 2], sums: &mut [Element<'e>]) {
        match self {
            Self::Scalar { .. } => {
                let rows = sums.len();
                for (k, row) in (0..4).cartesian_product(0..rows) {
                    let left = left.map_parts(|part| part.extract(k * rows + row));
                    let right = right.map_parts(|part| part.pick(4 * k..4 * k + 4));
                    sums[row] = element::multiply_add(left, right, sums[row]);
                }
            }
            Self::Mma(ty) => {
                for (half, sums) in sums.iter_mut().enumerate() {
                    let right = right.part().pick([half, half + 2]);
                    *sums = mma(ty, [left.part(), right], sums.part()).into();
                }
            }
            // The instruction gives a lane four rows, so it is asked for the transpose.
            Self::Mfma(ty) => {
                sums[0] = mfma(ty, [right.part(), left.part()], sums[0].part()).into()
            }
        }
    }
}

/// Tensor cores would cut the last bits off.
fn round_to_tf32(bits: Lanes) -> Lanes {
    let round = |lane| {
        let (number, emitter) = (bits.extract(lane).bitcast(F32), bits.emitter());
        emitter.wrap(
            call(emitter, "llvm.nvvm.f2tf32.rna", &[number.value()], emitter.ty(I32, 1)),
            I32,
            1,
        )
    };
    vector((0..bits.lanes()).map(round))
}

/// Makes of each two registers one with their even bytes and one with their odd bytes. The second
/// comes first if they `are_swapped`.
fn part_bytes<'e>(registers: Lanes<'e>, are_swapped: Lanes<'e>) -> Lanes<'e> {
    let (emitter, even) =
        (registers.emitter(), are_swapped.select(registers.extract(0).constant(0x2064), 0x6420));
    vector([(0, 0), (0, 0x1111), (2, 0), (2, 0x1111)].map(|(first, odd)| {
        let operands =
            [registers.extract(first), registers.extract(first + 1), even + odd].map(Lanes::value);
        emitter.wrap(call(emitter, "llvm.nvvm.prmt", &operands, emitter.ty(I32, 1)), I32, 1)
    }))
}

fn vector<'e>(scalars: impl IntoIterator<Item = Lanes<'e>>) -> Lanes<'e> {
    let scalars = scalars.into_iter().collect_vec();
    let first = scalars[0].splat(scalars.len());
    izip!(1.., &scalars[1..]).fold(first, |all, (lane, &scalar)| all.insert(lane, scalar))
}

fn call(emitter: &Emitter, name: &str, operands: &[Value], result: Type) -> Value {
    emitter.cursor().intrinsic(name, operands, &[result]).result(0)
}

/// Calls an intrinsic that gives a struct of four registers.
fn call_for_four<'e>(
    emitter: &'e Emitter,
    name: &str,
    operands: &[Value],
    ty: ElementType,
) -> Lanes<'e> {
    let (context, register) = (emitter.context(), emitter.ty(ty, 1));
    let four = format!("!llvm.struct<({})>", [register; 4].iter().format(", "));
    let four = call(emitter, name, operands, Type::parse(context, &four).expect("it is a type"));
    vector((0..4).map(|member| {
        let position = [("position", Attr::i64s(context, &[member]))];
        emitter.wrap(
            emitter.cursor().value("llvm.extractvalue", &[four], register, &position),
            ty,
            1,
        )
    }))
}

/// The bits of `lanes` as elements of another size.
fn recast(lanes: Lanes, ty: ElementType) -> Value {
    let emitter = lanes.emitter();
    let ty = emitter.ty(ty, lanes.lanes() * lanes.ty().bytes() / ty.bytes());
    emitter.cursor().value("llvm.bitcast", &[lanes.value()], ty, &[])
}

/// `ldmatrix`: each eight lanes name the lines of one quarter.
fn load_quarters<'e>(
    evaluator: &mut Evaluator<'e>,
    stage: &Stage,
    line: [Index; 2],
    form: &str,
) -> Lanes<'e> {
    let name = format!("llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.{form}");
    call_for_four(evaluator.emitter, &name, &[stage.address(evaluator, line).value()], I32)
}

/// `mma.sync`, for 16 rows and 8 columns.
fn mma<'e>(ty: ElementType, factors: [Lanes<'e>; 2], sums: Lanes<'e>) -> Lanes<'e> {
    let scalars = |all: Lanes<'e>| (0..all.lanes()).map(move |lane| all.extract(lane));
    let registers = factors.into_iter().flat_map(scalars);
    let registers = registers.map(|bits| if ty == F16 { recast(bits, F16) } else { bits.value() });
    let operands = registers.chain(scalars(sums).map(Lanes::value)).collect_vec();
    let form = match (ty, factors.map(|it| it.ty() == U32)) {
        (F16, _) => "k16.row.col.f32.f32",
        (BF16, _) => "k16.row.col.bf16",
        (F32, _) => "k8.row.col.tf32",
        (_, [false, false]) => "k32.row.col.s8",
        (_, [false, true]) => "k32.row.col.s8.u8",
        (_, [true, false]) => "k32.row.col.u8.s8",
        (_, [true, true]) => "k32.row.col.u8",
    };
    call_for_four(sums.emitter(), &format!("llvm.nvvm.mma.m16n8{form}"), &operands, sums.ty())
}

/// `v_mfma`. Each takes a piece of every lane's vector, so the values of k come in another order.
fn mfma<'e>(ty: ElementType, factors: [Lanes<'e>; 2], sums: Lanes<'e>) -> Lanes<'e> {
    let (emitter, no_broadcast) = (sums.emitter(), sums.emitter().int(I32, 0).value());
    let (form, length, register) = match ty {
        F16 => ("f32.16x16x16f16", 4, F16),
        BF16 => ("f32.16x16x16bf16.1k", 4, factors[0].ty()),
        F32 => ("f32.16x16x4f32", 1, F32),
        _ => ("i32.16x16x32.i8", 8, I64),
    };
    (0..factors[0].lanes()).step_by(length).fold(sums, |sums, first| {
        let [a, b] = factors.map(|it| recast(it.pick(first..first + length), register));
        let operands = [a, b, sums.value(), no_broadcast, no_broadcast, no_broadcast];
        sums.with_value(call(
            emitter,
            &format!("llvm.amdgcn.mfma.{form}"),
            &operands,
            sums.value().ty(),
        ))
    })
}
