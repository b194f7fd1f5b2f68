//! Where ops run, and how their inputs get there.

use super::*;

on_each_platform!(
    a_physical_resource_wins_over_a_custom_input,
    a_physical_resource_wins_over_the_custom_device_that_is_asked_for,
    the_device_that_is_asked_for_wins_over_the_inputs,
    a_custom_resource_wins_over_the_physical_device_that_is_asked_for,
    otherwise_the_inputs_decide,
    two_custom_devices_are_an_error_that_names_both,
    an_explicit_policy_copies_nothing_by_itself,
);

/// Assigns a float on the custom device to a physical variable.
fn assign_to_physical(rig: &Rig, asks_for_custom: bool) {
    let (custom, log) = rig.logging(CUSTOM, &rig.second);
    let variable = rig.context.variable(&rig.floats(&[0.0])).unwrap();
    let (op, inputs) =
        (NamedOp::new("assign_variable"), [variable.handle(), &floats_on(&custom, &[1.0])]);
    let results = if asks_for_custom {
        custom.execute(&op, &inputs)
    } else {
        rig.context.execute(&op, &inputs)
    };
    assert!(results.unwrap().is_empty() && log.take().is_empty());
    assert_eq!((floats(&variable.read()), variable.read().device()), (vec![1.0], &rig.first));
}

fn a_physical_resource_wins_over_a_custom_input(rig: &Rig) {
    assign_to_physical(rig, false);
}

fn a_physical_resource_wins_over_the_custom_device_that_is_asked_for(rig: &Rig) {
    assign_to_physical(rig, true);
}

fn the_device_that_is_asked_for_wins_over_the_inputs(rig: &Rig) {
    let (custom, log) = rig.logging(CUSTOM, &rig.first);
    for place in [&rig.first, &rig.second, &custom] {
        let input = floats_on(place, &[1.0]);
        let same = rig.host.execute(&NamedOp::new("identity"), &[&input]).unwrap().remove(0);
        assert_eq!((floats(&same), same.device()), (vec![1.0], &rig.host));
    }
    assert!(log.take().is_empty());
}

fn a_custom_resource_wins_over_the_physical_device_that_is_asked_for(rig: &Rig) {
    let (custom, log) = rig.logging(CUSTOM, &rig.first);
    let variable = custom.variable(&rig.floats(&[0.0])).unwrap();
    log.take();
    let inputs = [variable.handle(), &rig.floats(&[1.0])];
    rig.host.execute(&NamedOp::new("assign_variable"), &inputs).unwrap();
    assert_eq!(log.take(), ["assign_variable(f32[1], f32[1]) -> ()"]);
    assert_eq!(floats(&variable.read()), [1.0]);
}

fn otherwise_the_inputs_decide(rig: &Rig) {
    let (custom, _) = rig.logging(CUSTOM, &rig.first);
    let on = |device| floats_on(device, &[1.0]);
    let is_gpu = rig.host != rig.first;
    for (left, right, place) in [
        (&rig.second, &rig.first, &rig.second),
        (&rig.first, &custom, &custom),
        (&rig.host, &rig.second, if is_gpu { &rig.second } else { &rig.host }),
    ] {
        let sum = on(left) + on(right);
        assert_eq!((floats(&sum), sum.device()), (vec![2.0], place));
    }
    assert_eq!((1.0 - on(&rig.second)).device(), &rig.second);
}

fn two_custom_devices_are_an_error_that_names_both(rig: &Rig) {
    let [(a, _), (b, _)] = ["A:0", "B:0"].map(|name| rig.logging(name, &rig.first));
    let inputs = [&floats_on(&a, &[1.0]), &floats_on(&b, &[2.0])];
    let add = NamedOp::new("add");
    assert_fails(rig.context.execute(&add, &inputs), &["device:A:0", "device:B:0"]);
    assert_eq!(floats(&b.execute(&add, &inputs).unwrap()[0]), [3.0]);

    let [u, v] = [&a, &rig.first].map(|device| device.variable(inputs[0]).unwrap());
    assert_fails(u.assign(v.handle()), &["device:A:0", &rig.first.to_string()]);
}

fn an_explicit_policy_copies_nothing_by_itself(rig: &Rig) {
    let rig = rig.with(ContextOptions::default().copy_policy(CopyPolicy::Explicit));
    let (custom, _) = rig.logging(CUSTOM, &rig.first);
    let (x, y) = (rig.floats(&[1.0]), floats_on(&rig.second, &[2.0]));
    let names = [&rig.first, &rig.second].map(Device::to_string);
    assert_fails((&x + &y).status(), &[&names[0], &names[1], "copy policy"]);
    assert_fails((&x + floats_on(&custom, &[1.0])).status(), &[CUSTOM, "copy policy"]);
    let variable = rig.context.variable(&x).unwrap();
    assert_fails(variable.assign(&y), &["copy policy"]);

    assert_eq!(floats(&(variable.read() + y.copy_to(&rig.first).unwrap())), [3.0]);
    assert_eq!(floats(&(&y + 1)), [3.0]);
}
