//! Control flow, tuples, custom calls, donation and transfers.

use std::sync::{Arc, Mutex};

use hloom::ElementType::*;
use hloom::{
    Alias, AliasKind, ApiVersion, Attributes, Channel, ExecuteOptions, HostCallback, HostHooks,
    HostQueue, Platform, Shape, ValueType,
};

use super::*;

#[test]
fn control_flow_uses_values_from_outside() {
    check(|t| {
        let (b, x) = (t.builder, t.scalar(3));
        t.expect(b.while_loop(x, |power| power.lt(50), |power| power * x), [81]);
        t.expect(b.if_else(x.gt(0), || x + 1, || x - 1), [4]);
        t.expect(b.if_else(x.lt(0), || [x, x], || [x, -x])[1], [-3]);
        t.expect(b.case(x - 2, 3, |branch| x * branch as i64), [3]);
        t.expect(b.case(x * 9, 3, |branch| x * branch as i64), [6]);
        t.expect(b.optimization_barrier(vec![x, x + 1])[1], [4]);
        let attributes = Attributes::from_iter([("order", 2.into())]);
        t.expect(
            b.composite("test.square_sum", &attributes, [x, x + 1], |[p, q]| p * p + q * q),
            [25],
        );
    });
}

#[test]
fn control_flow_carries_tuples_and_tokens() {
    check(|t| {
        let b = t.builder;
        let state = b.tuple([t.scalar(0), b.tuple([b.token(), t.scalar(1f32)])]);
        let end = b.while_loop(
            state,
            |state| state.get_tuple_element(0).lt(3),
            |state| {
                let [token, value] =
                    [0, 1].map(|at| state.get_tuple_element(1).get_tuple_element(at));
                b.tuple([state.get_tuple_element(0) + 1, b.tuple([b.after_all(token), value * 2])])
            },
        );
        t.expect(end.get_tuple_element(1).get_tuple_element(1), [8]);
    });
}

#[test]
fn a_signature_keeps_its_tuples_and_each_leaf_can_be_donated() {
    let (b, vector) = (Builder::new("donation"), Shape::new(F32, [2]));
    let ty = ValueType::Tuple(vec![vector.clone().into(), vector.into()]);
    let pair = b.parameter(ty.clone());
    b.alias(Alias::new(1, 0, AliasKind::Must));
    b.donor(1);
    let module =
        b.build(b.tuple([pair.get_tuple_element(1) * 2, pair.get_tuple_element(0) + 1])).unwrap();

    let executable = Client::cpu().unwrap().compile(&module).unwrap();
    assert_eq!(executable.signature().parameters, executable.signature().results);
    assert_eq!(executable.signature().parameters, [ty]);
    assert_eq!(
        executable.aliasing().aliases,
        [Alias::new(0, 1, AliasKind::May), Alias::new(1, 0, AliasKind::Must)]
    );
    let results = executable
        .run(&[[1f32, 2.0], [3.0, 4.0]].map(|values| HostArray::vector(&values)))
        .unwrap();
    assert_eq!(Vec::from_iter(results.iter().flat_map(numbers)), [6.0, 8.0, 2.0, 3.0]);
}

#[test]
fn a_custom_call_hands_over_its_options() {
    let client = Client::cpu().unwrap();
    client
        .register_custom_call("flatten", Platform::Cpu, |call| {
            assert_eq!(call.opaque(), b"abc\0def");
            assert_eq!(call.literal(), Some(&HostArray::vector(&[5u8, 6])));
            call.result::<i32>(0)?.copy_from_slice(call.operand(0)?);
            Ok(())
        })
        .unwrap();
    client
        .register_custom_call("scale", Platform::Cpu, |call| {
            assert_eq!(call.attributes().string("name")?, "twice");
            let factor: i32 = call.attributes().scalar("factor")?;
            call.update::<i32>(0, 0)?.iter_mut().for_each(|element| *element *= factor);
            Ok(())
        })
        .unwrap();

    let b = Builder::new("options");
    let flatten = Call::new("flatten")
        .with_api_version(ApiVersion::StatusReturningUnified)
        .with_opaque(*b"abc\0def")
        .with_literal(HostArray::vector(&[5u8, 6]))
        .with_layouts(&[&[0, 1]], &[&[0]]);
    let by_columns =
        b.custom_call(&flatten, b.parameter(Shape::new(I32, [2, 2])), Shape::new(I32, [4]));
    let scale = Call::new("scale")
        .with_attribute("factor", 2)
        .with_attribute("name", "twice")
        .with_alias(&[], 0, &[]);
    let module =
        b.build([by_columns, b.custom_call(&scale, by_columns, Shape::new(I32, [4]))]).unwrap();

    let results = client
        .compile(&module)
        .unwrap()
        .run(&[HostArray::new([2, 2], &[1, 2, 3, 4]).unwrap()])
        .unwrap();
    assert_eq!(results, [HostArray::vector(&[1, 3, 2, 4]), HostArray::vector(&[2, 6, 4, 8])]);
}

#[test]
fn hints_and_side_effects_decide_when_calls_run() {
    let (client, order) = (Client::cpu().unwrap(), Arc::new(Mutex::new(Vec::new())));
    let log = Arc::clone(&order);
    client
        .register_custom_call("log", Platform::Cpu, move |call| {
            log.lock().unwrap().push(String::from_utf8_lossy(call.opaque()).into_owned());
            Ok(())
        })
        .unwrap();

    let b = Builder::new("order");
    let log = |name: &str| Call::new("log").with_opaque(name);
    let call = |call: Call| b.custom_call(&call, [], Shape::scalar(F32));
    let last = call(log("last").with_schedule(Schedule::Latest));
    call(log("unused"));
    call(log("effect").with_side_effect());
    let first = call(log("first").with_schedule(Schedule::Earliest));
    client.compile(&b.build([last, first]).unwrap()).unwrap().run(&[]).unwrap();
    assert_eq!(*order.lock().unwrap(), ["first", "effect", "last"]);
}

#[test]
fn arrays_travel_to_and_from_the_host() {
    let (b, shapes) = (Builder::new("transfers"), [Shape::scalar(I32)]);
    let (fed, token) = b.infeed(&shapes, b.token());
    let (answer, token) =
        b.recv(&Link::host(2), &shapes, b.send(&Link::host(1), fed[0] + 1, token));
    b.outfeed(answer, token);
    let executable = Client::cpu().unwrap().compile(&b.build([]).unwrap()).unwrap();

    let double = HostCallback::new([(1, shapes[0].clone())], [(2, shapes[0].clone())], |sent| {
        Ok(vec![HostArray::scalar(sent[0].as_slice::<i32>()?[0] * 2)])
    });
    let (infeed, outfeed) = (HostQueue::default(), HostQueue::default());
    infeed.push(HostArray::scalar(20)).unwrap();
    let hooks = HostHooks::default()
        .callback(0, &double)
        .receive_from(0, Channel::Infeed, &infeed)
        .send_to(0, Channel::Outfeed, &outfeed);
    executable.execute_with([], &ExecuteOptions::default().hooks(hooks)).unwrap();
    assert_eq!(outfeed.try_pop(), Some(HostArray::scalar(42)));
}
