//! Each op is compiled once for each signature.

use hloom::builder::Value;

use super::*;

on_each_platform!(an_op_is_compiled_once_for_each_signature);

fn an_op_is_compiled_once_for_each_signature(rig: &Rig) {
    let compiled = || rig.context.cache().misses;
    let (x, elsewhere) = (rig.floats(&[1.0, 2.0]), floats_on(&rig.second, &[3.0, 4.0]));
    for factor in 1..4 {
        assert_eq!(floats(&(&x * factor).sum([0])), [3.0 * factor as f32]);
    }
    assert_eq!(floats(&(&elsewhere * 2)), [6.0, 8.0]);
    assert_eq!(compiled(), 2);

    assert_eq!(floats(&(rig.floats(&[1.0]) * 2)), [2.0]);
    assert_eq!((rig.array([2], &[1i32, 2]) * 2).to_vec::<i32>().unwrap(), [2, 4]);
    assert_eq!(floats(&x.slice(Some(0..1))), [1.0]);
    assert_eq!(floats(&x.slice(Some(1..2))), [2.0]);
    assert_eq!(compiled(), 6);
}

#[test]
fn closures_are_told_apart_by_their_code_and_by_what_they_capture() {
    fn least<'r>(a: Value<'r>, b: Value<'r>) -> Value<'r> {
        a.minimum(b)
    }
    let rig = Rig::new(Platform::Cpu, ContextOptions::default());
    let x = rig.floats(&[2.0, 3.0]);
    assert_eq!(floats(&x.reduce(1, [0], |a, b| a * b)), [6.0]);
    assert_eq!(floats(&x.reduce(1, [0], |a, b| a.maximum(b))), [3.0]);
    let pointer: for<'r> fn(Value<'r>, Value<'r>) -> Value<'r> = least;
    assert_eq!(floats(&x.reduce(1, [0], pointer)), [1.0]);

    // More often than one context of the builder is used.
    for factor in [2f32, 5.0].into_iter().cycle().take(300) {
        let scaled = Tensor::map([x.clone()], |[element]| element * factor);
        assert_eq!(floats(&scaled), [2.0 * factor, 3.0 * factor]);
    }
    assert_eq!(rig.context.cache().misses, 5);
}

#[test]
fn threads_share_the_cache_and_it_stays_within_its_capacity() {
    let rig = Rig::new(Platform::Cpu, ContextOptions::default().cache_capacity(2));
    let negate = |size| assert_eq!(floats(&-rig.floats(&vec![1.0; size])), vec![-1.0; size]);
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| negate(1))));
    assert_eq!(rig.context.cache().misses, 1);

    [2, 1, 3, 1, 2].into_iter().for_each(negate);
    let counters = rig.context.cache();
    assert_eq!((counters.misses, counters.evictions, counters.entries), (4, 2, 2));
}
