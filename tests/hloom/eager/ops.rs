//! Methods and operators on tensors.

use hloom::builder::{Convolution, Gather, Indexing, Quantizer, Scatter, WindowAxis};
use hloom::{ElementType, Shape};

use super::*;

on_each_platform!(
    operators_take_tensors_references_and_numbers,
    each_family_of_the_builders_ops_runs,
    a_shape_may_be_a_tensor,
    a_tensor_keeps_its_quantization,
    a_trace_has_all_that_a_builder_has,
    a_failure_is_handed_on_with_its_line,
    a_tensor_prints_and_shares_its_buffer,
);

fn operators_take_tensors_references_and_numbers(rig: &Rig) {
    let x = rig.floats(&[1.0, 2.0]);
    assert_eq!(floats(&(10.0 - (&x * &x + x.clone()) * 2)), [6.0, -2.0]);
    assert_eq!(floats(&-&x), [-1.0, -2.0]);
    assert_eq!((rig.array([1], &[-8i8]) >> 1).to_vec::<i8>().unwrap(), [-4]);
    assert_eq!((rig.array([1], &[248u8]) >> 1).to_vec::<u8>().unwrap(), [124]);
    assert_fails((rig.array([], &[1i32]) * 0.5).status(), &["i32 cannot hold"]);
}

fn each_family_of_the_builders_ops_runs(rig: &Rig) {
    let x = rig.array([2, 3], &[3f32, 1.0, 2.0, 6.0, 5.0, 4.0]);
    assert_eq!(floats(&x.dot(x.transpose([1, 0]))), [14.0, 31.0, 31.0, 77.0]);
    assert_eq!(floats(&x.sum([1])), [6.0, 15.0]);
    assert_eq!(floats(&x.sort(1, |a, b| a.lt(b))), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    assert_eq!(floats(&x.gt(2).select(&x, 0)), [3.0, 0.0, 0.0, 6.0, 5.0, 4.0]);
    let [best, positions] = x.top_k(1);
    assert_eq!((floats(&best), positions.to_vec::<i32>().unwrap()), (vec![3.0, 6.0], vec![0, 0]));

    let (flat, at) = (x.reshape([6]), rig.array([2], &[4i32, 0]));
    let indexing = Indexing::new([0], 1).with_collapsed([0]);
    let picked = flat.gather(&at, &Gather::new(indexing.clone(), [1]));
    assert_eq!(floats(&picked), [5.0, 3.0]);
    let doubled = flat.scatter(&at, &picked, &Scatter::new(indexing), |old, new| old + new);
    assert_eq!(floats(&doubled), [6.0, 1.0, 2.0, 6.0, 10.0, 4.0]);

    let pairs = Convolution::features_last([WindowAxis::of_size(2).with_stride(2)]);
    let sums = x.reshape([1, 6, 1]).convolution(rig.array([2, 1, 1], &[1f32; 2]), &pairs, None);
    assert_eq!(floats(&sums), [4.0, 8.0, 9.0]);
}

fn a_shape_may_be_a_tensor(rig: &Rig) {
    let x = rig.array([2, 3], &[0f32, 1.0, 2.0, 3.0, 4.0, 5.0]);
    let on_host = |values: &[i32]| rig.host.tensor(&HostArray::vector(values)).unwrap();
    assert_eq!(floats(&x.dynamic_transpose(on_host(&[1, 0]))), [0.0, 3.0, 1.0, 4.0, 2.0, 5.0]);
    let part = x.real_dynamic_slice(on_host(&[1, 0]), on_host(&[2, 3]), on_host(&[1, 2]));
    assert_eq!(part.to_host().unwrap(), HostArray::new([1, 2], &[3f32, 5.0]).unwrap());
    assert_eq!(rig.context.copies(), 0);

    assert_fails(x.dynamic_transpose(on_host(&[1, 1])).status(), &["transpose", "[1, 1]"]);
    assert_fails(x.transpose([0, 0]).status(), &["transpose", "[0, 0]"]);
}

fn a_tensor_keeps_its_quantization(rig: &Rig) {
    let x = rig.floats(&[1.0, 2.5]).uniform_quantize(&Quantizer::new(ElementType::I8, 0.5, 10));
    assert_eq!(x.to_vec::<i8>().unwrap(), [12, 15]);
    assert_eq!(floats(&(&x + &x).uniform_dequantize()), [2.0, 5.0]);
    assert_fails((&x + 1).status(), &["quantized"]);
}

fn a_trace_has_all_that_a_builder_has(rig: &Rig) {
    let [count, power] = rig
        .context
        .trace([&rig.array([], &[3f32])], |builder, [base]| {
            let start = [builder.scalar(0), builder.scalar(1f32)];
            builder.while_loop(
                start,
                |[_, power]| power.lt(100),
                |[n, power]| [n + 1, power * base],
            )
        })
        .unwrap();
    assert_eq!((count.to_vec::<i32>().unwrap(), floats(&power)), (vec![5], vec![243.0]));

    let sample = || {
        let [numbers] = rig
            .second
            .trace([], |b, []| [b.rng_uniform(b.scalar(0f32), b.scalar(1f32), [8])])
            .unwrap();
        assert_eq!(numbers.device(), &rig.second);
        floats(&numbers)
    };
    assert_ne!(sample(), sample());
    let tuple = rig.context.trace([&power], |builder, [x]| [builder.tuple([x, x])]);
    assert_fails(tuple, &["tuple"]);
}

fn a_failure_is_handed_on_with_its_line(rig: &Rig) {
    let (failed, line) = (rig.floats(&[1.0; 2]) + rig.floats(&[1.0; 3]), line!());
    let error = (failed.exp() * 2).to_host().unwrap_err();
    assert!(error.message().contains("same dimensions"), "{error}");
    let location = error.location().unwrap();
    assert_eq!((location.file.as_str(), location.line), (file!(), line));
}

fn a_tensor_prints_and_shares_its_buffer(rig: &Rig) {
    let x = rig.array([1, 2], &[7i32, 8]);
    let printed =
        format!("TensorHandle([[7 8]], shape=[1,2], dtype=DT_INT32, device={})", rig.first);
    assert_eq!(x.to_string(), printed);
    assert_eq!((x.shape().unwrap(), x.count().unwrap()), (Shape::new(ElementType::I32, [1, 2]), 2));

    let adopted = rig.context.adopt(x.to_buffer().unwrap()).unwrap();
    assert_eq!((adopted.address().unwrap(), adopted.device()), (x.address().unwrap(), &rig.first));
    let foreign = Client::cpu().unwrap().device().token().unwrap();
    assert_fails(rig.context.adopt(foreign), &["no client of the context"]);
}
