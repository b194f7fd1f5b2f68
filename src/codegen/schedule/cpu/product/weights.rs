//! The panels in which a product would best find its weights.

use itertools::Itertools;

use super::candidates::best_tile;
use super::{Orientation, Unit};
use crate::codegen::graph::index::{Index, Var};
use crate::codegen::graph::scalarize::Computation;
use crate::codegen::graph::{Expr, Graph, Memory, Nest, Node};
use crate::codegen::schedule::cpu::Scheduler;
use crate::types::ElementType::{self, I4, U4};
use crate::types::Shape;

/// Weights of `dims`, to be laid out as `[the other axes, n / lanes, ks, lanes, group]`. The last of
/// `ks` is divided by `group`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PanelLayout {
    pub dims: Vec<i64>,
    pub n: usize,
    pub ks: Vec<usize>,
    pub lanes: i64,
    pub group: i64,
}

impl PanelLayout {
    /// Whether each group is the two halves of a byte.
    pub fn has_nibbles(&self, element: ElementType) -> bool {
        matches!(element, I4 | U4) && self.group == 2
    }

    /// That for an array of `count` elements which is read at `offset`, if its loops are axes.
    fn of(
        offset: &Index,
        count: i64,
        (n, ks): (Var, &[Var]),
        lanes: i64,
        group: i64,
    ) -> Option<Self> {
        let ks = ks.iter().copied().filter(|k| offset.vars().contains(k)).collect_vec();
        let stride = |&var: &Var| Some((offset.stride(var)?.abs(), var));
        let strides: Vec<_> = ks.iter().chain([&n]).map(stride).collect::<Option<_>>()?;
        // From the innermost axis outward, with one between each two for all that lies there.
        let (mut dims, mut vars, mut size) = (Vec::new(), Vec::new(), 1);
        for (stride, var) in strides.into_iter().sorted() {
            (stride >= size && stride % size == 0).then_some(())?;
            dims.extend([stride / size, var.extent]);
            vars.extend([None, Some(var)]);
            size = stride * var.extent;
        }
        dims.push(count / size);
        vars.push(None);
        let axes = dims.into_iter().zip(vars).rev().filter(|it| it.0 != 1).collect_vec();
        let axis = |var| axes.iter().position(|it| it.1 == Some(var));
        let (n, ks): (_, Vec<_>) = (axis(n)?, ks.into_iter().map(axis).collect::<Option<_>>()?);
        let dims = axes.iter().map(|it| it.0).collect_vec();
        let group = if dims[*ks.last()?] % group == 0 { group } else { 1 };
        let is_in_place = n == dims.len() - 1 && dims[n] <= lanes && group == 1;
        (count % size == 0 && !is_in_place).then_some(Self { dims, n, ks, lanes, group })
    }
}

impl Scheduler {
    /// The layouts for those operands of a fusion that are `weights`, by their positions.
    pub fn panel_layouts(
        mut self,
        computation: &Computation,
        weights: &[Option<Shape>],
    ) -> Vec<(usize, PanelLayout)> {
        let Computation::Nest(nest) = computation else { return Vec::new() };
        nest.vars
            .iter()
            .rev()
            .find_map(|&n| self.layouts_along(nest, n, weights))
            .unwrap_or_default()
    }

    fn layouts_along(
        &mut self,
        nest: &Nest,
        n: Var,
        weights: &[Option<Shape>],
    ) -> Option<Vec<(usize, PanelLayout)>> {
        let Self { graph, machine, .. } = self;
        let product = Orientation::new(graph, nest, n).filter(|it| it.left(graph).is_some())?;
        // Results that lie along m must be transposed, which only weights that outnumber them repay.
        let is_along = nest.vars.last() == Some(&n);
        (is_along || product.is_transposed && product.reuse() <= product.fold(graph).length())
            .then_some(())?;
        let (unit, adapted) = Unit::best(graph, machine, &product);
        let (lanes, words) =
            (best_tile(graph, machine, &adapted, unit).1, unit.words(graph, machine, &product));
        let mut ks = product.fold(graph).vars.clone();
        ks.sort_by_key(|&k| words.is_some_and(|words| words.along == k));

        let loads = loads(graph, &product).into_iter().into_group_map_by(|it| it.0);
        let layout = |(position, loads): (usize, Vec<(usize, Node, Index)>)| {
            let shape = weights.get(position)?.as_ref()?;
            let of_load = |(_, load, offset): &(usize, Node, Index)| {
                let group = match words.filter(|words| words.factors[1] == *load) {
                    Some(words) => words.count,
                    None => 1 + i64::from(matches!(shape.element(), I4 | U4)),
                };
                PanelLayout::of(offset, shape.count(), (n, &ks), lanes, group)
            };
            Some((position, loads.iter().map(of_load).all_equal_value().ok()??))
        };
        let layouts = loads.into_iter().filter_map(layout).collect_vec();
        (!layouts.is_empty()).then_some(layouts)
    }
}

/// The loads of `right` from the fusion's operands: the position, the node and its offset.
fn loads(graph: &Graph, product: &Orientation) -> Vec<(usize, Node, Index)> {
    let of_operand = |node| match graph.expr(node) {
        Expr::Load(access) if let Memory::Buffer(at) = access.memory => {
            Some((at, node, access.offset.clone()))
        }
        _ => None,
    };
    graph.varying(&[product.right], &[product.n]).into_iter().filter_map(of_operand).collect()
}
