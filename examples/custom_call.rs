//! Plugs a Rust closure into a program as a custom call.

use hloom::{Client, HostArray, Module, Platform};

const PROGRAM: &str = "
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = stablehlo.custom_call @leaky_relu(%x) {api_version = 4 : i32, backend_config = {slope = 0.25 : f32}}
    : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}";

pub fn main() -> hloom::Result<()> {
    let client = Client::cpu()?;
    client.register_custom_call("leaky_relu", Platform::Cpu, |call| {
        let slope: f32 = call.attributes().scalar("slope")?;
        for (y, &x) in call.result::<f32>(0)?.iter_mut().zip(call.operand::<f32>(0)?) {
            *y = if x < 0.0 { slope * x } else { x };
        }
        Ok(())
    })?;

    let executable = client.compile(&Module::new(PROGRAM))?;
    let results = executable.run(&[HostArray::vector(&[-4f32, -1.0, 1.0, 4.0])])?;
    println!("{}", results[0]);
    assert_eq!(results[0].as_slice::<f32>()?, [-1.0, -0.25, 1.0, 4.0]);
    Ok(())
}
