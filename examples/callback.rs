//! Calls a function of the host from the middle of a program.

use hloom::{
    Client, ElementType, ExecuteOptions, HostArray, HostCallback, HostHooks, Module, Shape,
};

const PROGRAM: &str = r#"
func.func @main(%x: tensor<3xf32>) -> tensor<f32> {
  %squares = stablehlo.multiply %x, %x : tensor<3xf32>
  %start = stablehlo.after_all : !stablehlo.token
  %sent = "stablehlo.send"(%squares, %start) {
    channel_handle = #stablehlo.channel_handle<handle = 1, type = 2>, is_host_transfer = true
  } : (tensor<3xf32>, !stablehlo.token) -> !stablehlo.token
  %sum, %end = "stablehlo.recv"(%sent) {
    channel_handle = #stablehlo.channel_handle<handle = 2, type = 3>, is_host_transfer = true
  } : (!stablehlo.token) -> (tensor<f32>, !stablehlo.token)
  %length = stablehlo.sqrt %sum : tensor<f32>
  return %length : tensor<f32>
}"#;

pub fn main() -> hloom::Result<()> {
    let (vector, scalar) = (Shape::new(ElementType::F32, [3]), Shape::scalar(ElementType::F32));
    let sum = HostCallback::new([(1, vector)], [(2, scalar)], |operands| {
        println!("the host was sent {}", operands[0]);
        Ok(vec![HostArray::scalar(operands[0].as_slice::<f32>()?.iter().sum::<f32>())])
    });
    let options = ExecuteOptions::default().hooks(HostHooks::default().callback(0, &sum));

    let client = Client::cpu()?;
    let x = client.device().upload_slice([3], &[2f32, 3.0, 6.0])?;
    let results = client.compile(&Module::new(PROGRAM))?.execute_with([x.lend()], &options)?;
    assert_eq!(results[0].to_vec::<f32>()?, [7.0]);
    Ok(())
}
