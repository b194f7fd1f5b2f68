// One step of gradient descent for deploy.rs. The gradient is a custom call, the host chooses the
// rate from the loss, and the new weights take the place of the old.
!weights = tensor<4xf32>
func.func @main(%w: !weights {tf.aliasing_output = 0 : i32}) -> !weights {
  %gradient = stablehlo.custom_call @gradient(%w) : (!weights) -> !weights
  %loss = stablehlo.dot_general %w, %w, contracting_dims = [0] x [0] : (!weights, !weights) -> tensor<f32>
  %start = stablehlo.after_all : !stablehlo.token
  %sent = "stablehlo.send"(%loss, %start) {
    channel_handle = #stablehlo.channel_handle<handle = 1, type = 2>, is_host_transfer = true
  } : (tensor<f32>, !stablehlo.token) -> !stablehlo.token
  %rate, %end = "stablehlo.recv"(%sent) {
    channel_handle = #stablehlo.channel_handle<handle = 2, type = 3>, is_host_transfer = true
  } : (!stablehlo.token) -> (tensor<f32>, !stablehlo.token)
  %rates = stablehlo.broadcast_in_dim %rate, dims = [] : (tensor<f32>) -> !weights
  %step = stablehlo.multiply %rates, %gradient : !weights
  %next = stablehlo.subtract %w, %step : !weights
  return %next : !weights
}
