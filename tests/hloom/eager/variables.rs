//! Variables.

use hloom::builder::Call;
use hloom::{ElementType::F32, Error, ErrorKind, Shape};

use super::*;

on_each_platform!(
    an_update_is_in_place_unless_a_tensor_shares_the_memory,
    a_handle_is_read_by_ops,
    a_failure_leaves_the_value,
    updates_from_threads_are_all_kept,
);

fn an_update_is_in_place_unless_a_tensor_shares_the_memory(rig: &Rig) {
    let (gradient, first) = (rig.floats(&[1.0, 2.0]), rig.floats(&[10.0, 10.0]));
    let weights = rig.context.variable(&first).unwrap();
    weights.assign_add(1).unwrap();
    assert_eq!(floats(&first), [10.0, 10.0]);

    let address = weights.handle().address().unwrap();
    weights.assign_sub(&gradient).unwrap();
    assert_eq!(weights.handle().address().unwrap(), address);
    weights.update([&gradient], |old, [gradient]| old - gradient * 0.5).unwrap();
    assert_eq!(weights.handle().address().unwrap(), address);

    let before = weights.read();
    weights.update([], |old, []| old.reverse([0])).unwrap();
    assert_eq!((floats(&before), floats(&weights.read())), (vec![9.5, 8.0], vec![8.0, 9.5]));
    weights.assign(&gradient).unwrap();
    weights.assign_add(weights.handle()).unwrap();
    assert_eq!((floats(&gradient), floats(&weights.read())), (vec![1.0, 2.0], vec![2.0, 4.0]));
}

fn a_handle_is_read_by_ops(rig: &Rig) {
    let variable = rig.second.variable(&rig.floats(&[1.0])).unwrap();
    let sum = rig.floats(&[2.0]) + variable.handle();
    assert_eq!((floats(&sum), sum.device()), (vec![3.0], &rig.second));
    assert!(variable.handle().is_resource() && !sum.is_resource());
    assert_fails(variable.handle().copy_to(&rig.first), &["cannot move"]);
    assert_fails(Variable::try_from(sum), &["not a variable's handle"]);
}

fn a_failure_leaves_the_value(rig: &Rig) {
    let scribble = |call: &hloom::CustomCall| {
        call.result::<f32>(0)?.fill(-1.0);
        Err(Error::new(ErrorKind::Aborted, "halfway"))
    };
    rig.client.register_custom_call("scribble", rig.client.platform(), scribble).unwrap();
    let variable = rig.context.variable(&rig.floats(&[1.0, 2.0])).unwrap();
    let longer = rig.floats(&[0.0; 3]);

    assert_fails(variable.assign(&longer), &["f32[2]", "f32[3]"]);
    assert_fails(variable.assign(&rig.array([2], &[1i32; 2])), &["f32[2]", "i32[2]"]);
    assert_fails(variable.assign(&longer.transpose([1])), &["transpose"]);
    assert_fails(variable.assign_add(&longer), &["same dimensions"]);
    assert_fails(variable.update([], |old, []| old.reshape([1, 2])), &["f32[2]", "f32[1,2]"]);
    for (target, cause) in [("scribble", "halfway"), ("missing", "missing")] {
        let call = Call::new(target).with_alias(&[], 0, &[]);
        let updated = variable
            .update([], |old, []| old.builder().custom_call(&call, old, Shape::new(F32, [2])));
        assert_fails(updated, &[cause]);
    }
    assert_eq!(floats(&variable.read()), [1.0, 2.0]);
}

fn updates_from_threads_are_all_kept(rig: &Rig) {
    let count = rig.context.variable(&rig.floats(&[0.0])).unwrap();
    let work = || (0..50).for_each(|_| count.assign_add(1).unwrap());
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(work)));
    assert_eq!(floats(&count.read()), [200.0]);
}
