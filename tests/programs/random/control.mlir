// The branch gets its own copy of the iota, and then the op that needed it folds away.
func.func @spread_copied_into_branch() {
  %index = stablehlo.constant dense<0> : tensor<i32>
  %x = stablehlo.constant dense<[5, 6]> : tensor<2xi32>
  %iota = stablehlo.iota dim = 0 : tensor<2xi32>
  %y = "stablehlo.case"(%index) ({
    %same = stablehlo.broadcast_in_dim %iota, dims = [0] : (tensor<2xi32>) -> tensor<2xi32>
    %sum = stablehlo.add %same, %x : tensor<2xi32>
    stablehlo.return %sum : tensor<2xi32>
  }, {
    stablehlo.return %x : tensor<2xi32>
  }) : (tensor<i32>) -> tensor<2xi32>
  check.expect_eq_const %y, dense<[5, 7]> : tensor<2xi32>
  return
}
