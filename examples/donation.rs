//! Takes steps of gradient descent that overwrite the weights, so that no step allocates or copies.

use hloom::{Client, Module};

const STEP: &str = "
func.func @main(%weights: tensor<3xf32> {tf.aliasing_output = 0 : i32}, %gradient: tensor<3xf32>) -> tensor<3xf32> {
  %updated = stablehlo.subtract %weights, %gradient : tensor<3xf32>
  return %updated : tensor<3xf32>
}";

pub fn main() -> hloom::Result<()> {
    let client = Client::cpu()?;
    let step = client.compile(&Module::new(STEP))?;
    let gradient = client.device().upload_slice([3], &[0.5f32, 1.0, 2.0])?;
    let mut weights = client.device().upload_slice([3], &[10f32; 3])?;
    let address = weights.address()?;

    for _ in 0..4 {
        let outputs = step.execute([weights.donate(), gradient.lend()])?;
        println!("{}", outputs.donations()[0]);
        weights = outputs[0].clone();
    }
    assert_eq!(weights.to_vec::<f32>()?, [8.0, 6.0, 2.0]);
    assert_eq!(weights.address()?, address);
    Ok(())
}
