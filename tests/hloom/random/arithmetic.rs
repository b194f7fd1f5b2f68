//! Random ops that compute.

use hloom::ElementType::*;
use itertools::Itertools;

use super::writer::{SMALL, Value, Writer, limit, list, typed};

/// About how many multiplications a product may take.
const WORK: i64 = 8_000_000;

impl Writer {
    pub fn any_elementwise(&mut self) -> Value {
        let value = self.any();
        self.elementwise(&value)
    }

    /// A value of the type of `value`, and computed from it.
    pub fn elementwise(&mut self, value: &Value) -> Value {
        let element = value.element;
        let names: &[&str] = match element {
            Bool => &["and", "or", "xor", "not", "select"],
            C64 | C128 => &["add", "subtract", "multiply", "negate", "select"],
            F32 | F64 => &[
                "add", "add", "subtract", "multiply", "maximum", "minimum", "negate", "abs",
                "select", "tanh",
            ],
            _ if element.is_float() => {
                &["add", "subtract", "multiply", "maximum", "abs", "sign", "select"]
            }
            _ => &[
                "add",
                "subtract",
                "multiply",
                "divide",
                "remainder",
                "minimum",
                "xor",
                "or",
                "not",
                "select",
                "shift_left",
                "shift_right_logical",
            ],
        };
        match self.dice.pick(names) {
            name @ ("not" | "negate" | "abs" | "sign") => {
                self.op(name, &[value], "", value.clone())
            }
            "tanh" => self.costly(value),
            "select" => {
                let (other, third) = (self.like(value), self.like(value));
                let directions =
                    if element.is_complex() { &["EQ", "NE"][..] } else { &["LT", "GE", "NE"] };
                let direction = self.dice.pick(directions);
                let condition = self.compare(direction, value, &third);
                self.select(&condition, value, &other)
            }
            name => {
                let other = if self.dice.one_in(8) { value.clone() } else { self.like(value) };
                let most = if name == "multiply" {
                    (limit(element) / 2.0).sqrt()
                } else {
                    limit(element) / 2.0
                };
                let (a, b) = (self.tame(value, most), self.tame(&other, most));
                if self.dice.one_in(2) {
                    self.binary(name, &a, &b)
                } else {
                    self.binary(name, &b, &a)
                }
            }
        }
    }

    /// A function of a float that takes many instructions.
    fn costly(&mut self, value: &Value) -> Value {
        // Far from any tie, so that no error of rounding survives.
        let (curved, scale) = (self.op("tanh", &[value], "", value.clone()), self.splat(value, 9));
        let scaled = self.binary("multiply", &curved, &scale);
        self.op("round_nearest_even", &[&scaled], "", value.with_bound(9.0))
    }

    pub fn any_convert(&mut self) -> Value {
        let (value, element) = (self.any(), self.element());
        self.convert(&value, element)
    }

    /// A region that applies `name` to two scalars, or without one gives the second.
    pub fn combiner(&mut self, like: &Value, name: Option<&str>) -> String {
        let name = name.map(|name| if like.element == Bool && name == "add" { "or" } else { name });
        let combine = |writer: &mut Self, pair: &[Value]| match name {
            Some(name) => vec![writer.binary(name, &pair[0], &pair[1])],
            None => vec![pair[1].clone()],
        };
        self.region(&[like.with_dims(&[]), like.with_dims(&[])], combine).0
    }

    /// Writes the op `name`, which combines `count` elements of `value` for each of its result.
    fn reduction(
        &mut self,
        (name, attributes): (&str, &str),
        value: &Value,
        count: i64,
        dims: &[i64],
    ) -> Value {
        if value.element.is_complex() || !self.dice.one_in(3) {
            let value = self.with_room(value, count as f64);
            let zero = self.scalar(value.element, 0);
            let result = typed(value.element, dims, value.bound * count as f64);
            return self.sum(name, &[&value, &zero], attributes, count, result);
        }
        let (function, number) = self.dice.pick(&[("maximum", -3), ("minimum", 3)]);
        let initial = self.scalar(value.element, number);
        let value = self.absorbing(value, count, (function, number));
        let region = self.combiner(&value, Some(function));
        let result = typed(value.element, dims, value.bound.max(3.0));
        self.ops(name, &[&value, &initial], &[region], attributes, &[result]).remove(0)
    }

    /// An initial value may be used any number of times, and XLA does not use it on one element.
    /// So such an element is combined with it beforehand.
    pub fn absorbing(&mut self, value: &Value, count: i64, (name, initial): (&str, i64)) -> Value {
        if count != 1 {
            return value.clone();
        }
        let initial = self.splat(value, initial);
        self.binary(name, value, &initial)
    }

    pub fn any_reduce(&mut self) -> Value {
        let value = self.array();
        let axes =
            if self.dice.one_in(2) { vec![value.rank() - 1] } else { self.dice.some(value.rank()) };
        let kept = (0..value.rank()).filter(|axis| !axes.contains(axis)).collect_vec();
        let dims = kept.iter().map(|&axis| value.dims[axis]).collect_vec();
        let count = axes.iter().map(|&axis| value.dims[axis]).product();
        let reduced = self.reduction(("reduce", &list("dimensions", &axes)), &value, count, &dims);
        if self.dice.one_in(2) {
            return reduced;
        }
        // As a softmax or a layer norm does.
        let spread = self.broadcast(&reduced, &value.dims, &kept);
        let spread = self.convert(&spread, value.element);
        let [a, b] = [value, spread].map(|it| self.tame(&it, limit(it.element) / 2.0));
        self.binary(if a.element == Bool { "xor" } else { "subtract" }, &a, &b)
    }

    /// Sums of costly rows, each times a few others, and then more arithmetic. A kernel keeps such
    /// rows, or lets their totals wait for what follows.
    pub fn any_row_sums(&mut self) -> Value {
        let (few, length) = (self.dice.pick(&[1, 1, 3, 5]), self.dice.pick(&[9, 33, 40, 130]));
        let rows = (self.budget / (few * length)).max(1);
        let matrix = self.like(&typed(F32, &[rows, length], 0.0));
        let matrix = self.costly(&matrix);
        let weights = self.argument(F32, &[few, length], -SMALL, SMALL);
        let [matrix, weights] = [(matrix, 0), (weights, 1)]
            .map(|(factor, axis)| self.broadcast(&factor, &[rows, few, length], &[axis, 2]));
        let terms = self.binary("multiply", &matrix, &weights);
        let (zero, sums) =
            (self.scalar(F32, 0), typed(F32, &[rows, few], terms.bound * length as f64));
        let sums = self.sum("reduce", &[&terms, &zero], &list("dimensions", &[2]), length, sums);
        let bias = self.in_two_parts(&sums);
        let bias = self.tame(&bias, 1000.0);
        let biased = self.binary("add", &sums, &bias);
        self.costly(&biased)
    }

    pub fn any_argmax(&mut self) -> Vec<Value> {
        let value = self.real_array();
        let axis = self.dice.below(value.rank());
        let value = self.absorbing(&value, value.dims[axis], ("maximum", 0));
        let (positions, mut dims) = (self.iota(&value.dims, axis), value.dims.clone());
        dims.remove(axis);
        let initial = [self.scalar(value.element, 0), self.scalar(I32, 1 << 30)];
        let (region, _) = self.region(&[&initial[..], &initial].concat(), |writer, arguments| {
            let [a, at, b, bt] = arguments else { unreachable!() };
            let (larger, equal) = (writer.compare("GT", a, b), writer.compare("EQ", a, b));
            let earlier = writer.compare("LT", at, bt);
            let tie = writer.binary("and", &equal, &earlier);
            let first = writer.binary("or", &larger, &tie);
            vec![writer.select(&larger, a, b), writer.select(&first, at, bt)]
        });
        let operands = [&value, &positions, &initial[0], &initial[1]];
        let results = [value.with_dims(&dims), positions.with_dims(&dims)];
        self.ops("reduce", &operands, &[region], &list("dimensions", &[axis]), &results)
    }

    fn sliding(&mut self, size: i64) -> Sliding {
        let mut rarely = |other| if self.dice.one_in(4) { other } else { 1 };
        let (stride, spread, dilation) =
            (rarely(2) + rarely(2) - 1, rarely(if size < 200 { 2 } else { 1 }), rarely(2));
        let window = self.dice.pick(&[1, 2, 3, 3, 4, 5]);
        let (low, high) = match self.dice.below(3) {
            0 => (0, 0),
            1 => (window / 2, (window - 1) / 2),
            _ => (self.dice.between(-(size / 4).min(1), 2), self.dice.between(0, 3)),
        };
        let mut sliding = Sliding { size, window, stride, spread, dilation, low, high };
        if sliding.positions() == 0 {
            sliding.window = 1;
        }
        sliding
    }

    pub fn any_reduce_window(&mut self) -> Value {
        let value = self.array();
        let mut axes = value.dims.iter().map(|&size| Sliding::still(size)).collect_vec();
        let axis = self.dice.below(axes.len());
        if self.dice.one_in(3) && axes[axis].size > 0 && axes[axis].size * value.count() <= WORK {
            // A running sum, forwards or backwards.
            let Sliding { size, window, low, high, .. } = &mut axes[axis];
            *window = *size;
            *if self.dice.one_in(3) { high } else { low } = *size - 1;
        } else {
            for axis in [axis, self.dice.below(axes.len())] {
                axes[axis] = self.sliding(axes[axis].size);
            }
        }
        let names = ["window_strides", "base_dilations", "window_dilations"];
        let windows = list("window_dimensions", &axes.iter().map(|it| it.window).collect_vec());
        let attributes = format!("{windows}, {}", Sliding::attributes(&axes, names));
        let count = axes.iter().map(|it| it.window).product();
        let dims = axes.iter().map(Sliding::positions).collect_vec();
        self.reduction(("reduce_window", &attributes), &value, count, &dims)
    }

    /// Operands of which `terms` products can be added, and a model of the sum.
    fn factors(&mut self, left: &Value, right_dims: &[i64], terms: i64) -> [Value; 3] {
        let left = if left.element.bits() < 8 { self.convert(left, I8) } else { left.clone() };
        let growth = (terms.max(1) * if left.element.is_complex() { 2 } else { 1 }) as f64;
        let left = self.with_room(&left, growth * 4.0);
        let right = self.like(&left.with_dims(right_dims));
        let right = self.tame(&right, limit(left.element) / growth / left.bound.max(1.0));
        let element = match left.element {
            BF16 | F16 if self.dice.one_in(2) => F32,
            I8 if self.dice.one_in(2) => I32,
            same => same,
        };
        let sum = typed(element, &[], growth * left.bound * right.bound);
        [left, right, sum]
    }

    pub fn any_dot(&mut self) -> Value {
        let left = self.array();
        let mut axes = self.dice.order(left.rank());
        let contracted =
            axes.split_off(axes.len().saturating_sub(self.dice.pick(&[1, 1, 1, 1, 1, 2, 0])));
        let batched = self.dice.pick(&[0, 0, 1, 2]).min(axes.len());
        let (free, batch) = (axes.split_off(batched).into_iter().sorted().collect_vec(), axes);
        let sizes = |axes: &[usize]| axes.iter().map(|&axis| left.dims[axis]).collect_vec();
        let terms: i64 = sizes(&contracted).iter().product();

        let mut added: Vec<i64> = Vec::new();
        for _ in 0..self.dice.pick(&[1, 1, 1, 1, 0, 2]).min(6_usize.saturating_sub(left.rank())) {
            let (so_far, batches): (i64, i64) =
                (added.iter().product(), sizes(&batch).iter().product());
            let each = (batches * terms).max(batches * sizes(&free).iter().product::<i64>());
            added.push(self.size(so_far * each.max(left.count() * self.budget / WORK)));
        }
        let unordered = [sizes(&batch), sizes(&contracted), added.clone()].concat();
        let mut places = self.dice.order(unordered.len());
        places[batch.len() + contracted.len()..].sort();
        let mut right_dims = unordered.clone();
        places.iter().zip(unordered).for_each(|(&place, size)| right_dims[place] = size);

        let dims = [sizes(&batch), sizes(&free), added].concat();
        let [left, right, sum] = self.factors(&left, &right_dims, terms);
        let numbers = format!(
            "dot_dimension_numbers = #stablehlo.dot<lhs_batching_dimensions = {batch:?}, \
             rhs_batching_dimensions = {:?}, lhs_contracting_dimensions = {contracted:?}, \
             rhs_contracting_dimensions = {:?}>",
            &places[..batch.len()],
            &places[batch.len()..][..contracted.len()],
        );
        self.sum("dot_general", &[&left, &right], &numbers, terms, sum.with_dims(&dims))
    }

    pub fn any_convolution(&mut self) -> Value {
        let mut input = self.array();
        if !(3..=5).contains(&input.rank()) || input.count() == 0 {
            let rank = self.dice.pick(&[3, 4, 4]);
            let dims = self.dims(rank).into_iter().map(|size| size.max(1)).collect_vec();
            input = self.like(&input.with_dims(&dims));
        }
        // Each layout gives the places of the batch or input axis, the spatial ones and the features.
        let rank = input.rank();
        let [at_input, mut at_kernel, at_output] = [(); 3].map(|()| self.dice.order(rank));
        at_kernel.rotate_right(1);
        at_kernel.swap(0, rank - 1);
        at_kernel[1..rank - 1].sort();
        let (batch, features) = (input.dims[at_input[0]], input.dims[at_input[rank - 1]]);
        let axes =
            at_input[1..rank - 1].iter().map(|&axis| self.sliding(input.dims[axis])).collect_vec();
        let (groups, batch_groups) = match self.dice.below(8) {
            0 | 1 => (features, 1),
            2 if features % 2 == 0 => (2, 1),
            3 if batch <= 64 => (1, batch),
            _ => (1, 1),
        };
        let terms = features / groups * axes.iter().map(|it| it.window).product::<i64>();
        let pixels = batch / batch_groups * axes.iter().map(Sliding::positions).product::<i64>();
        let each =
            pixels.max(terms).max(pixels * terms * self.budget / WORK) * groups * batch_groups;
        let outputs =
            groups * batch_groups * if self.dice.one_in(4) { 1 } else { self.size(each).max(1) };

        let placed = |places: &[usize], first, spatial: fn(&Sliding) -> i64, last| {
            let sizes = itertools::chain!([first], axes.iter().map(spatial), [last]);
            places.iter().zip(sizes).sorted().map(|(_, size)| size).collect_vec()
        };
        let kernel_dims = placed(&at_kernel, features / groups, |it| it.window, outputs);
        let dims = placed(&at_output, batch / batch_groups, Sliding::positions, outputs);
        let layout = |places: &[usize], first: &str, last: &str| {
            let labels = itertools::chain!(
                [first.into()],
                (0..rank - 2).map(|it| it.to_string()),
                [last.into()]
            );
            places.iter().zip(labels).sorted().map(|(_, label): (_, String)| label).join(", ")
        };
        let reversed = axes.iter().map(|_| self.dice.one_in(8)).join(", ");
        let attributes = format!(
            "dimension_numbers = #stablehlo.conv<[{}]x[{}]->[{}]>, {}, window_reversal = array<i1: {reversed}>, \
             feature_group_count = {groups} : i64, batch_group_count = {batch_groups} : i64",
            layout(&at_input, "b", "f"),
            layout(&at_kernel, "i", "o"),
            layout(&at_output, "b", "f"),
            Sliding::attributes(&axes, ["window_strides", "lhs_dilation", "rhs_dilation"]),
        );
        let [input, kernel, sum] = self.factors(&input, &kernel_dims, terms);
        self.sum("convolution", &[&input, &kernel], &attributes, terms, sum.with_dims(&dims))
    }

    pub fn any_sort(&mut self) -> Vec<Value> {
        let mut inputs = vec![self.real_array()];
        let axis = self.dice.below(inputs[0].rank());
        match self.dice.below(3) {
            0 => {}
            1 => inputs.push(self.iota(&inputs[0].dims, axis)),
            _ => {
                let payload = typed(self.element(), &inputs[0].dims, 0.0);
                inputs.push(self.like(&payload));
            }
        }
        let scalars =
            inputs.iter().flat_map(|it| [it.with_dims(&[]), it.with_dims(&[])]).collect_vec();
        let direction = self.dice.pick(&["LT", "GT"]);
        let (region, _) =
            self.region(&scalars, |writer, it| vec![writer.compare(direction, &it[0], &it[1])]);
        let attributes = format!("dimension = {axis} : i64, is_stable = true");
        self.ops("sort", &inputs.iter().collect_vec(), &[region], &attributes, &inputs)
    }

    pub fn any_top_k(&mut self) -> Vec<Value> {
        let value = self.real_array();
        // The sign of a zero depends on the order of a sum, and decides a total order.
        let value = match value.element.is_float() {
            true => self.op("abs", &[&value], "", value.clone()),
            false => self.convert(&value, I32),
        };
        let (mut dims, last) = (value.dims.clone(), value.rank() - 1);
        dims[last] = self.dice.pick(&[1, 2, 5, 20, 100]).min(dims[last]);
        let results = [value.with_dims(&dims), typed(I32, &dims, 0.0)];
        self.ops("chlo.top_k", &[&value], &[], &format!("k = {} : i64", dims[last]), &results)
    }
}

/// How a window slides along one axis.
struct Sliding {
    size: i64,
    window: i64,
    stride: i64,
    /// The dilations of the input and of the window.
    spread: i64,
    dilation: i64,
    low: i64,
    high: i64,
}

impl Sliding {
    fn still(size: i64) -> Self {
        Self { size, window: 1, stride: 1, spread: 1, dilation: 1, low: 0, high: 0 }
    }

    fn positions(&self) -> i64 {
        let dilated = |size: i64, by: i64| if size == 0 { 0 } else { (size - 1) * by + 1 };
        let slack = self.low + dilated(self.size, self.spread) + self.high
            - dilated(self.window, self.dilation);
        if slack < 0 { 0 } else { slack / self.stride + 1 }
    }

    fn attributes(axes: &[Self], [strides, spreads, dilations]: [&str; 3]) -> String {
        let each =
            |name, field: fn(&Self) -> i64| list(name, &axes.iter().map(field).collect_vec());
        let padding = axes.iter().map(|it| [it.low, it.high]).collect_vec();
        let padding = format!("padding = dense<{padding:?}> : tensor<{}x2xi64>", axes.len());
        [
            each(strides, |it| it.stride),
            each(spreads, |it| it.spread),
            each(dilations, |it| it.dilation),
            padding,
        ]
        .join(", ")
    }
}
