//! Which products NVIDIA's libraries can compute, and in what terms.

use itertools::{Itertools, chain};

use super::storage::unreshaped;
use crate::artifact::routine::{Arithmetic, Form, Images, Matrices, Routine};
use crate::codegen::graph::Contraction;
use crate::codegen::schedule::Machine;
use crate::codegen::schedule::target::GpuTarget;
use crate::ir::ops::{Convolution, Dot, OpKind, WindowAxis};
use crate::ir::{Attr, Block, Op, Value};
use crate::types::ElementType::{BF16, F16, F32, F64};

/// The attribute of a launch that holds its routine, as JSON.
const ATTRIBUTE: &str = "routine";

/// Whether the product `op` is worth keeping apart, in one launch, so that a library can take it:
/// it outlasts a few launches, and its sums take longer than one more pass over its results.
pub fn is_large(op: Op, machine: &Machine) -> bool {
    let Some(Contraction { k, .. }) = Contraction::of(op) else { return false };
    let (results, cores) = (op.result(0).shape().count() as f64, machine.cores[1] as f64);
    let sum = machine.nanos(k as f64 / machine.multiplies_per_cycle);
    sum >= machine.round_trip(4.0) && results * sum / cores >= 2.5 * machine.launch_nanos
}

/// Notes on the only launch of a fusion what a library may do in its place.
pub fn offer(launch: Op, routine: &Routine) {
    let text = serde_json::to_string(routine).expect("it is plain data");
    launch.set_attribute(ATTRIBUTE, Attr::string(launch.context(), text));
}

/// What [`offer`] has noted.
pub fn offered(launch: Op) -> Option<Routine> {
    serde_json::from_str(launch.attribute(ATTRIBUTE)?.as_str()?).ok()
}

/// The routine for a fusion that does nothing but one product.
pub fn of_fusion(fusion: Block, gpu: GpuTarget) -> Option<Routine> {
    let [result] = fusion.yielded()[..] else { return None };
    let product = unreshaped(result).producer()?;
    let (left, right) = product.operands().into_iter().map(unreshaped).collect_tuple()?;
    let parameter = |value: Value| value.producer().is_none().then(|| value.position());
    let parameters = [parameter(left)?, parameter(right)?, fusion.argument_count()];
    Some(Routine { parameters, ..of_op(product, gpu)? })
}

/// The routine for `op` and its own operands.
pub fn of_op(op: Op, gpu: GpuTarget) -> Option<Routine> {
    let contraction =
        Contraction::of(op).filter(|it| gpu.has_libraries && it.is_matrix_product())?;
    let (left, right) = op.operands().into_iter().map(Value::shape).collect_tuple()?;
    let result = op.result(0).shape();
    let factors = match [&left, &right, &result].map(|shape| shape.element()) {
        [F16, F16, F16 | F32] => Arithmetic::F16,
        [BF16, BF16, BF16 | F32] => Arithmetic::BF16,
        [F32, F32, F32] if gpu.allows_tf32(contraction.precision) => Arithmetic::TF32,
        [F32, F32, F32] => Arithmetic::F32,
        [F64, F64, F64] => Arithmetic::F64,
        _ => return None,
    };
    // Both libraries count in 32 bits, and cuDNN also the elements of a whole array.
    if [&left, &right, &result].iter().any(|shape| !(1..=i32::MAX.into()).contains(&shape.count()))
    {
        return None;
    }
    let dims = [left.dims(), right.dims(), result.dims()];
    let widens = result.element() != left.element();
    let form = match OpKind::of(op).ok()? {
        OpKind::DotGeneral(dot) => Form::Matrices(matrices(&dot, dims)?),
        OpKind::Convolution(convolution) if !widens => Form::Images(images(&convolution, dims)?),
        _ => return None,
    };
    Some(Routine { form, factors, widens, parameters: [0, 1, 2] })
}

fn matrices(dot: &Dot, [left, right, _]: [&[i64]; 3]) -> Option<Matrices> {
    let (rows, columns) = (dot.lhs_free(left.len()), dot.rhs_free(right.len()));
    let is_transposed = |batch: &[usize], outer: &[usize], inner: &[usize]| {
        let is_stored = |outer, inner| chain!(batch, outer, inner).is_sorted();
        is_stored(outer, inner).then_some(false).or(is_stored(inner, outer).then_some(true))
    };
    let size = |dims: &[i64], axes: &[usize]| axes.iter().map(|&axis| dims[axis] as i32).product();
    Some(Matrices {
        batch: size(left, &dot.lhs_batch),
        m: size(left, &rows),
        n: size(right, &columns),
        k: size(left, &dot.lhs_contracting),
        transposed: [
            is_transposed(&dot.lhs_batch, &rows, &dot.lhs_contracting)?,
            is_transposed(&dot.rhs_batch, &dot.rhs_contracting, &columns)?,
        ],
    })
}

fn images(convolution: &Convolution, dims: [&[i64]; 3]) -> Option<Images> {
    let Convolution { input, kernel, output, window, .. } = convolution;
    let window: [WindowAxis; 2] = window[..].try_into().ok()?;
    let is_plain = |axis: &WindowAxis| {
        axis.low == axis.high && axis.low >= 0 && axis.base_dilation == 1 && !axis.reversed
    };
    let has_groups = convolution.feature_groups > 1 || convolution.batch_groups > 1;
    let orders = [
        [input.batch, input.feature, input.spatial[0], input.spatial[1]],
        [kernel.output_feature, kernel.input_feature, kernel.spatial[0], kernel.spatial[1]],
        [output.batch, output.feature, output.spatial[0], output.spatial[1]],
    ];
    let order = orders.into_iter().all_equal_value().ok()?;
    let features_last = order == [0, 3, 1, 2];
    if has_groups || !window.iter().all(is_plain) || !(features_last || order.is_sorted()) {
        return None;
    }
    let pair = |field: fn(WindowAxis) -> i64| {
        Some([field(window[0]).try_into().ok()?, field(window[1]).try_into().ok()?])
    };
    Some(Images {
        features_last,
        dims: dims.map(|dims| order.map(|axis| dims[axis] as i32)),
        padding: pair(|axis| axis.low)?,
        strides: pair(|axis| axis.stride)?,
        dilations: pair(|axis| axis.window_dilation)?,
    })
}
