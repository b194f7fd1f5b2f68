//! The logging and the parallel device.

use hloom::Shape;

use super::parallel::Parallel;
use super::*;

on_each_platform!(
    logging_tells_of_each_op_and_forwards_it,
    parallel_runs_each_op_on_every_device,
    parallel_components_may_differ_in_size,
    a_parallel_write_happens_on_all_devices_or_none,
    devices_can_be_stacked,
);

fn parallel(rig: &Rig) -> Device {
    let device = Parallel::new([rig.first.clone(), rig.second.clone()]).unwrap();
    rig.context.register("PARALLEL:0", device).unwrap()
}

fn components(tensor: &Tensor) -> Vec<Vec<f32>> {
    Parallel::unpack(tensor).unwrap().iter().map(floats).collect()
}

fn logging_tells_of_each_op_and_forwards_it(rig: &Rig) {
    let (device, log) = rig.logging(CUSTOM, &rig.second);
    let x = floats_on(&device, &[1.0, 2.0]);
    let total = (&x * 3).sum([0]);
    assert_eq!((floats(&total), total.device()), (vec![9.0], &device));
    let inner = logging::Logging::inner(&total);
    assert_eq!((inner.device(), inner.address().unwrap()), (&rig.second, total.address().unwrap()));
    assert_eq!(
        log.take(),
        ["multiply(f32[2], f32[]) -> (f32[2])", "reduce(f32[2], f32[]) -> (f32[])"]
    );

    let (error, line) = (x.reshape([3]).status().unwrap_err(), line!());
    assert_eq!(error.location().unwrap().line, line);
    assert!(log.take()[0].starts_with("reshape(f32[2]) -> error: "));
}

fn parallel_runs_each_op_on_every_device(rig: &Rig) {
    let device = parallel(rig);
    let x = device.pack(&[&rig.floats(&[1.0, 2.0]), &rig.floats(&[3.0, 4.0])]).unwrap();
    let y = (&x * rig.floats(&[10.0, 100.0]) + 1).sum([0]);
    assert_eq!(components(&y), [[212.0], [432.0]]);
    let places: Vec<_> = Parallel::unpack(&y).unwrap().iter().map(Tensor::device).collect();
    assert_eq!(places, [&rig.first, &rig.second]);

    assert_fails(y.to_host(), &["PARALLEL:0", "unpack"]);
    assert_fails(device.pack(&[&rig.floats(&[1.0])]), &["packs 2 tensors"]);
    assert_fails(device.pack(&[&rig.floats(&[1.0]), &rig.array([1], &[1i32])]), &["not alike"]);
    assert_fails(Parallel::new([]), &["at least one"]);
}

fn parallel_components_may_differ_in_size(rig: &Rig) {
    let x = parallel(rig).pack(&[&rig.floats(&[1.0]), &rig.floats(&[2.0, 3.0])]).unwrap();
    assert_eq!(x.shape().unwrap().dims(), [Shape::UNKNOWN]);
    assert_fails(x.count(), &["representing varying shapes"]);
    assert!(x.to_string().contains(":1: [2. 3.]}, shape=[?], dtype=DT_FLOAT"), "{x}");
    assert_eq!(components(&x.sum([0])), [[1.0], [5.0]]);
}

fn a_parallel_write_happens_on_all_devices_or_none(rig: &Rig) {
    let device = parallel(rig);
    let variable = device.variable(&rig.floats(&[1.0])).unwrap();
    variable.assign_add(device.pack(&[&rig.floats(&[1.0]), &rig.floats(&[2.0])]).unwrap()).unwrap();

    let uneven = device.pack(&[&rig.floats(&[7.0]), &rig.floats(&[7.0; 2])]).unwrap();
    assert_fails(variable.assign(&uneven), &["f32[1]", "f32[2]"]);
    assert_fails(variable.assign_add(&uneven), &["same dimensions"]);
    assert_eq!(components(&variable.read()), [[2.0], [3.0]]);
}

fn devices_can_be_stacked(rig: &Rig) {
    let (below, inner_log) = rig.logging("BELOW:0", &rig.second);
    let both = rig.context.register("BOTH:0", Parallel::new([rig.first.clone(), below]).unwrap());
    let (above, outer_log) = rig.logging("ABOVE:0", &both.unwrap());
    let x = above.pack(&[&rig.floats(&[1.0]), &rig.floats(&[2.0])]).unwrap();
    assert_eq!(components(logging::Logging::inner(&-x)), [[-1.0], [-2.0]]);
    assert_eq!([outer_log.take(), inner_log.take()], [["negate(f32[1]) -> (f32[1])"]; 2]);
}
