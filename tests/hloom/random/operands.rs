//! Finds or makes the operands of a random op.

use hloom::ElementType::{self, *};
use itertools::Itertools;

use super::writer::{SMALL, Value, Writer, list, typed};

const SIZES: &[i64] = &[1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 13, 16, 17, 24, 31, 32, 33];
const LARGE_SIZES: &[i64] =
    &[48, 64, 67, 100, 128, 130, 255, 256, 300, 513, 1024, 2050, 9001, 70_000];
const OTHER_ELEMENTS: &[ElementType] = &[
    Bool, I4, I8, U8, I16, U16, I32, I32, U32, I64, U64, F8E4M3FN, BF16, BF16, F16, F64, F64, C64,
    C128,
];

impl Writer {
    pub fn element(&mut self) -> ElementType {
        if self.dice.one_in(2) { F32 } else { self.dice.pick(OTHER_ELEMENTS) }
    }

    /// A size for an axis that is added to these. An empty one counts as 1, since it may be padded.
    pub fn size_beside(&mut self, dims: &[i64]) -> i64 {
        self.size(dims.iter().map(|&size| size.max(1)).product())
    }

    /// A size for an axis that is added to an array of `count` elements.
    pub fn size(&mut self, count: i64) -> i64 {
        let room = self.budget / count.max(1);
        let sizes = if room > 100 && !self.dice.one_in(3) { LARGE_SIZES } else { SIZES };
        let fitting = sizes.iter().copied().filter(|&size| size <= room.max(1)).collect_vec();
        if self.dice.one_in(60) { 0 } else { self.dice.pick(&fitting) }
    }

    pub fn dims(&mut self, rank: usize) -> Vec<i64> {
        let mut dims = Vec::new();
        for _ in 0..rank {
            let size = self.size_beside(&dims);
            dims.insert(self.dice.below(dims.len() + 1), size);
        }
        dims
    }

    /// Mostly a recent value.
    pub fn any(&mut self) -> Value {
        let (reach, choice) = (self.dice.pick(&[1, 1, 2, 4, 100]), self.dice.below(100));
        if self.pool.is_empty() || self.dice.one_in(10) {
            let (element, rank) = (self.element(), self.dice.pick(&[0, 1, 1, 2, 2, 2, 3, 3, 4, 5]));
            let dims = self.dims(rank);
            let argument = self.argument(element, &dims, -SMALL, SMALL);
            self.pool.push(argument);
            return self.pool[self.pool.len() - 1].clone();
        }
        self.pool[self.pool.len() - 1 - choice % reach.min(self.pool.len())].clone()
    }

    /// Any value, with at least one axis.
    pub fn array(&mut self) -> Value {
        let value = self.any();
        if value.rank() > 0 {
            return value;
        }
        let dims = self.dims(2);
        self.broadcast(&value, &dims, &[])
    }

    /// Any value that can be ordered, with at least one axis.
    pub fn real_array(&mut self) -> Value {
        let value = self.array();
        self.real_unless(&value, false)
    }

    /// A value of the type of `model`, made from one in scope if possible.
    pub fn like(&mut self, model: &Value) -> Value {
        let (element, dims) = (model.element, &model.dims[..]);
        let mut candidates = self.pool.clone();
        candidates.retain(|value| value.name != model.name);
        candidates.reverse();
        let skipped = self.dice.below(3).min(candidates.len());
        candidates.rotate_left(skipped);
        let chosen = match self.dice.below(11) {
            0..4 => candidates.iter().find(|value| value.dims == dims).cloned(),
            4..8 => candidates.iter().find_map(|value| self.adapt(value, dims)),
            8 if !dims.is_empty() && self.dice.one_in(2) => Some(self.positions(dims)),
            8 => Some(self.constant(model)),
            9 if !dims.is_empty() => Some(self.in_two_parts(model)),
            _ => None,
        };
        match chosen {
            Some(value) => self.convert(&value, element),
            None => self.argument(element, dims, -SMALL, SMALL),
        }
    }

    /// A concatenation of the type of `model`, so that a kernel's loop has segments.
    pub fn in_two_parts(&mut self, model: &Value) -> Value {
        let axis = self.dice.below(model.rank());
        let front = self.dice.between(0, model.dims[axis]);
        let [a, b] = [front, model.dims[axis] - front].map(|size| {
            let mut part = model.clone();
            part.dims[axis] = size;
            self.like(&part)
        });
        let whole = model.with_bound(a.bound.max(b.bound));
        self.op("concatenate", &[&a, &b], &format!("dimension = {axis} : i64"), whole)
    }

    /// Integers that a kernel knows as a function of its loops: a sum of rising and falling iotas.
    fn positions(&mut self, dims: &[i64]) -> Value {
        let axis = self.dice.below(dims.len());
        let mut sum = self.iota(dims, axis);
        if self.dice.one_in(2) {
            sum = self.op("reverse", &[&sum], &list("dimensions", &[axis]), sum.clone());
        }
        if self.dice.one_in(3) {
            let more = self.positions(dims);
            sum = self.binary("add", &sum, &more);
        }
        sum
    }

    pub fn iota(&mut self, dims: &[i64], axis: usize) -> Value {
        self.op("iota", &[], &format!("iota_dimension = {axis} : i64"), typed(I32, dims, 0.0))
    }

    fn constant(&mut self, model: &Value) -> Value {
        if self.dice.one_in(2) || model.count() > 2000 || model.count() == 0 {
            let number = self.dice.between(-2, 2);
            return self.splat(model, number);
        }
        let flat = typed(F32, &[model.count()], SMALL as f64);
        let numbers =
            (0..model.count()).map(|_| self.dice.between(-SMALL, SMALL) as f64).collect_vec();
        let flat =
            self.op("constant", &[], &format!("value = dense<{numbers:?}> : {}", flat.ty()), flat);
        self.reshape(&flat, &model.dims)
    }

    /// `value` with these dimensions, if one op that moves data can do that.
    fn adapt(&mut self, value: &Value, dims: &[i64]) -> Option<Value> {
        let mut unmatched = 0..dims.len();
        let axes =
            value.dims.iter().map(|&size| unmatched.find(|&axis| dims[axis] == size || size == 1));
        if let Some(axes) = axes.collect::<Option<Vec<_>>>() {
            Some(self.broadcast(value, dims, &axes))
        } else if value.count() == dims.iter().product::<i64>() {
            Some(self.reshape(value, dims))
        } else if value.rank() == dims.len()
            && value.dims.iter().zip(dims).all(|(has, needs)| has >= needs)
        {
            let starts =
                value.dims.iter().zip(dims).map(|(has, needs)| self.dice.between(0, has - needs));
            let starts = starts.collect_vec();
            Some(self.window(value, &starts, dims))
        } else if dims.is_empty() && value.count() > 0 {
            let corner = self.window(value, &vec![0; value.rank()], &vec![1; value.rank()]);
            Some(self.reshape(&corner, &[]))
        } else {
            None
        }
    }

    /// Integers of these dimensions, which are mostly below `size`.
    pub fn indices(&mut self, element: ElementType, dims: &[i64], size: i64) -> Value {
        match self.dice.below(6) {
            0 if !dims.is_empty() => {
                let positions = self.positions(dims);
                self.convert(&positions, element)
            }
            1 | 2 => self.like(&typed(element, dims, 0.0)),
            _ => self.argument(
                element,
                dims,
                -2,
                if element.bits() == 8 { size.min(100) } else { size } + 1,
            ),
        }
    }

    pub fn index_type(&mut self) -> ElementType {
        self.dice.pick(&[I32, I32, I32, I64, U32, I8, U8])
    }

    pub fn broadcast(&mut self, value: &Value, dims: &[i64], axes: &[usize]) -> Value {
        self.op(
            "broadcast_in_dim",
            &[value],
            &list("broadcast_dimensions", axes),
            value.with_dims(dims),
        )
    }

    pub fn reshape(&mut self, value: &Value, dims: &[i64]) -> Value {
        self.op("reshape", &[value], "", value.with_dims(dims))
    }

    pub fn window(&mut self, value: &Value, starts: &[i64], dims: &[i64]) -> Value {
        let limits = starts.iter().zip(dims).map(|(start, size)| start + size).collect_vec();
        self.slice(value, starts, &limits, &vec![1; dims.len()])
    }

    pub fn slice(
        &mut self,
        value: &Value,
        starts: &[i64],
        limits: &[i64],
        strides: &[i64],
    ) -> Value {
        let sizes = itertools::izip!(starts, limits, strides);
        let dims =
            sizes.map(|(start, limit, stride)| (limit - start + stride - 1) / stride).collect_vec();
        let attributes = [
            list("start_indices", starts),
            list("limit_indices", limits),
            list("strides", strides),
        ];
        self.op("slice", &[value], &attributes.join(", "), value.with_dims(&dims))
    }
}
