// RUN: ascend-opt %s -p canonicalize,cse,dce | ascend-opt | filecheck %s
// RUN: xdsl-opt -p canonicalize,cse,dce < %s | filecheck %s

!ub = !aicore.view<ub, f32>

// CHECK-LABEL: @constants_become_literals_and_views_merge
// CHECK-NEXT: %a = aicore.view 64 shape [64] strides [1]
// CHECK-NEXT: aicore.vector V exp ins(%a) outs(%a)
// CHECK-NEXT: aicore.vector V exp ins(%a) outs(%a)
// CHECK-NEXT: aicore.set_flag V -> MTE3, 1
func.func @constants_become_literals_and_views_merge() {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %a = aicore.view %c64 shape [%c64] strides [1] : !ub
  %b = aicore.view 64 shape [64] strides [%c1] : !ub
  aicore.vector V exp ins(%a) outs(%b)
  aicore.vector V exp ins(%a) outs(%b)
  aicore.set_flag V -> MTE3, %c1
  return
}

// CHECK-LABEL: @equal_allocations_stay_apart
// CHECK: return %a, %b
func.func @equal_allocations_stay_apart(%address: i64) -> (i64, i64) {
  %a = aicore.allocate %address {generation = 0 : i64}
  %b = aicore.allocate %address {generation = 0 : i64}
  return %a, %b : i64, i64
}

// CHECK-LABEL: @checks_stay_even_if_unused
// CHECK-NEXT: aicore.queue
// CHECK-NEXT: aicore.require
func.func @checks_stay_even_if_unused(%state: i64, %i: index) {
  %next, %slot, %answer = aicore.queue "use" %state, %i {queue = "q", depth = 1 : i64}
  aicore.require %i, %i {code = "bad-operand", problem = "p", way_out = "w"}
  return
}
