// RUN: ascend-opt --verify-sync %s 2>&1 >/dev/null | filecheck %s --check-prefix=ON
// RUN: %exits 1 ascend-opt --cce-auto-sync=off --verify-sync %s 2>%t.off
// RUN: filecheck %s --check-prefix=OFF <%t.off
// RUN: ascend-opt --cce-auto-sync=off --auto-sync --verify-sync %s -o %t.mlir
// RUN: filecheck %s --check-prefix=SYNC <%t.mlir

// z = coeff[0] * x + y
//
// Two dependences are left to the compiler. The scalar read needs MTE2_S, because DeQue on a vecin
// queue holds back only the vector pipe. The add needs a vector barrier after the multiply.

// ON: remark: @axpy_queues is synchronized {{.*}} [proved]
// ON-NEXT: note: BiSheng's auto-sync is on: the vendor's default
// ON-NEXT: note: dependences that rest on BiSheng's auto-sync being on: 2
module {
  func.func @axpy_queues(%coeff: memref<?xf32, 22>, %x: memref<?xf32, 22>, %y: memref<?xf32, 22>, %z: memref<?xf32, 22>, %tiles: i32) attributes {ascendc.aicore, ascendc.global} {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c2 = arith.constant 2 : i32
    %coeff_len = arith.constant 8 : i32
    %coeff_bytes = arith.constant 32 : i32
    %tile_len = arith.constant 256 : i32
    %tile_bytes = arith.constant 1024 : i32

    %coeff_gm = ascendc.global_tensor : !ascendc.global_tensor<*xf32>
    %x_gm = ascendc.global_tensor : !ascendc.global_tensor<*xf32>
    %y_gm = ascendc.global_tensor : !ascendc.global_tensor<*xf32>
    %z_gm = ascendc.global_tensor : !ascendc.global_tensor<*xf32>
    ascendc.global_tensor.set_global_buffer %coeff_gm, %coeff, %coeff_len : !ascendc.global_tensor<*xf32>, memref<?xf32, 22>, i32
    ascendc.global_tensor.set_global_buffer %x_gm, %x : !ascendc.global_tensor<*xf32>, memref<?xf32, 22>
    ascendc.global_tensor.set_global_buffer %y_gm, %y : !ascendc.global_tensor<*xf32>, memref<?xf32, 22>
    ascendc.global_tensor.set_global_buffer %z_gm, %z : !ascendc.global_tensor<*xf32>, memref<?xf32, 22>

    %pipe = ascendc.pipe
    %coeff_q = ascendc.queue : <vecin, 1>
    %x_q = ascendc.queue : <vecin, 2>
    %y_q = ascendc.queue : <vecin, 2>
    %z_q = ascendc.queue : <vecout, 2>
    ascendc.pipe.init_queue %pipe, %coeff_q, %c1, %coeff_bytes : !ascendc.queue<vecin, 1>, i32, i32
    ascendc.pipe.init_queue %pipe, %x_q, %c2, %tile_bytes : !ascendc.queue<vecin, 2>, i32, i32
    ascendc.pipe.init_queue %pipe, %y_q, %c2, %tile_bytes : !ascendc.queue<vecin, 2>, i32, i32
    ascendc.pipe.init_queue %pipe, %z_q, %c2, %tile_bytes : !ascendc.queue<vecout, 2>, i32, i32

    %coeff_new = ascendc.que_bind.alloc_tensor %coeff_q : !ascendc.queue<vecin, 1>, !ascendc.local_tensor<*xf32>
    ascendc.data_copy_l2 %coeff_new, %coeff_gm, %coeff_len : !ascendc.local_tensor<*xf32>, !ascendc.global_tensor<*xf32>, i32
    ascendc.que_bind.enque_tensor %coeff_q, %coeff_new : !ascendc.queue<vecin, 1>, !ascendc.local_tensor<*xf32>
    %coeff_ub = ascendc.que_bind.deque_tensor %coeff_q : !ascendc.queue<vecin, 1>, !ascendc.local_tensor<*xf32>
    // OFF: :[[# @LINE + 4]]:{{[0-9]+}}: error: GetValue on S reads {{.*}} on MTE2 {{.*}} [race]
    // SYNC: ascendc.set_flag mte2_s
    // SYNC: ascendc.wait_flag mte2_s
    // SYNC-NEXT: ascendc.local_tensor.get_value
    %alpha = ascendc.local_tensor.get_value %coeff_ub, %c0 : !ascendc.local_tensor<*xf32>, i32, f32
    ascendc.que_bind.free_tensor %coeff_q, %coeff_ub : !ascendc.queue<vecin, 1>, !ascendc.local_tensor<*xf32>

    %block = ascendc.get_block_idx : i32
    %first_tile = arith.muli %block, %tiles : i32
    scf.for %i = %c0 to %tiles step %c1 : i32 {
      %tile = arith.addi %first_tile, %i : i32
      %offset = arith.muli %tile, %tile_len : i32
      %x_src = ascendc.global_tensor.subindex %x_gm[%offset] : !ascendc.global_tensor<*xf32>, i32, !ascendc.global_tensor<*xf32>
      %y_src = ascendc.global_tensor.subindex %y_gm[%offset] : !ascendc.global_tensor<*xf32>, i32, !ascendc.global_tensor<*xf32>
      %z_dst = ascendc.global_tensor.subindex %z_gm[%offset] : !ascendc.global_tensor<*xf32>, i32, !ascendc.global_tensor<*xf32>

      %x_new = ascendc.que_bind.alloc_tensor %x_q : !ascendc.queue<vecin, 2>, !ascendc.local_tensor<*xf32>
      %y_new = ascendc.que_bind.alloc_tensor %y_q : !ascendc.queue<vecin, 2>, !ascendc.local_tensor<*xf32>
      ascendc.data_copy_l2 %x_new, %x_src, %tile_len : !ascendc.local_tensor<*xf32>, !ascendc.global_tensor<*xf32>, i32
      ascendc.data_copy_l2 %y_new, %y_src, %tile_len : !ascendc.local_tensor<*xf32>, !ascendc.global_tensor<*xf32>, i32
      ascendc.que_bind.enque_tensor %x_q, %x_new : !ascendc.queue<vecin, 2>, !ascendc.local_tensor<*xf32>
      ascendc.que_bind.enque_tensor %y_q, %y_new : !ascendc.queue<vecin, 2>, !ascendc.local_tensor<*xf32>

      %x_ub = ascendc.que_bind.deque_tensor %x_q : !ascendc.queue<vecin, 2>, !ascendc.local_tensor<*xf32>
      %y_ub = ascendc.que_bind.deque_tensor %y_q : !ascendc.queue<vecin, 2>, !ascendc.local_tensor<*xf32>
      %z_new = ascendc.que_bind.alloc_tensor %z_q : !ascendc.queue<vecout, 2>, !ascendc.local_tensor<*xf32>
      ascendc.muls_l2 %z_new, %x_ub, %alpha, %tile_len {isSetMask} : !ascendc.local_tensor<*xf32>, !ascendc.local_tensor<*xf32>, f32, i32
      // OFF: :[[# @LINE + 3]]:{{[0-9]+}}: error: Add on V reads {{.*}} that Muls on V {{.*}} [race]
      // SYNC: ascendc.pipe_barrier pipe_v
      // SYNC-NEXT: ascendc.add_l2
      ascendc.add_l2 %z_new, %z_new, %y_ub, %tile_len : !ascendc.local_tensor<*xf32>, !ascendc.local_tensor<*xf32>, !ascendc.local_tensor<*xf32>, i32
      ascendc.que_bind.enque_tensor %z_q, %z_new : !ascendc.queue<vecout, 2>, !ascendc.local_tensor<*xf32>
      ascendc.que_bind.free_tensor %x_q, %x_ub : !ascendc.queue<vecin, 2>, !ascendc.local_tensor<*xf32>
      ascendc.que_bind.free_tensor %y_q, %y_ub : !ascendc.queue<vecin, 2>, !ascendc.local_tensor<*xf32>

      %z_ub = ascendc.que_bind.deque_tensor %z_q : !ascendc.queue<vecout, 2>, !ascendc.local_tensor<*xf32>
      ascendc.data_copy_l2 %z_dst, %z_ub, %tile_len : !ascendc.global_tensor<*xf32>, !ascendc.local_tensor<*xf32>, i32
      ascendc.que_bind.free_tensor %z_q, %z_ub : !ascendc.queue<vecout, 2>, !ascendc.local_tensor<*xf32>
    }
    // OFF-NOT: error:
    return
  }
}
