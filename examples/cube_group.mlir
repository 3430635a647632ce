// y = relu(a @ b). Six AIVs each own `tiles` tiles of 16 rows. They ask AICs 0 and 1 for each
// product through a cube group, and finish it themselves. b has 16 columns and tiling[0] rows.
!bytes = memref<?xi8, 22>
!words = memref<?xi32, 22>
!fields = !ascendc.global_tensor<*xi32>
!halves = !ascendc.global_tensor<*xf16>
!floats = !ascendc.global_tensor<*xf32>
!tile = !ascendc.local_tensor<*xf32>
!group = !ascendc.cube_group<64>
!matmul = !ascendc.matmul<gm, 0, f16, false, 0, gm, 0, f16, false, 0, gm, 0, f32, false, 0, gm, 0, f32>

module {
  func.func @word(%pointer: !words, %index: i32) -> i32 {
    %words = ascendc.global_tensor : !fields
    ascendc.global_tensor.set_global_buffer %words, %pointer : !fields, !words
    %value = ascendc.global_tensor.get_value %words, %index : !fields, i32, i32
    return %value : i32
  }

  func.func @prepare(%mm: !matmul, %a: !halves, %b: !halves, %c: !floats, %tiling: !words) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c16 = arith.constant 16 : i32
    %k = func.call @word(%tiling, %c0) : (!words, i32) -> i32
    %shape = ascendc.construct !ascendc.cube_tiling(%c1, %c16, %c16, %k, %k, %c16, %c16, %k, %c16, %c16, %c16) : i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32
    ascendc.matmul.init %mm, %shape : !matmul, !ascendc.cube_tiling
    return
  }

  // Word 0 of a message is its head. Words 1 and 2 say where its tile starts in a and in c.
  func.func @multiply(%mm: !matmul, %a: !halves, %b: !halves, %c: !floats, %message: !words, %group: !group) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c2 = arith.constant 2 : i32
    %true = arith.constant true
    %a_start = func.call @word(%message, %c1) : (!words, i32) -> i32
    %c_start = func.call @word(%message, %c2) : (!words, i32) -> i32
    %a_tile = ascendc.global_tensor.subindex %a[%a_start] : !halves, i32, !halves
    %c_tile = ascendc.global_tensor.subindex %c[%c_start] : !floats, i32, !floats
    ascendc.matmul.set_tensor_a %mm, %a_tile : !matmul, !halves
    ascendc.matmul.set_tensor_b %mm, %b : !matmul, !halves
    ascendc.matmul.iterate_all %mm, %c_tile, %true : !matmul, !floats, i1
    ascendc.matmul.end %mm : !matmul
    // FreeMessage does not wait for the product to reach GM.
    ascendc.set_flag fix_s, %c0 : i32
    ascendc.wait_flag fix_s, %c0 : i32
    %offset = ascendc.cube_group.free_message %group, %message : !group, !words, i16
    return
  }

  func.func @cube_group(%a: memref<?xf16, 22>, %b: memref<?xf16, 22>, %c: memref<?xf32, 22>, %y: memref<?xf32, 22>, %workspace: !bytes, %tiling: !words, %tiles: i32) attributes {ascendc.aicore, ascendc.global} {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c2 = arith.constant 2 : i32
    %block_size = arith.constant 4 : i32
    %queues = arith.constant 6 : i32
    %rows = arith.constant 16 : i32
    %tile_len = arith.constant 256 : i32
    %tile_bytes = arith.constant 1024 : i32
    %valid = arith.constant 1 : i32

    %a_gm = ascendc.global_tensor : !halves
    %b_gm = ascendc.global_tensor : !halves
    %c_gm = ascendc.global_tensor : !floats
    %y_gm = ascendc.global_tensor : !floats
    ascendc.global_tensor.set_global_buffer %a_gm, %a : !halves, memref<?xf16, 22>
    ascendc.global_tensor.set_global_buffer %b_gm, %b : !halves, memref<?xf16, 22>
    ascendc.global_tensor.set_global_buffer %c_gm, %c : !floats, memref<?xf32, 22>
    ascendc.global_tensor.set_global_buffer %y_gm, %y : !floats, memref<?xf32, 22>

    %pipe = ascendc.pipe
    %mm = ascendc.construct !matmul()
    %desc = ascendc.kfc_workspace %workspace : !bytes, !ascendc.kfc_workspace
    // AICs 0 and 1 stay in this call until all their queues have quit.
    %group = ascendc.create_cube_res_group %desc, %c0, %block_size, %queues, %tiling, %mm, %a_gm, %b_gm, %c_gm {init = @prepare, call = @multiply} : !ascendc.kfc_workspace, i32, i32, i32, !words, !matmul, !halves, !halves, !floats, !group

    %is_aiv = ascendc.ascend_is_aiv : i1
    scf.if %is_aiv {
      %in_q = ascendc.queue : <vecin, 1>
      %out_q = ascendc.queue : <vecout, 1>
      ascendc.pipe.init_queue %pipe, %in_q, %c2, %tile_bytes : !ascendc.queue<vecin, 1>, i32, i32
      ascendc.pipe.init_queue %pipe, %out_q, %c2, %tile_bytes : !ascendc.queue<vecout, 1>, i32, i32
      %k = func.call @word(%tiling, %c0) : (!words, i32) -> i32
      %a_len = arith.muli %rows, %k : i32
      %aiv = ascendc.get_block_idx : i32
      %first_tile = arith.muli %aiv, %tiles : i32
      ascendc.cube_group.assign_queue %group, %aiv : !group, i32

      scf.for %i = %c0 to %tiles step %c1 : i32 {
        %tile = arith.addi %first_tile, %i : i32
        %a_start = arith.muli %tile, %a_len : i32
        %c_start = arith.muli %tile, %tile_len : i32
        %message = ascendc.cube_group.alloc_message %group : !group, !words
        %fields = ascendc.global_tensor : !fields
        ascendc.global_tensor.set_global_buffer %fields, %message : !fields, !words
        ascendc.global_tensor.set_value %fields, %c0, %valid : !fields, i32, i32
        ascendc.global_tensor.set_value %fields, %c1, %a_start : !fields, i32, i32
        ascendc.global_tensor.set_value %fields, %c2, %c_start : !fields, i32, i32
        %offset = ascendc.cube_group.post_message %group, %message : !group, !words, i16
        %done = ascendc.cube_group.wait %group, %offset : !group, i16, i1

        %c_tile = ascendc.global_tensor.subindex %c_gm[%c_start] : !floats, i32, !floats
        %y_tile = ascendc.global_tensor.subindex %y_gm[%c_start] : !floats, i32, !floats
        %c_new = ascendc.que_bind.alloc_tensor %in_q : !ascendc.queue<vecin, 1>, !tile
        ascendc.data_copy_l2 %c_new, %c_tile, %tile_len : !tile, !floats, i32
        ascendc.que_bind.enque_tensor %in_q, %c_new : !ascendc.queue<vecin, 1>, !tile
        %c_ub = ascendc.que_bind.deque_tensor %in_q : !ascendc.queue<vecin, 1>, !tile
        %y_new = ascendc.que_bind.alloc_tensor %out_q : !ascendc.queue<vecout, 1>, !tile
        ascendc.relu_l2 %y_new, %c_ub, %tile_len : !tile, !tile, i32
        ascendc.que_bind.enque_tensor %out_q, %y_new : !ascendc.queue<vecout, 1>, !tile
        ascendc.que_bind.free_tensor %in_q, %c_ub : !ascendc.queue<vecin, 1>, !tile
        %y_ub = ascendc.que_bind.deque_tensor %out_q : !ascendc.queue<vecout, 1>, !tile
        ascendc.data_copy_l2 %y_tile, %y_ub, %tile_len : !floats, !tile, i32
        ascendc.que_bind.free_tensor %out_q, %y_ub : !ascendc.queue<vecout, 1>, !tile
      }

      %last = ascendc.cube_group.alloc_message %group : !group, !words
      ascendc.cube_group.set_quit %group, %last : !group, !words
    }
    return
  }
}
