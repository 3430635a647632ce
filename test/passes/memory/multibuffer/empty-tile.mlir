// A tile of no bytes occupies no cell of the estimate.
// RUN: ascend-opt --auto-buffer %s | filecheck %s
// CHECK: aicore.load
builtin.module attributes {aicore.target = "a3"} {
  func.func @k(%i: index {aicore.name = "i"}) attributes {aicore.core = "vector"} {
    %t = aicore.view 0 shape [0] strides [1] offsets [%i] sizes [1] : !aicore.view<ub, f32>
    %value = aicore.load %t : !aicore.view<ub, f32> -> f32
    func.return
  }
}
