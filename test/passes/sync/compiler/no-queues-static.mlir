// RUN: ascend-opt --verify-sync %s 2>&1 >/dev/null | filecheck %s
// The warning's repair leaves nothing to the compiler.
// RUN: ascend-opt --cce-auto-sync %s -o %t.mlir
// RUN: ascend-opt --verify-sync %t.mlir 2>&1 >/dev/null | filecheck %s --check-prefix=REPAIRED

// REPAIRED-NOT: warning
// REPAIRED: [proved]
// REPAIRED: note: dependences that rest on BiSheng's auto-sync being on: 0

// no-queues.mlir, with tensors at fixed addresses.
// CHECK: warning: @static_tensors uses no queue, yet leaves 2 of its dependences to BiSheng's auto-sync{{.*}} [programming-model]
// CHECK: note: to be safe, write that sync out: --cce-auto-sync prints it
// CHECK: [proved]
!gm = !ascendc.global_tensor<*xi32>
!ub = !ascendc.local_tensor<*xi32>
func.func @static_tensors(%x: memref<?xi32, 22>, %y: memref<?xi32, 22>) attributes {ascendc.global} {
  ascendc.init_soc_state
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %count = arith.constant 512 : i32
  %x_gm = ascendc.global_tensor : !gm
  ascendc.global_tensor.set_global_buffer %x_gm, %x : !gm, memref<?xi32, 22>
  %y_gm = ascendc.global_tensor : !gm
  ascendc.global_tensor.set_global_buffer %y_gm, %y : !gm, memref<?xi32, 22>
  %c2048 = arith.constant 2048 : i32
  %source = ascendc.local_tensor_v2 vecin, %c0, %count : !ub
  %result = ascendc.local_tensor_v2 vecout, %c2048, %count : !ub
  ascendc.data_copy_l2 %source, %x_gm, %count : !ub, !gm, i32
  scf.for %i = %c0 to %count step %c1 : i32 {
    %value = ascendc.local_tensor.get_value %source, %i : !ub, i32, i32
    ascendc.local_tensor.set_value %result, %i, %value : !ub, i32, i32
  }
  ascendc.data_copy_l2 %y_gm, %result, %count : !gm, !ub, i32
  return
}
