//! Builds a program in Rust, and runs it: the power method for a matrix's largest eigenvalue.

use hloom::builder::*;
use hloom::{Client, ElementType::F32, HostArray, Shape};

fn norm(vector: Value) -> Value {
    vector.square().sum([0]).sqrt()
}

pub fn main() -> hloom::Result<()> {
    let builder = Builder::new("power_method");
    let matrix = builder.parameter(Shape::new(F32, [2, 2]));
    let start = [builder.scalar(0), builder.splat(Shape::new(F32, [2]), 1.0)];
    let [_, vector] = builder.while_loop(
        start,
        |[step, _]| step.lt(30),
        |[step, vector]| {
            let image = matrix.dot(vector);
            [step + 1, image / norm(image)]
        },
    );
    let module = builder.build(norm(matrix.dot(vector)))?;

    let executable = Client::cpu()?.compile(&module)?;
    let results = executable.run(&[HostArray::new([2, 2], &[5f32, 2.0, 2.0, 2.0])?])?;
    println!("the largest eigenvalue is {}", results[0]);
    assert!((results[0].as_slice::<f32>()?[0] - 6.0).abs() < 1e-5);
    Ok(())
}
