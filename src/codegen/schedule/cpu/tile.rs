//! Counts the instructions that a node takes for one tile of registers.

use std::iter::Sum;
use std::ops::{Add, Mul};

use super::blocking::Role;
use crate::codegen::element::stored_type;
use crate::codegen::graph::index::{Var, ceil_div};
use crate::codegen::graph::{Access, Expr, Graph, LONGEST_SHUFFLED_STRIDE, Node};
use crate::codegen::schedule::Machine;
use crate::types::ElementType::I32;

/// The loads that take as long as one lane of a gather. A lane of a scatter takes twice that.
const GATHER_LOADS: f64 = 3.0;

/// The most vectors that a transpose in registers takes at a time.
pub const LARGEST_TRANSPOSE: i64 = 16;

/// What one iteration covers: some values of one variable as rows, and of another in the lanes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tile {
    pub rows: Option<(Var, i64)>,
    pub lanes: Option<(Var, i64)>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Instructions {
    pub arithmetic: f64,
    /// Loads and stores.
    pub memory: f64,
}

impl Tile {
    pub fn of_lanes(var: Var, count: i64) -> Self {
        Self { rows: None, lanes: Some((var, count)) }
    }

    /// The tile inside one more loop.
    pub fn within(self, var: Var, role: Role) -> Self {
        match role {
            Role::Plain => self,
            Role::Unroll(count) => Self { rows: Some((var, count)), ..self },
            Role::Vector(count) => Self { lanes: Some((var, count)), ..self },
        }
    }

    pub fn role(self, var: Var) -> Role {
        match (self.rows, self.lanes) {
            (Some((rows, count @ 2..)), _) if rows == var => Role::Unroll(count),
            (_, Some((lanes, count @ 2..))) if lanes == var => Role::Vector(count),
            _ => Role::Plain,
        }
    }

    /// The rows and the lanes of something that depends on `vars`.
    pub fn counts(self, vars: &[Var]) -> [i64; 2] {
        [self.rows, self.lanes].map(|side| {
            side.filter(|(var, _)| vars.contains(var))
                .map_or(1, |(var, count)| count.min(var.extent))
        })
    }

    /// Those of `node` itself. The steps of a fold are not among them.
    pub fn instructions(self, graph: &Graph, machine: &Machine, node: Node) -> Instructions {
        let [rows, lanes] = self.counts(graph.vars(node));
        let each_row = match graph.expr(node) {
            Expr::Fold(..) | Expr::Row(..) => Instructions::default(),
            Expr::Load(access) => self.access(graph, machine, node, access, None),
            Expr::Store(access, values) => {
                self.access(graph, machine, node, access, Some(values.len() as i64))
            }
            update @ Expr::Update(access, values, combiner)
                if self.lanes.is_some_and(|(var, _)| update.is_scattered(var)) =>
            {
                let (members, each) = (values.len() as i64, access.guard.bounds().len() as i64);
                let placing =
                    (each + access.offset.size() as i64) * ceil_div(lanes, machine.lanes(I32));
                let applying = arithmetic(lanes * (2 + members + combiner.cost()) + placing);
                Instructions { memory: (2 * members * lanes) as f64, ..applying }
            }
            Expr::Update(access, values, combiner) => {
                let both = [None, Some(1)].map(|it| self.access(graph, machine, node, access, it));
                let vectors = ceil_div(lanes, machine.lanes(graph.ty(node)));
                (both[0] + both[1]) * values.len() as f64 + arithmetic(combiner.cost() * vectors)
            }
            expr => {
                let operands = match expr {
                    Expr::Apply(_, operands) => &operands[..],
                    _ => &[],
                };
                let width = operands.iter().chain([&node]).map(|&it| machine.lanes(graph.ty(it)));
                arithmetic(graph.cost(node) * ceil_div(lanes, width.min().unwrap_or(1)))
            }
        };
        each_row * rows as f64
    }

    /// Those of one row of a load, or of a store of so many values side by side.
    fn access(
        self,
        graph: &Graph,
        machine: &Machine,
        node: Node,
        access: &Access,
        stored: Option<i64>,
    ) -> Instructions {
        let (ty, [rows, lanes]) = (graph.ty(node), self.counts(access.offset.vars()));
        let parts = (ty.bytes() / stored_type(ty).bytes()) as i64 * stored.unwrap_or(1);
        let vectors = (ceil_div(lanes, machine.lanes(ty)) * parts) as f64;
        let along = self.lanes.filter(|_| lanes > 1).map(|(var, _)| var);
        // LLVM takes columns of less than a word apart.
        let is_transposed = |along| {
            rows * ty.bytes() as i64 >= 8
                && self.rows.is_some_and(|it| access.is_transposed(it.0, along))
        };
        let (shuffles, memory) = match (along, stored) {
            (None, _) => (0.0, parts as f64),
            (Some(along), _) => match (access.offset.stride(along), stored) {
                (Some(stride), _) if stride == stored.unwrap_or(1) => {
                    (vectors * (parts - 1) as f64, vectors)
                }
                (Some(-1), None | Some(1)) => (vectors * parts as f64, vectors),
                (Some(stride), None) if stride.abs() <= LONGEST_SHUFFLED_STRIDE => {
                    (vectors * stride.abs() as f64, vectors * stride.abs() as f64)
                }
                (_, None) if rows.min(lanes) >= 4 && is_transposed(along) => {
                    let loads = (lanes * parts) as f64 / rows as f64;
                    (vectors * f64::from(rows.ilog2()) + loads - vectors.min(loads), loads)
                }
                _ => {
                    let each = GATHER_LOADS * if stored.is_some() { 2.0 } else { 1.0 };
                    (vectors * 2.0 * access.offset.size() as f64, each * (lanes * parts) as f64)
                }
            },
        };
        let guards = access.guard.bounds().len() as f64;
        Instructions { arithmetic: shuffles + guards, memory }
    }

    /// Those of all of `nodes`, for each element of the tile.
    pub fn cycles_per_element(self, graph: &Graph, machine: &Machine, nodes: &[Node]) -> f64 {
        let all: Instructions = nodes.iter().map(|&it| self.instructions(graph, machine, it)).sum();
        let elements =
            [self.rows, self.lanes].into_iter().flatten().map(|(var, n)| n.min(var.extent));
        (all + arithmetic(1)).cycles(machine) / elements.product::<i64>() as f64
    }
}

pub fn arithmetic(count: i64) -> Instructions {
    Instructions { arithmetic: count as f64, memory: 0.0 }
}

impl Instructions {
    pub fn count(self) -> f64 {
        self.arithmetic + self.memory
    }

    /// The two kinds have ports of their own, but share what comes before those.
    pub fn cycles(self, machine: &Machine) -> f64 {
        (self.arithmetic.max(self.memory) + 0.2 * self.arithmetic.min(self.memory))
            / machine.issue_width
    }
}

impl Add for Instructions {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { arithmetic: self.arithmetic + other.arithmetic, memory: self.memory + other.memory }
    }
}

impl Mul<f64> for Instructions {
    type Output = Self;
    fn mul(self, times: f64) -> Self {
        Self { arithmetic: self.arithmetic * times, memory: self.memory * times }
    }
}

impl Sum for Instructions {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}
