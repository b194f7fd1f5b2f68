//! The code by which a warp multiplies fragments, and which lane holds what for each unit.
//!
//! Each lane keeps its share of a fragment of the result in vectors of four sums.

use itertools::{Itertools, izip};

use super::factor::Stage;
use crate::codegen::element::{self, Element};
use crate::codegen::emit::{Emitter, Lanes};
use crate::codegen::gpu::thread::Evaluator;
use crate::codegen::graph::index::Index;
use crate::codegen::schedule::gpu::Unit;
use crate::ir::{Attr, Type, Value};
use crate::types::ElementType::{self, BF16, F16, F32, I32};

impl Unit {
    /// Rounds an operand on its way into shared memory. Tensor cores would cut its last bits off.
    pub fn round<'e>(self, operand: Element<'e>) -> Element<'e> {
        if self != Self::Mma(F32) {
            return operand;
        }
        let (all, emitter) = (operand.part(), operand.part().emitter());
        let round = |lane| {
            let value = all.extract(lane).value();
            let bits = call(emitter, "llvm.nvvm.f2tf32.rna", &[value], emitter.ty(I32, 1));
            emitter.wrap(bits, I32, 1).bitcast(F32)
        };
        vector((0..all.lanes()).map(round)).into()
    }

    /// For each of a lane's vectors of sums, the row and the column at which each of its runs of
    /// neighbouring columns starts.
    pub fn places(self, lane: &Index) -> Vec<Vec<[Index; 2]>> {
        let (group, member) = (lane.clone() / 4, lane.clone() % 4);
        match self {
            Self::Scalar { rows } => (0..rows)
                .map(|row| vec![[group.clone() * rows + row, member.clone() * 4]])
                .collect(),
            Self::Mma(_) => {
                let at = |row, column| [group.clone() + row, member.clone() * 2 + column];
                vec![vec![at(0, 0), at(8, 0)], vec![at(0, 8), at(8, 8)]]
            }
            Self::Mfma(_) => vec![vec![[lane.clone() % 16, lane.clone() / 16 * 4]]],
        }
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
        match self {
            Self::Scalar { rows } if stage.factor.side == 0 => {
                stage.read(evaluator, at(group * rows, 0.into()), [rows as usize, 4])
            }
            Self::Scalar { .. } => stage.read(evaluator, at(member * 4, 0.into()), [4, 4]),
            Self::Mfma(_) => stage.read(evaluator, at(lane() % 16, lane() / 16 * 4), [1, 4]),
            // A register for each quarter of the fragment: down its own side first, then along k.
            Self::Mma(_) if stage.factor.is_along_k => {
                let line = at(lane() % 16, lane() / 16 * (self.depth() / 2));
                load_quarters(evaluator, stage, line, "b16")
            }
            Self::Mma(F32) => {
                let quarters = [(0, 0), (8, 0), (0, 4), (8, 4)].map(|(across, along)| {
                    let at = at(group.clone() + across, member.clone() + along);
                    stage.read(evaluator, at, [1, 1]).part().bitcast(I32)
                });
                vector(quarters).into()
            }
            Self::Mma(_) => {
                let line = at(lane() / 8 % 2 * 8, lane() / 16 * 8 + lane() % 8);
                load_quarters(evaluator, stage, line, "trans.b16")
            }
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

/// The bits of `lanes` as a vector of f16.
fn halves(lanes: Lanes) -> Value {
    let emitter = lanes.emitter();
    let ty = emitter.ty(F16, lanes.lanes() * lanes.ty().bytes() / 2);
    emitter.cursor().value("llvm.bitcast", &[lanes.value()], ty, &[])
}

/// `ldmatrix`: each eight lanes name the lines of one quarter.
fn load_quarters<'e>(
    evaluator: &mut Evaluator<'e>,
    stage: &Stage,
    line: [Index; 2],
    form: &str,
) -> Element<'e> {
    let name = format!("llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.{form}");
    call_for_four(evaluator.emitter, &name, &[stage.address(evaluator, line).value()], I32).into()
}

/// `mma.sync`, for 16 rows and 8 columns.
fn mma<'e>(ty: ElementType, factors: [Lanes<'e>; 2], sums: Lanes<'e>) -> Lanes<'e> {
    let scalars = |all: Lanes<'e>| (0..all.lanes()).map(move |lane| all.extract(lane));
    let registers = factors.into_iter().flat_map(scalars);
    let registers = registers.map(|bits| if ty == F16 { halves(bits) } else { bits.value() });
    let operands = registers.chain(scalars(sums).map(Lanes::value)).collect_vec();
    let name = match ty {
        F16 => "llvm.nvvm.mma.m16n8k16.row.col.f32.f32",
        BF16 => "llvm.nvvm.mma.m16n8k16.row.col.bf16",
        _ => "llvm.nvvm.mma.m16n8k8.row.col.tf32",
    };
    call_for_four(sums.emitter(), name, &operands, F32)
}

/// `v_mfma`, for 16 values of k. For f32 that takes four, each of every fourth value.
fn mfma<'e>(ty: ElementType, factors: [Lanes<'e>; 2], sums: Lanes<'e>) -> Lanes<'e> {
    let (emitter, no_broadcast) = (sums.emitter(), sums.emitter().int(I32, 0).value());
    let step = |form: &str, [a, b]: [Value; 2], sums: Lanes<'e>| {
        let operands = [a, b, sums.value(), no_broadcast, no_broadcast, no_broadcast];
        let name = format!("llvm.amdgcn.mfma.f32.16x16x{form}");
        sums.with_value(call(emitter, &name, &operands, sums.value().ty()))
    };
    match ty {
        F16 => step("16f16", factors.map(halves), sums),
        BF16 => step("16bf16.1k", factors.map(Lanes::value), sums),
        _ => {
            (0..4).fold(sums, |sums, k| step("4f32", factors.map(|it| it.extract(k).value()), sums))
        }
    }
}
