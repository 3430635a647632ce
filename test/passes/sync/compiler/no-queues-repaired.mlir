// RUN: ascend-opt --verify-sync %s 2>&1 >/dev/null | filecheck %s

// no-queues.mlir, with its three stages joined by queues.
// CHECK-NOT: programming-model
// CHECK: remark: @queued_tensors is synchronized {{.*}} [proved]
// CHECK-NEXT: note: BiSheng's auto-sync is on: the vendor's default
// CHECK-NEXT: note: dependences that rest on BiSheng's auto-sync being on: 2
!in = !ascendc.queue<vecin, 1>
!out = !ascendc.queue<vecout, 1>
!gm = !ascendc.global_tensor<*xi32>
!ub = !ascendc.local_tensor<*xi32>
func.func @queued_tensors(%x: memref<?xi32, 22>, %y: memref<?xi32, 22>) attributes {ascendc.global} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %count = arith.constant 512 : i32
  %x_gm = ascendc.global_tensor : !gm
  ascendc.global_tensor.set_global_buffer %x_gm, %x : !gm, memref<?xi32, 22>
  %y_gm = ascendc.global_tensor : !gm
  ascendc.global_tensor.set_global_buffer %y_gm, %y : !gm, memref<?xi32, 22>
  %bytes = arith.constant 2048 : i32
  %pipe = ascendc.pipe
  %in = ascendc.queue : <vecin, 1>
  %out = ascendc.queue : <vecout, 1>
  ascendc.pipe.init_queue %pipe, %in, %c1, %bytes : !in, i32, i32
  ascendc.pipe.init_queue %pipe, %out, %c1, %bytes : !out, i32, i32
  %loaded = ascendc.que_bind.alloc_tensor %in : !in, !ub
  ascendc.data_copy_l2 %loaded, %x_gm, %count : !ub, !gm, i32
  ascendc.que_bind.enque_tensor %in, %loaded : !in, !ub
  %source = ascendc.que_bind.deque_tensor %in : !in, !ub
  %result = ascendc.que_bind.alloc_tensor %out : !out, !ub
  scf.for %i = %c0 to %count step %c1 : i32 {
    %value = ascendc.local_tensor.get_value %source, %i : !ub, i32, i32
    ascendc.local_tensor.set_value %result, %i, %value : !ub, i32, i32
  }
  ascendc.que_bind.enque_tensor %out, %result : !out, !ub
  ascendc.que_bind.free_tensor %in, %source : !in, !ub
  %stored = ascendc.que_bind.deque_tensor %out : !out, !ub
  ascendc.data_copy_l2 %y_gm, %stored, %count : !gm, !ub, i32
  ascendc.que_bind.free_tensor %out, %stored : !out, !ub
  return
}
