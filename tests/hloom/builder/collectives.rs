//! Ops that replicas run together.

use hloom::ElementType::*;
use hloom::{ExecuteOptions, Shape};

use super::*;

#[test]
fn two_replicas_exchange_their_arrays() {
    let b = Builder::new("replicas");
    // The first replica holds [1, 2], and the second [11, 12].
    let x = b.iota(Shape::new(I32, [2]), 0) + b.replica_id().convert(I32) * 10 + 1;
    let (both, second) = (Groups::new([[0, 1]]), b.constant(&HostArray::vector(&[1])));
    let link = Link::devices(0, &[[0, 1], [1, 0]]);
    let (received, _) = b.recv(&link, &[x.shape().unwrap()], b.send(&link, x, b.token()));
    let cases: [(Value, [&[i32]; 2]); 11] = [
        (x.all_gather(0, &both), [&[1, 2, 11, 12]; 2]),
        (x.all_reduce(&both, |a, b| a + b), [&[12, 14]; 2]),
        (x.reduce_scatter(0, &both, |a, b| a * b), [&[11], &[24]]),
        (x.all_to_all(0, 0, &both), [&[1, 11], &[2, 12]]),
        (x.collective_broadcast(&both, None), [&[1, 2]; 2]),
        (x.collective_broadcast(&both, Some(second)), [&[11, 12]; 2]),
        (x.collective_reduce(&both, None, |a, b| a + b), [&[12, 14], &[0, 0]]),
        (x.collective_permute(&[[0, 1]], None), [&[0, 0], &[1, 2]]),
        (b.async_done(b.async_start(x, |x| x.all_gather(0, &both))), [&[1, 2, 11, 12]; 2]),
        (received[0], [&[11, 12], &[1, 2]]),
        (b.partition_id().convert(I32), [&[0]; 2]),
    ];
    let module = b.build(cases.map(|(value, _)| value)).unwrap();
    let executable = Client::cpu()
        .unwrap()
        .compile_with(&module, &CompileOptions::default().grid(2, 1))
        .unwrap();
    let outputs = executable.execute_grid([[], []], &ExecuteOptions::default()).unwrap();
    for (position, (_, expected)) in cases.iter().enumerate() {
        let found = [0, 1].map(|replica| outputs[replica][position].to_vec::<i32>().unwrap());
        assert_eq!(found, *expected, "result {position}");
    }
}
