//! Ops that move, pick and combine elements.

use hloom::ElementType::*;
use hloom::Shape;

use super::*;

fn matrix<'b>(t: &Case<'b>) -> Value<'b> {
    t.array([2, 3], &[1, 2, 3, 4, 5, 6])
}

#[test]
fn movement() {
    check(|t| {
        let (x, pair) = (matrix(t), t.vector(&[7, 8]));
        t.expect(x.reshape([3, 2]).sum([1]), [3, 7, 11]);
        t.expect(x.transpose([1, 0]), [1, 4, 2, 5, 3, 6]);
        t.expect(x.reverse([1]), [3, 2, 1, 6, 5, 4]);
        t.expect(x.slice([0..2, 1..2]), [2, 5]);
        t.expect(x.slice([(1..2).into(), SliceAxis { start: 0, limit: 3, stride: 2 }]), [4, 6]);
        t.expect(pair.broadcast([2]), [7, 8, 7, 8]);
        t.expect(pair.broadcast_in_dim([2, 2], [0]), [7, 7, 8, 8]);
        t.expect(pair.pad(9, [(1, -1)]), [9, 7]);
        t.expect(pair.pad(0, [PadAxis { low: 0, high: 1, interior: 1 }]), [7, 0, 8, 0]);
        t.expect(pair.concatenate(&[-pair, pair], 0), [7, 8, -7, -8, 7, 8]);
        t.expect(t.builder.iota(Shape::new(F32, [2, 2]), 1), [0, 1, 0, 1]);
        t.expect(t.builder.splat(Shape::new(F8E4M3FN, [2]), 1.1), [1.125, 1.125]);
    });
}

#[test]
fn indexing() {
    check(|t| {
        let (x, starts) = (matrix(t), [t.scalar(1), t.scalar(5)]);
        t.expect(x.dynamic_slice(&starts, [1, 2]), [5, 6]);
        t.expect(x.dynamic_update_slice(t.array([1, 1], &[0]), &starts), [1, 2, 3, 4, 5, 0]);

        let (rows, indices) =
            (Indexing::new([0], 1).with_collapsed([0]).with_window([1]), t.vector(&[1, 1]));
        t.expect(x.gather(indices, &Gather::new(rows.clone(), [1, 2])), [4, 5, 4, 5]);
        let along_rows = Indexing::new([1], 1).with_collapsed([1]).with_batch([0], [0]);
        t.expect(x.gather(indices, &Gather::new(along_rows, [1, 1])), [2, 5]);

        let scatter = Scatter::new(rows);
        t.expect(x.scatter(indices, x, &scatter, |old, new| old - new), [1, 2, 3, -1, -2, -3]);
        let floats = x.convert(F32);
        let [sums, products] =
            Value::scatter_many([x, floats], indices, [x, floats], &scatter, |[a, p], [b, q]| {
                [a + b, p * q]
            });
        t.expect(sums, [1, 2, 3, 9, 12, 15]);
        t.expect(products, [1, 2, 3, 16, 50, 108]);
    });
}

#[test]
fn sizes_as_operands() {
    check(|t| {
        let (x, pair) = (matrix(t), t.vector(&[7, 8]));
        t.expect(x.get_dimension_size(1), [3]);
        t.expect(pair.set_dimension_size(0, t.builder.scalar(2)), [7, 8]);
        t.expect(x.dynamic_reshape(t.sizes(&[3, 2]), [3, 2]).sum([1]), [3, 7, 11]);
        t.expect(pair.dynamic_broadcast_in_dim(t.sizes(&[2, 2]), [2, 2], [0]), [7, 7, 8, 8]);
        t.expect(pair.dynamic_pad(0, t.sizes(&[1]), t.sizes(&[0]), t.sizes(&[2])), [0, 7, 0, 0, 8]);
        t.expect(
            x.real_dynamic_slice(t.sizes(&[1, 0]), t.sizes(&[2, 3]), t.sizes(&[1, 2])),
            [4, 6],
        );
        t.expect(t.builder.dynamic_iota(t.sizes(&[3]), Shape::new(I32, [3]), 0), [0, 1, 2]);
        let rows = Gather::new(Indexing::new([0], 1).with_collapsed([0]).with_window([1]), []);
        t.expect(x.dynamic_gather(t.vector(&[1]), t.sizes(&[1, 2]), &rows), [4, 5]);
    });
}

#[test]
fn reductions() {
    check(|t| {
        let x = t.vector(&[3f32, 9.0, 4.0, 1.0]);
        let positions = t.builder.iota(Shape::new(I32, [4]), 0);
        t.expect(x.reduce(1, [0], |a, b| a * b), [108]);
        t.expect(Value::map([x, positions], |[a, at]| a + at.convert(F32) * 10), [3, 19, 24, 31]);

        fn greater<'r>([a, i]: [Value<'r>; 2], [b, j]: [Value<'r>; 2]) -> [Value<'r>; 2] {
            [a.maximum(b), a.ge(b).select(i, j)]
        }
        let (inputs, initial) =
            ([x, positions], [t.builder.scalar(f32::MIN), t.builder.scalar(-1)]);
        let [greatest, position] = Value::reduce_many(inputs, initial, [0], greater);
        t.expect(greatest, [9]);
        t.expect(position, [1]);

        let pairs = [WindowAxis::of_size(2).with_stride(2)];
        t.expect(Value::reduce_window_many(inputs, initial, pairs, greater)[1], [1, 2]);
        t.expect(x.reduce_window(0, [3], |a, b| a + b), [16, 14]);
        let spread = WindowAxis::of_size(2).with_padding(1, 0).with_dilation(1, 2);
        t.expect(x.reduce_window(0, [spread], |a, b| a + b), [9, 7, 10]);
        let gradient = t.vector(&[5f32, 6.0]);
        t.expect(
            x.select_and_scatter(gradient, 0, pairs, |a, b| a.ge(b), |a, b| a + b),
            [0, 5, 6, 0],
        );
    });
}

#[test]
fn sorting() {
    check(|t| {
        let x = t.vector(&[3f32, 9.0, 3.0, 1.0]);
        t.expect(x.sort(0, |a, b| a.gt(b)), [9, 3, 3, 1]);
        let positions = t.builder.iota(Shape::new(I32, [4]), 0);
        t.expect(Value::sort_many([x, positions], 0, |[a, _], [b, _]| a.lt(b))[1], [3, 0, 2, 1]);
        let [values, indices] = x.top_k(2);
        t.expect(values, [9, 3]);
        t.expect(indices, [1, 0]);
    });
}
