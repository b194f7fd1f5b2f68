func.func @main() {
  // error below
  call @main() : () -> ()
  return
}
