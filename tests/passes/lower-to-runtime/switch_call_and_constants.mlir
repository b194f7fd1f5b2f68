// A tiny constant is part of the code; a token is a null pointer.
func.func @main(%index: memref<i32>, %result: memref<2xi8>, %arena: memref<0xi8>) {
  loom.switch %index : memref<i32> {
    %data = loom.data {value = dense<[1, 2]> : tensor<2xi8>} : memref<2xi8>
    loom.copy %data to %result : memref<2xi8>, memref<2xi8>
    loom.yield
  }, {
    %token = stablehlo.create_token : !stablehlo.token
    loom.call "handler" ins(%token : !stablehlo.token) outs(%result : memref<2xi8>)
    loom.yield
  }
  return
}
