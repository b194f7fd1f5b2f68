//! What a sort moves about, and how it is ordered and kept.

use itertools::{Itertools, izip};

use crate::codegen::element::Element;
use crate::codegen::emit::Lanes;
use crate::codegen::gpu::kernels::Kernels;
use crate::codegen::gpu::thread::Evaluator;
use crate::codegen::graph::keys::Keys;
use crate::codegen::graph::scalarize::Sort;
use crate::codegen::graph::{Access, Graph, Memory};
use crate::codegen::schedule::gpu::record_types;
use crate::types::ElementType;

/// The ranks of an element's keys, or else the inputs that are compared; and last its position.
pub type Record<'e> = Vec<Element<'e>>;

/// The order of records. No two of a row are equal in it, and padding comes after all others.
pub struct Order<'a> {
    sort: &'a Sort,
    keys: Option<Keys<'a>>,
    types: Vec<ElementType>,
}

/// An array for each member of the records.
pub struct Columns {
    arrays: Vec<(Memory, ElementType)>,
    count: i64,
    /// Whether an entry is left out after every 32, which puts strided accesses in different banks.
    is_skewed: bool,
}

impl<'a> Order<'a> {
    pub fn new(graph: &Graph, sort: &'a Sort) -> Self {
        let keys = Keys::of(&sort.comparator, &graph.types(&sort.inputs));
        Self { sort, keys, types: record_types(graph, sort) }
    }

    pub fn in_workspace(&self, kernels: &mut Kernels, count: i64) -> Columns {
        let arrays =
            self.types.iter().map(|&ty| (kernels.workspace.reserve(count, ty), ty)).collect();
        Columns { arrays, count, is_skewed: false }
    }

    pub fn in_shared(&self, evaluator: &mut Evaluator, count: i64) -> Columns {
        let count = count + count / 32;
        let arrays = self.types.iter().map(|&ty| (evaluator.shared(count, ty), ty)).collect();
        Columns { arrays, count, is_skewed: true }
    }

    /// The record for the element that the sort's variables are bound to.
    pub fn record<'e>(&self, evaluator: &mut Evaluator<'e>) -> Record<'e> {
        let inputs = evaluator.values(&self.sort.inputs, 0);
        let mut record = match &self.keys {
            Some(keys) => {
                keys.ranks(evaluator.emitter, &inputs).into_iter().map(Element::from).collect_vec()
            }
            None => self.sort.compared_inputs().into_iter().map(|input| inputs[input]).collect(),
        };
        record.push(evaluator.binding(self.sort.along).cast(self.types[record.len()]).into());
        record
    }

    /// Stores the inputs at the position of `record` as the outputs at a place in a row, if there is one.
    pub fn write_outputs<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        row: Lanes<'e>,
        at: Lanes<'e>,
        record: &Record<'e>,
    ) {
        let Sort { place, along, ref inputs, ref outputs, .. } = *self.sort;
        let from = record[record.len() - 1].part().min(along.extent - 1);
        evaluator.when(at.lt(place.extent), |this| {
            this.bind(&[(self.sort.row, row), (place, at), (along, from)], |this| {
                for (output, value) in outputs.iter().zip(this.values(inputs, 0)) {
                    this.store(output, &[value], 0);
                }
            });
        });
    }

    /// The width of each key's ranks, the most significant first.
    pub fn key_bits(&self) -> Vec<u32> {
        self.keys.iter().flat_map(|it| &it.keys).map(|key| key.bits()).collect()
    }

    /// `record`, or padding if `is_padding`.
    pub fn padded<'e>(&self, mut record: Record<'e>, is_padding: Lanes<'e>) -> Record<'e> {
        let first = if self.keys.is_some() { 0 } else { record.len() - 1 };
        for member in &mut record[first..] {
            let greatest = is_padding.emitter().greatest(member.ty());
            *member = member.part().unless(is_padding, greatest).into();
        }
        record
    }

    pub fn precedes<'e>(&self, graph: &Graph, a: &[Element<'e>], b: &[Element<'e>]) -> Lanes<'e> {
        let last = a.len() - 1;
        let is_earlier = a[last].part().lt(b[last].part());
        if self.keys.is_some() {
            let ranks = izip!(&a[..last], &b[..last]).map(|(a, b)| (a.part(), b.part()));
            return ranks.rev().fold(is_earlier, |on_tie, (a, b)| a.eq(b).select(on_tie, a.lt(b)));
        }
        // The comparator is only asked whether the later element overtakes the earlier.
        let [earlier, later] = swapped(!is_earlier, a, b);
        let is_real = later[last].part().lt(self.sort.along.extent);
        is_earlier ^ (is_real & self.sort.precedes(graph, &later, &earlier))
    }
}

/// The two records, the other way round if `swaps`.
pub fn swapped<'e>(swaps: Lanes<'e>, a: &[Element<'e>], b: &[Element<'e>]) -> [Record<'e>; 2] {
    [(a, b), (b, a)].map(|(usual, other)| {
        izip!(other, usual).map(|(&other, &usual)| Element::select(swaps, other, usual)).collect()
    })
}

impl Columns {
    pub fn load<'e>(&self, evaluator: &mut Evaluator<'e>, entry: Lanes<'e>) -> Record<'e> {
        self.at(evaluator, entry, |this, access, position| {
            this.load(access, self.arrays[position].1, 0)
        })
    }

    pub fn store<'e>(&self, evaluator: &mut Evaluator<'e>, entry: Lanes<'e>, record: &Record<'e>) {
        self.at(evaluator, entry, |this, access, position| {
            this.store(access, &[record[position]], 0)
        });
    }

    /// What `body` gives for the place of `entry` in each array.
    fn at<'e, T>(
        &self,
        evaluator: &mut Evaluator<'e>,
        entry: Lanes<'e>,
        body: impl Fn(&mut Evaluator<'e>, &Access, usize) -> T,
    ) -> Vec<T> {
        let var = evaluator.graph.var(self.count);
        let offset = if self.is_skewed { entry + (entry >> 5) } else { entry };
        evaluator.bind(&[(var, offset)], |this| {
            let places = self.arrays.iter().map(|&(memory, _)| Access::new(memory, var.into()));
            places.enumerate().map(|(position, access)| body(this, &access, position)).collect()
        })
    }
}
