// RUN: %exits 1 ascend-opt --verify-sync %s 2>%t.err
// RUN: filecheck %s <%t.err
// Every command that counts on BiSheng's sync refuses the kernel.
// RUN: %exits 1 ascend-opt --cce-auto-sync %s 2>%t.err
// RUN: filecheck %s <%t.err
// RUN: %exits 1 ascend-opt --auto-sync %s 2>%t.err
// RUN: filecheck %s <%t.err
// One repair makes the four functions inline.
// RUN: sed '/@unused/!s/ attributes {no_inline}//' %s >%t.inline.mlir
// RUN: ascend-opt --verify-sync %t.inline.mlir 2>&1 | filecheck %s --check-prefix=REPAIRED
// The other does without the share.
// RUN: ascend-opt --cce-auto-sync=off --auto-sync --verify-sync %s 2>&1 | filecheck %s --check-prefix=REPAIRED

// REPAIRED-NOT: error
// REPAIRED: remark: @kernel is synchronized {{.*}} [proved]

!gm = !ascendc.global_tensor<*xf32>
!ub = !ascendc.local_tensor<*xf32>
!in = !ascendc.queue<vecin, 1>
!out = !ascendc.queue<vecout, 1>

func.func @kernel(%x: memref<?xf32, 22>) attributes {ascendc.global} {
  %c1 = arith.constant 1 : i32
  %c256 = arith.constant 256 : i32
  %gm = ascendc.global_tensor : !gm
  ascendc.global_tensor.set_global_buffer %gm, %x : !gm, memref<?xf32, 22>
  %pipe = ascendc.pipe
  %in = ascendc.queue : <vecin, 1>
  %out = ascendc.queue : <vecout, 1>
  ascendc.pipe.init_queue %pipe, %in, %c1, %c256 : !in, i32, i32
  ascendc.pipe.init_queue %pipe, %out, %c1, %c256 : !out, i32, i32
  // CHECK: :[[# @LINE + 7]]:{{[0-9]+}}: error: Process is not inline{{.*}} [non-inline]
  // CHECK: :[[# @LINE + 2]]:{{[0-9]+}}: note: called from kernel here
  // CHECK: note: to fix it, declare the function inline
  func.call @Process(%gm, %in, %out) : (!gm, !in, !out) -> ()
  return
}

func.func private @Process(%gm: !gm, %in: !in, %out: !out) attributes {no_inline} {
  %count = arith.constant 64 : i32
  func.call @CopyIn(%gm, %in, %count) : (!gm, !in, i32) -> ()
  func.call @Compute(%in, %out, %count) : (!in, !out, i32) -> ()
  func.call @CopyOut(%gm, %out, %count) : (!gm, !out, i32) -> ()
  return
}

// CHECK: :[[# @LINE + 3]]:{{[0-9]+}}: error: CopyIn is not inline{{.*}} [non-inline]
// CHECK: :[[# @LINE - 7]]:{{[0-9]+}}: note: called from Process here
// CHECK: note: called from kernel here
func.func private @CopyIn(%gm: !gm, %in: !in, %count: i32) attributes {no_inline} {
  %source = ascendc.que_bind.alloc_tensor %in : !in, !ub
  ascendc.data_copy_l2 %source, %gm, %count : !ub, !gm, i32
  ascendc.que_bind.enque_tensor %in, %source : !in, !ub
  return
}

// CHECK: :[[# @LINE + 3]]:{{[0-9]+}}: error: Compute is not inline{{.*}} [non-inline]
// CHECK: note: called from Process here
// CHECK: note: called from kernel here
func.func private @Compute(%in: !in, %out: !out, %count: i32) attributes {no_inline} {
  %source = ascendc.que_bind.deque_tensor %in : !in, !ub
  %result = ascendc.que_bind.alloc_tensor %out : !out, !ub
  ascendc.abs_l2 %result, %source, %count : !ub, !ub, i32
  ascendc.sqrt_l2 %result, %result, %count : !ub, !ub, i32
  ascendc.que_bind.enque_tensor %out, %result : !out, !ub
  ascendc.que_bind.free_tensor %in, %source : !in, !ub
  return
}

// CHECK: :[[# @LINE + 3]]:{{[0-9]+}}: error: CopyOut is not inline{{.*}} [non-inline]
// CHECK: note: called from Process here
// CHECK: note: called from kernel here
func.func private @CopyOut(%gm: !gm, %out: !out, %count: i32) attributes {no_inline} {
  %result = ascendc.que_bind.deque_tensor %out : !out, !ub
  ascendc.data_copy_l2 %gm, %result, %count : !gm, !ub, i32
  ascendc.que_bind.free_tensor %out, %result : !out, !ub
  return
}

// The kernel does not reach this one.
// CHECK-NOT: error:
func.func private @unused() attributes {no_inline} {
  return
}
