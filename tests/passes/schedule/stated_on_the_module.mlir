// passes: --hloom-optimize
module attributes {loom.schedules = ["Loops(order:[(axis:0,lanes:4,task:256)])"]} {
  func.func @main(%x: tensor<1000xf32>) -> tensor<1000xf32> {
    %y = stablehlo.negate %x : tensor<1000xf32>
    return %y : tensor<1000xf32>
  }
}
