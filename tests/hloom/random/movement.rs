//! Random ops that move data.

use hloom::ElementType::Bool;
use itertools::{Itertools, izip};

use super::writer::{Value, Writer, limit, list, typed};

impl Writer {
    pub fn any_broadcast(&mut self) -> Value {
        let value = self.any();
        let mut dims = value.dims.clone();
        if let Some(axis) = dims.iter().position(|&size| size == 1).filter(|_| self.dice.one_in(2))
        {
            dims[axis] = self.size_beside(&value.dims);
        }
        let mut axes = Vec::from_iter(0..dims.len());
        if dims.len() < 5 {
            let (added, size) = (self.dice.below(dims.len() + 1), self.size_beside(&dims));
            dims.insert(added, size);
            axes.iter_mut().for_each(|axis| *axis += usize::from(*axis >= added));
        }
        self.broadcast(&value, &dims, &axes)
    }

    pub fn any_transpose(&mut self) -> Value {
        let value = self.array();
        let mut order = self.dice.order(value.rank());
        order.rotate_left(1);
        self.transpose(&value, &order)
    }

    pub fn transpose(&mut self, value: &Value, order: &[usize]) -> Value {
        let dims = order.iter().map(|&axis| value.dims[axis]).collect_vec();
        self.op("transpose", &[value], &list("permutation", order), value.with_dims(&dims))
    }

    /// Joins neighbouring axes, splits one, or both.
    pub fn any_reshape(&mut self) -> Value {
        let value = self.array();
        let mut dims = value.dims.clone();
        while dims.len() > 4 || dims.len() > 1 && self.dice.one_in(2) {
            let axis = self.dice.below(dims.len() - 1);
            dims[axis] *= dims.remove(axis + 1);
        }
        if dims == value.dims || self.dice.one_in(2) {
            let axis = self.dice.below(dims.len());
            let divisors = (1..=dims[axis].max(1)).filter(|it| dims[axis] % it == 0).collect_vec();
            let divisor = self.dice.pick(&divisors);
            dims[axis] /= divisor;
            dims.insert(axis, divisor);
        }
        self.reshape(&value, &dims)
    }

    pub fn any_slice(&mut self) -> Value {
        let value = self.array();
        let (starts, limits, strides): (Vec<_>, Vec<_>, Vec<_>) = (value.dims.iter())
            .map(|&size| {
                let cut = self.dice.pick(&[0, 1, size / 2]).min((size - 1).max(0) / 2);
                let (start, end) = (self.dice.between(0, cut), self.dice.between(0, cut));
                (start, size - end, self.dice.pick(&[1, 1, 1, 1, 2, 3]))
            })
            .multiunzip();
        self.slice(&value, &starts, &limits, &strides)
    }

    pub fn any_pad(&mut self) -> Value {
        let value = self.array();
        let is_crowded = value.count() > self.budget;
        let (low, high, interior): (Vec<_>, Vec<_>, Vec<_>) = (value.dims.iter())
            .map(|&size| match self.dice.one_in(3) || is_crowded {
                true => (-self.dice.between(0, size / 4), 0, 0),
                false => {
                    let mut edge = || self.dice.between(-(size / 3).min(2), 3);
                    (edge(), edge(), self.dice.pick(&[0, 0, 0, 0, 1, 2]))
                }
            })
            .multiunzip();
        self.pad(&value, &low, &high, &interior)
    }

    pub fn pad(&mut self, value: &Value, low: &[i64], high: &[i64], interior: &[i64]) -> Value {
        let fill = self.like(&value.with_dims(&[]));
        let dims = izip!(&value.dims, low, high, interior)
            .map(|(size, low, high, interior)| low + high + size + (size - 1).max(0) * interior);
        let attributes = [
            list("edge_padding_low", low),
            list("edge_padding_high", high),
            list("interior_padding", interior),
        ];
        let result = typed(value.element, &dims.collect_vec(), value.bound.max(fill.bound));
        self.op("pad", &[value, &fill], &attributes.join(", "), result)
    }

    pub fn any_reverse(&mut self) -> Value {
        let value = self.array();
        let axes = self.dice.some(value.rank());
        self.op("reverse", &[&value], &list("dimensions", &axes), value.clone())
    }

    pub fn any_concatenate(&mut self) -> Value {
        let mut parts = vec![self.array()];
        let (axis, mut whole) = (self.dice.below(parts[0].rank()), parts[0].clone());
        for _ in 0..if whole.count() > self.budget { 0 } else { self.dice.pick(&[1, 1, 2, 4]) } {
            let mut dims = parts[0].dims.clone();
            dims[axis] = self.dice.pick(&[dims[axis], dims[axis], dims[axis] / 2, 1, 3, 0]);
            let part = self.like(&parts[0].with_dims(&dims));
            whole.dims[axis] += dims[axis];
            whole.bound = whole.bound.max(part.bound);
            parts.insert(self.dice.below(parts.len() + 1), part);
        }
        self.op(
            "concatenate",
            &parts.iter().collect_vec(),
            &format!("dimension = {axis} : i64"),
            whole,
        )
    }

    /// The sizes of a block within `value`.
    fn block_in(&mut self, value: &Value) -> Vec<i64> {
        let part = |&size: &i64| {
            let any = self.dice.between(1, size.max(1));
            self.dice.pick(&[size, size, 1, any]).min(size)
        };
        value.dims.iter().map(part).collect()
    }

    fn starts_in(&mut self, value: &Value) -> Vec<Value> {
        let element = self.index_type();
        let start = |&size: &i64| match self.dice.one_in(3) {
            true => self.scalar(element, size % 3),
            false => self.indices(element, &[], size),
        };
        value.dims.iter().map(start).collect()
    }

    pub fn any_dynamic_slice(&mut self) -> Value {
        let value = self.array();
        self.dynamic_slice(&value)
    }

    fn dynamic_slice(&mut self, value: &Value) -> Value {
        let (sizes, starts) = (self.block_in(value), self.starts_in(value));
        let operands = [value].into_iter().chain(&starts).collect_vec();
        self.op("dynamic_slice", &operands, &list("slice_sizes", &sizes), value.with_dims(&sizes))
    }

    pub fn any_update(&mut self) -> Value {
        let value = self.array();
        self.update(&value)
    }

    /// Overwrites a block of `value`, often with another block of itself.
    pub fn update(&mut self, value: &Value) -> Value {
        let block = if self.dice.one_in(2) {
            let block = self.dynamic_slice(value);
            let axes = self.dice.some(block.rank());
            self.op("reverse", &[&block], &list("dimensions", &axes), block.clone())
        } else {
            let sizes = self.block_in(value);
            self.like(&value.with_dims(&sizes))
        };
        let starts = self.starts_in(value);
        let operands = [value, &block].into_iter().chain(&starts).collect_vec();
        self.op(
            "dynamic_update_slice",
            &operands,
            "",
            value.with_bound(value.bound.max(block.bound)),
        )
    }

    /// The dimension numbers that gather and scatter share.
    fn windows_in(&mut self, value: &Value) -> Windows {
        let mut sizes = self.block_in(value);
        let (mut collapsed, mut batching, mut indexed) = (Vec::new(), Vec::new(), Vec::new());
        for axis in self.dice.order(value.rank()) {
            if !indexed.is_empty() && value.dims[axis] > 0 && self.dice.one_in(5) {
                sizes[axis] = 1;
                batching.push(axis);
            } else if indexed.is_empty() || self.dice.one_in(3) {
                indexed.push(axis);
                if !self.dice.one_in(3) && value.dims[axis] > 0 {
                    sizes[axis] = 1;
                    collapsed.push(axis);
                }
            }
        }
        collapsed.sort();
        batching.sort();
        let kept =
            (0..value.rank()).filter(|axis| !collapsed.contains(axis) && !batching.contains(axis));
        let window = kept.map(|axis| sizes[axis]).collect_vec();

        let mut batch = batching.iter().map(|&axis| value.dims[axis]).collect_vec();
        for _ in 0..self.dice.pick(&[0, 1, 1, 1, 2]) {
            batch.push(self.size_beside(&[&window[..], &batch].concat()));
        }
        let is_implicit = indexed.len() == 1 && self.dice.one_in(3);
        let vector_axis = if is_implicit || !self.dice.one_in(3) { batch.len() } else { 0 };
        let mut index_dims = batch.clone();
        if !is_implicit {
            index_dims.insert(vector_axis, indexed.len() as i64);
        }
        let paired = (0..batching.len()).map(|axis| axis + usize::from(vector_axis == 0)).collect();
        let element = self.index_type();
        let indices = self.indices(element, &index_dims, value.dims[indexed[0]]);

        let mut window_axes = self.dice.order(batch.len() + window.len()).split_off(batch.len());
        window_axes.sort();
        let mut dims = batch.clone();
        window_axes.iter().zip(window).for_each(|(&axis, size)| dims.insert(axis, size));
        let count = batch.iter().product();
        Windows {
            indices,
            sizes,
            dims,
            count,
            axes: [window_axes, collapsed, batching, paired, indexed],
            vector_axis,
        }
    }

    pub fn any_gather(&mut self) -> Value {
        let value = self.array();
        let windows = self.windows_in(&value);
        let numbers = windows.numbers([
            "offset_dims",
            "collapsed_slice_dims",
            "operand_batching_dims",
            "start_indices_batching_dims",
            "start_index_map",
        ]);
        let attributes = format!(
            "dimension_numbers = #stablehlo.gather<{numbers}>, {}",
            list("slice_sizes", &windows.sizes)
        );
        self.op("gather", &[&value, &windows.indices], &attributes, value.with_dims(&windows.dims))
    }

    pub fn any_scatter(&mut self) -> Value {
        let value = self.array();
        self.scatter(&value)
    }

    pub fn scatter(&mut self, value: &Value) -> Value {
        let windows = self.windows_in(value);
        let updates = self.like(&value.with_dims(&windows.dims));
        let total = value.bound + updates.bound * windows.count as f64;
        let (combiner, bound) = match self.dice.below(3) {
            0 | 1 if total <= limit(value.element) => (Some("add"), total),
            1 if !value.element.is_complex() => (Some("maximum"), value.bound.max(updates.bound)),
            _ => (None, value.bound.max(updates.bound)),
        };
        let numbers = windows.numbers([
            "update_window_dims",
            "inserted_window_dims",
            "input_batching_dims",
            "scatter_indices_batching_dims",
            "scatter_dims_to_operand_dims",
        ]);
        let attributes = format!("scatter_dimension_numbers = #stablehlo.scatter<{numbers}>");
        let operands = [value, &windows.indices, &updates];
        let result = value.with_bound(bound);
        if combiner == Some("add") {
            return self.sum("scatter", &operands, &attributes, windows.count, result);
        }
        let region = self.combiner(value, combiner);
        self.ops("scatter", &operands, &[region], &attributes, &[result]).remove(0)
    }

    /// A total plus windows that are scattered among zeros, as in the gradient of a gather.
    pub fn add_scattered(&mut self, total: &Value) -> Value {
        let zeros = self.splat(total, 0);
        let [total, term] =
            [total.clone(), self.scatter(&zeros)].map(|it| self.tame(&it, limit(it.element) / 2.0));
        self.binary(if total.element == Bool { "or" } else { "add" }, &total, &term)
    }
}

/// Windows of an array at some indices.
struct Windows {
    indices: Value,
    sizes: Vec<i64>,
    /// The dimensions of all windows together, and their number.
    dims: Vec<i64>,
    count: i64,
    axes: [Vec<usize>; 5],
    vector_axis: usize,
}

impl Windows {
    fn numbers(&self, names: [&str; 5]) -> String {
        let lists = names.iter().zip(&self.axes).map(|(name, axes)| format!("{name} = {axes:?}"));
        format!("{}, index_vector_dim = {}", lists.format(", "), self.vector_axis)
    }
}
