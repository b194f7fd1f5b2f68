// A ring of two, and no large copy in the loop.
func.func @main(%x: tensor<1024xf32>, %n: tensor<i32>) -> (tensor<1024xf32>) {
  %loop:2 = stablehlo.while(%i = %n, %a = %x) : tensor<i32>, tensor<1024xf32>
  cond {
    %go = "loom.fusion"(%i) ({
    ^bb0(%p: tensor<i32>):
      %y = stablehlo.convert %p : (tensor<i32>) -> tensor<i1>
      loom.yield %y : tensor<i1>
    }) : (tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %b = "loom.fusion"(%a) ({
    ^bb0(%p: tensor<1024xf32>):
      %y = stablehlo.reverse %p, dims = [0] : tensor<1024xf32>
      loom.yield %y : tensor<1024xf32>
    }) : (tensor<1024xf32>) -> tensor<1024xf32>
    %j = "loom.fusion"(%i) ({
    ^bb0(%p: tensor<i32>):
      %y = stablehlo.popcnt %p : tensor<i32>
      loom.yield %y : tensor<i32>
    }) {overwrites = array<i64: 0, 0>} : (tensor<i32>) -> tensor<i32>
    stablehlo.return %j, %b : tensor<i32>, tensor<1024xf32>
  }
  return %loop#1 : tensor<1024xf32>
}
