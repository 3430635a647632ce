// c = a @ b, with a [64 * blocks, k] and b [k, 128] in f16, c in f32, and k a multiple of 64.
// A block computes 64 rows of c as two tiles of 64 by 64. For each it walks along k, and passes a
// tile of a and one of b from GM through L1 into L0, with two buffers at every stage.
!gm = !ascendc.global_tensor<*xf16>
!gm_result = !ascendc.global_tensor<*xf32>
!tile = !ascendc.local_tensor<*xf16>
!sum = !ascendc.local_tensor<*xf32>
!a1 = !ascendc.queue<a1, 1>
!b1 = !ascendc.queue<b1, 1>
!a2 = !ascendc.queue<a2, 1>
!b2 = !ascendc.queue<b2, 1>
!co1 = !ascendc.queue<co1, 1>
!to_fractals = !ascendc.nd2nz_params
!load = !ascendc.load_data_2d_params

func.func @tiled_matmul(%a: memref<?xf16, 22>, %b: memref<?xf16, 22>, %c: memref<?xf32, 22>, %k: i32) attributes {ascendc.global} {
  %false = arith.constant false
  %true = arith.constant true
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %buffers = arith.constant 2 : i32
  %n = arith.constant 128 : i32
  %side = arith.constant 64 : i32
  %fractals = arith.constant 4 : i32
  %fractal_size = arith.constant 256 : i32
  %strip_size = arith.constant 1024 : i32
  %tile_bytes = arith.constant 8192 : i32
  %sum_bytes = arith.constant 16384 : i32

  %a_gm = ascendc.global_tensor : !gm
  ascendc.global_tensor.set_global_buffer %a_gm, %a : !gm, memref<?xf16, 22>
  %b_gm = ascendc.global_tensor : !gm
  ascendc.global_tensor.set_global_buffer %b_gm, %b : !gm, memref<?xf16, 22>
  %c_gm = ascendc.global_tensor : !gm_result
  ascendc.global_tensor.set_global_buffer %c_gm, %c : !gm_result, memref<?xf32, 22>

  %pipe = ascendc.pipe
  %a1 = ascendc.queue : <a1, 1>
  %b1 = ascendc.queue : <b1, 1>
  %a2 = ascendc.queue : <a2, 1>
  %b2 = ascendc.queue : <b2, 1>
  %co1 = ascendc.queue : <co1, 1>
  ascendc.pipe.init_queue %pipe, %a1, %buffers, %tile_bytes : !a1, i32, i32
  ascendc.pipe.init_queue %pipe, %b1, %buffers, %tile_bytes : !b1, i32, i32
  ascendc.pipe.init_queue %pipe, %a2, %buffers, %tile_bytes : !a2, i32, i32
  ascendc.pipe.init_queue %pipe, %b2, %buffers, %tile_bytes : !b2, i32, i32
  ascendc.pipe.init_queue %pipe, %co1, %buffers, %sum_bytes : !co1, i32, i32

  %a_layout = ascendc.construct !to_fractals(%c1, %side, %side, %c0, %k, %side, %c1, %c0) : i32, i32, i32, i32, i32, i32, i32, i32
  %b_layout = ascendc.construct !to_fractals(%c1, %side, %side, %c0, %n, %side, %c1, %c0) : i32, i32, i32, i32, i32, i32, i32, i32
  // L1 holds fractals by columns and L0 by rows, so a load gathers one row of them.
  %a_strip = ascendc.construct !load(%c0, %fractals, %fractals, %c0, %c0, %false) : i32, i32, i32, i32, i32, i1
  %b_strip = ascendc.construct !load(%c0, %fractals, %fractals, %c0, %c0, %true) : i32, i32, i32, i32, i32, i1
  %drain = ascendc.construct !ascendc.fixpipe_params_v220(%side, %side, %side, %n) : i32, i32, i32, i32

  %block = ascendc.get_block_idx : i32
  %row = arith.muli %block, %side : i32
  %a_row = arith.muli %row, %k : i32
  %c_row = arith.muli %row, %n : i32
  scf.for %column = %c0 to %n step %side : i32 {
    %sum = ascendc.que_bind.alloc_tensor %co1 : !co1, !sum
    scf.for %depth = %c0 to %k step %side : i32 {
      %a_start = arith.addi %a_row, %depth : i32
      %b_row = arith.muli %depth, %n : i32
      %b_start = arith.addi %b_row, %column : i32
      %a_tile = ascendc.global_tensor.subindex %a_gm[%a_start] : !gm, i32, !gm
      %a1_new = ascendc.que_bind.alloc_tensor %a1 : !a1, !tile
      ascendc.data_copy_nd2nz %a1_new, %a_tile, %a_layout : !tile, !gm, !to_fractals
      ascendc.que_bind.enque_tensor %a1, %a1_new : !a1, !tile
      %b_tile = ascendc.global_tensor.subindex %b_gm[%b_start] : !gm, i32, !gm
      %b1_new = ascendc.que_bind.alloc_tensor %b1 : !b1, !tile
      ascendc.data_copy_nd2nz %b1_new, %b_tile, %b_layout : !tile, !gm, !to_fractals
      ascendc.que_bind.enque_tensor %b1, %b1_new : !b1, !tile

      %a_l1 = ascendc.que_bind.deque_tensor %a1 : !a1, !tile
      %a2_new = ascendc.que_bind.alloc_tensor %a2 : !a2, !tile
      %b_l1 = ascendc.que_bind.deque_tensor %b1 : !b1, !tile
      %b2_new = ascendc.que_bind.alloc_tensor %b2 : !b2, !tile
      scf.for %strip = %c0 to %fractals step %c1 : i32 {
        %from = arith.muli %strip, %fractal_size : i32
        %to = arith.muli %strip, %strip_size : i32
        %a_from = ascendc.local_tensor.subindex %a_l1[%from] : !tile, i32, !tile
        %a_to = ascendc.local_tensor.subindex %a2_new[%to] : !tile, i32, !tile
        ascendc.load_data_l0 %a_to, %a_from, %a_strip : !tile, !tile, !load
        %b_from = ascendc.local_tensor.subindex %b_l1[%from] : !tile, i32, !tile
        %b_to = ascendc.local_tensor.subindex %b2_new[%to] : !tile, i32, !tile
        ascendc.load_data_l0 %b_to, %b_from, %b_strip : !tile, !tile, !load
      }
      ascendc.que_bind.enque_tensor %a2, %a2_new : !a2, !tile
      ascendc.que_bind.free_tensor %a1, %a_l1 : !a1, !tile
      ascendc.que_bind.enque_tensor %b2, %b2_new : !b2, !tile
      ascendc.que_bind.free_tensor %b1, %b_l1 : !b1, !tile

      %a_l0 = ascendc.que_bind.deque_tensor %a2 : !a2, !tile
      %b_l0 = ascendc.que_bind.deque_tensor %b2 : !b2, !tile
      %is_first = arith.cmpi eq, %depth, %c0 : i32
      %product = ascendc.construct !ascendc.mmad_params(%side, %side, %side, %c0, %false, %is_first) : i32, i32, i32, i32, i1, i1
      ascendc.mmad %sum, %a_l0, %b_l0, %product : !sum, !tile, !tile, !ascendc.mmad_params
      ascendc.que_bind.free_tensor %a2, %a_l0 : !a2, !tile
      ascendc.que_bind.free_tensor %b2, %b_l0 : !b2, !tile
    }
    ascendc.que_bind.enque_tensor %co1, %sum : !co1, !sum

    %c_start = arith.addi %c_row, %column : i32
    %c_tile = ascendc.global_tensor.subindex %c_gm[%c_start] : !gm_result, i32, !gm_result
    %done = ascendc.que_bind.deque_tensor %co1 : !co1, !sum
    ascendc.fixpipe %c_tile, %done, %drain : !gm_result, !sum, !ascendc.fixpipe_params_v220
    ascendc.que_bind.free_tensor %co1, %done : !co1, !sum
  }
  return
}
