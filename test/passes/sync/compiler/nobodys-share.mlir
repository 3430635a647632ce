// RUN: ascend-opt --cce-auto-sync %s | filecheck %s --check-prefix=SHARE
// RUN: %exits 1 ascend-opt --verify-sync %s 2>%t.err
// RUN: filecheck %s <%t.err
// RUN: ascend-opt --auto-sync --verify-sync %s | filecheck %s --check-prefix=REST

// Neither a queue nor BiSheng orders two transfers on one pipe.
// SHARE: func.func @overlapping_transfers
// SHARE-NOT: {{barrier|_flag}}

!gm = !ascendc.global_tensor<*xf32>
!ub = !ascendc.local_tensor<*xf32>
!queue = !ascendc.que_bind<vecin, vecout, 1>

func.func @overlapping_transfers(%x: memref<?xf32, 22>) attributes {ascendc.global} {
  %c1 = arith.constant 1 : i32
  %c64 = arith.constant 64 : i32
  %c256 = arith.constant 256 : i32
  %gm = ascendc.global_tensor : !gm
  ascendc.global_tensor.set_global_buffer %gm, %x : !gm, memref<?xf32, 22>
  %pipe = ascendc.pipe
  %queue = ascendc.que_bind : <vecin, vecout, 1>
  ascendc.pipe.init_queue %pipe, %queue, %c1, %c256 : !queue, i32, i32
  %loaded = ascendc.que_bind.alloc_tensor %queue : !queue, !ub
  ascendc.data_copy_l2 %loaded, %gm, %c64 : !ub, !gm, i32
  // REST: ascendc.data_copy_l2
  // REST-NEXT: ascendc.pipe_barrier pipe_mte2
  // CHECK: :[[# @LINE + 1]]:{{[0-9]+}}: error: DataCopy on MTE2 writes {{.*}} on MTE2 {{.*}} [race]
  ascendc.data_copy_l2 %loaded, %gm, %c64 : !ub, !gm, i32
  ascendc.que_bind.enque_tensor %queue, %loaded : !queue, !ub
  %stored = ascendc.que_bind.deque_tensor %queue : !queue, !ub
  ascendc.data_copy_l2 %gm, %stored, %c64 : !gm, !ub, i32
  // REST: ascendc.pipe_barrier pipe_mte3
  // REST-NEXT: ascendc.data_copy_l2
  // CHECK: :[[# @LINE + 1]]:{{[0-9]+}}: error: DataCopy on MTE3 writes {{.*}} on MTE3 {{.*}} [race]
  ascendc.data_copy_l2 %gm, %stored, %c64 : !gm, !ub, i32
  ascendc.que_bind.free_tensor %queue, %stored : !queue, !ub
  return
}
