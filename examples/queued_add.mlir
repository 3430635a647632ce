// z = x + y over `length` floats. Each block takes every n-th tile of 256, and the last tile may be
// short. Two buffers in each queue let a tile's load run beside the sum and the store before it.
!gm = !ascendc.global_tensor<*xf32>
!ub = !ascendc.local_tensor<*xf32>
!in = !ascendc.queue<vecin, 1>
!out = !ascendc.queue<vecout, 1>
!copy = !ascendc.data_copy_ext_params
!pad = !ascendc.data_copy_pad_ext_params<f32>

func.func @queued_add(%x: memref<?xf32, 22>, %y: memref<?xf32, 22>, %z: memref<?xf32, 22>, %length: i32) attributes {ascendc.global} {
  %c1 = arith.constant 1 : i32
  %buffers = arith.constant 2 : i32
  %float_bytes = arith.constant 4 : i32
  %tile = arith.constant 256 : i32
  %tile_bytes = arith.constant 1024 : i32

  %x_gm = ascendc.global_tensor : !gm
  ascendc.global_tensor.set_global_buffer %x_gm, %x : !gm, memref<?xf32, 22>
  %y_gm = ascendc.global_tensor : !gm
  ascendc.global_tensor.set_global_buffer %y_gm, %y : !gm, memref<?xf32, 22>
  %z_gm = ascendc.global_tensor : !gm
  ascendc.global_tensor.set_global_buffer %z_gm, %z : !gm, memref<?xf32, 22>

  %pipe = ascendc.pipe
  %x_queue = ascendc.queue : <vecin, 1>
  %y_queue = ascendc.queue : <vecin, 1>
  %z_queue = ascendc.queue : <vecout, 1>
  ascendc.pipe.init_queue %pipe, %x_queue, %buffers, %tile_bytes : !in, i32, i32
  ascendc.pipe.init_queue %pipe, %y_queue, %buffers, %tile_bytes : !in, i32, i32
  ascendc.pipe.init_queue %pipe, %z_queue, %buffers, %tile_bytes : !out, i32, i32

  %block = ascendc.get_block_idx : i32
  %blocks = ascendc.get_block_num : i32
  %first = arith.muli %block, %tile : i32
  %step = arith.muli %blocks, %tile : i32
  %no_padding = ascendc.construct !pad()
  scf.for %start = %first to %length step %step : i32 {
    %rest = arith.subi %length, %start : i32
    %count = arith.minsi %rest, %tile : i32
    %bytes = arith.muli %count, %float_bytes : i32
    %one_row = ascendc.construct !copy(%c1, %bytes) : i32, i32

    %x_tile = ascendc.global_tensor.subindex %x_gm[%start] : !gm, i32, !gm
    %x_new = ascendc.que_bind.alloc_tensor %x_queue : !in, !ub
    ascendc.data_copy_pad_l0_ext %x_new, %x_tile, %one_row, %no_padding : !ub, !gm, !copy, !pad
    ascendc.que_bind.enque_tensor %x_queue, %x_new : !in, !ub
    %y_tile = ascendc.global_tensor.subindex %y_gm[%start] : !gm, i32, !gm
    %y_new = ascendc.que_bind.alloc_tensor %y_queue : !in, !ub
    ascendc.data_copy_pad_l0_ext %y_new, %y_tile, %one_row, %no_padding : !ub, !gm, !copy, !pad
    ascendc.que_bind.enque_tensor %y_queue, %y_new : !in, !ub

    %x_ub = ascendc.que_bind.deque_tensor %x_queue : !in, !ub
    %y_ub = ascendc.que_bind.deque_tensor %y_queue : !in, !ub
    %sum = ascendc.que_bind.alloc_tensor %z_queue : !out, !ub
    ascendc.add_l2 %sum, %x_ub, %y_ub, %count : !ub, !ub, !ub, i32
    ascendc.que_bind.enque_tensor %z_queue, %sum : !out, !ub
    ascendc.que_bind.free_tensor %x_queue, %x_ub : !in, !ub
    ascendc.que_bind.free_tensor %y_queue, %y_ub : !in, !ub

    %z_tile = ascendc.global_tensor.subindex %z_gm[%start] : !gm, i32, !gm
    %z_ub = ascendc.que_bind.deque_tensor %z_queue : !out, !ub
    ascendc.data_copy_pad_l2_ext %z_tile, %z_ub, %one_row : !gm, !ub, !copy
    ascendc.que_bind.free_tensor %z_queue, %z_ub : !out, !ub
  }
  return
}
