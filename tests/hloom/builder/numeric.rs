//! Products, factorisations, transforms, normalisations and random numbers.

use hloom::ElementType::*;
use hloom::Shape;

use super::*;

#[test]
fn products() {
    check(|t| {
        let a = t.array([2, 2], &[1f32, 2.0, 3.0, 4.0]);
        t.expect(a.dot(a), [7, 10, 15, 22]);
        t.expect(a.einsum(a, "ij,kj->ki"), [5, 11, 11, 25]);
        t.expect(a.dot_general(a, &Dot::new([1], [1]).with_batch([0], [0]), None), [5, 25]);
        let bytes = t.vector(&[100i8, 100]);
        t.expect(bytes.dot_general(bytes, &Dot::new([0], [0]), I32), [20000]);
        let per_group = t.array([2, 2, 1], &[1f32, 0.0, 0.0, 10.0]);
        t.expect(
            a.ragged_dot(per_group, t.vector(&[1, 1]), &Dot::new([1], [1]), 0, Some(0)),
            [1, 40],
        );
    });
}

#[test]
fn convolutions() {
    check(|t| {
        let (signal, taps) = (t.vector(&[1f32, 2.0, 3.0, 4.0]), t.vector(&[1f32, 10.0]));
        let window = [WindowAxis::of_size(2).with_stride(2).with_padding(1, 1)];
        let (x, kernel) = (signal.reshape([1, 4, 1]), taps.reshape([2, 1, 1]));
        t.expect(x.convolution(kernel, &Convolution::features_last(window), None), [10, 32, 4]);
        let padding = t.builder.constant(&HostArray::new([1, 2], &[0, 0]).unwrap());
        t.expect(
            x.dynamic_conv(kernel, padding, &Convolution::features_last(window), None),
            [21, 43],
        );

        let mut depthwise = Convolution::features_first([WindowAxis::of_size(1)]);
        depthwise.feature_groups = 2;
        t.expect(signal.reshape([1, 2, 2]).convolution(kernel, &depthwise, None), [1, 2, 30, 40]);
    });
}

#[test]
fn factorisations_and_transforms() {
    check(|t| {
        let lower = t.array([2, 2], &[4f32, 2.0, 2.0, 10.0]).cholesky(true);
        t.expect(lower, [2, 0, 1, 3]);
        let solve = TriangularSolve {
            left_side: true,
            lower: true,
            unit_diagonal: false,
            transpose: Transposition::NoTranspose,
        };
        t.expect(lower.triangular_solve(t.array([2, 1], &[2f32, 7.0]), solve), [1, 2]);
        let spectrum = t.vector(&[1f32, 2.0, 3.0, 4.0]).fft(FftKind::Rfft, [4]);
        t.expect(spectrum, [10, 0, -2, 2, -2, 0]);
        t.expect(spectrum.fft(FftKind::Irfft, [4]), [1, 2, 3, 4]);
    });
}

#[test]
fn batch_norm() {
    check(|t| {
        let x = t.array([2, 1], &[1f32, 5.0]);
        let (scale, offset) = (t.vector(&[3f32]), t.vector(&[10f32]));
        let [y, mean, variance] = x.batch_norm_training([scale, offset], 1, 0.0);
        t.expect(y, [7, 13]);
        t.expect(mean.concatenate(&[variance], 0), [3, 4]);
        t.expect(x.batch_norm_inference([scale, offset], [mean, variance], 1, 5.0), [8, 12]);
        let [_, for_scale, for_offset] = x.batch_norm_grad(scale, [mean, variance], x, 1, 0.0);
        t.expect(for_scale, [4]);
        t.expect(for_offset, [6]);
    });
}

#[test]
fn random_numbers() {
    check(|t| {
        let [state, bits] =
            t.vector(&[1u64, 2]).rng_bit_generator(RngAlgorithm::ThreeFry, Shape::new(U64, [2, 2]));
        t.expect(state, [1, 6]);
        t.expect(bits.slice([0..1, 0..1]).eq(9236835810183407956u64), [1]);

        // Each bound is more than ten standard errors away.
        let (two, four) = (t.scalar(2f32), t.scalar(4f32));
        let uniform = t.builder.rng_uniform(two, four, [10000]);
        t.expect((uniform.ge(2) & uniform.lt(4)).convert(I32).sum([0]), [10000]);
        t.expect((uniform.sum([0]) / 10000 - 3).abs().lt(0.1), [1]);
        let normal = t.builder.rng_normal(four, two, [10000]);
        t.expect(((normal - 4).square().sum([0]) / 10000 - 4).abs().lt(0.8), [1]);
    });
}
