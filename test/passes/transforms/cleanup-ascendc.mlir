// RUN: ascend-opt %s -p canonicalize,cse,dce | ascend-opt | filecheck %s
// RUN: xdsl-opt -p canonicalize,cse,dce < %s | filecheck %s

!gm = !ascendc.global_tensor<*xf32>
!ub = !ascendc.local_tensor<*xf32>
!in = !ascendc.queue<vecin, 1>
!buffer = !ascendc.tbuf<veccalc>
!copy = !ascendc.data_copy_ext_params

// CHECK-LABEL: @launch_values_merge
// CHECK: return %a, %a
func.func @launch_values_merge() -> (i32, i32) {
  %a = ascendc.get_block_idx : i32
  %b = ascendc.get_block_idx : i32
  return %a, %b : i32, i32
}

// CHECK-LABEL: @queues_and_their_tensors_stay_even_if_unused
// CHECK-NEXT: ascendc.queue
// CHECK-NEXT: ascendc.queue
// CHECK-NEXT: ascendc.que_bind.alloc_tensor
// CHECK-NEXT: ascendc.que_bind.alloc_tensor
func.func @queues_and_their_tensors_stay_even_if_unused() {
  %q = ascendc.queue : <vecin, 1>
  %r = ascendc.queue : <vecin, 1>
  %a = ascendc.que_bind.alloc_tensor %q : !in, !ub
  %b = ascendc.que_bind.alloc_tensor %q : !in, !ub
  return
}

// CHECK-LABEL: @equal_objects_stay_apart
// CHECK: return %a, %b, %c, %d, %e, %f
func.func @equal_objects_stay_apart() -> (!gm, !gm, !buffer, !buffer, !copy, !copy) {
  %a = ascendc.global_tensor : !gm
  %b = ascendc.global_tensor : !gm
  %c = ascendc.tbuf : <veccalc>
  %d = ascendc.tbuf : <veccalc>
  %e = ascendc.construct !copy()
  %f = ascendc.construct !copy()
  return %a, %b, %c, %d, %e, %f : !gm, !gm, !buffer, !buffer, !copy, !copy
}

// CHECK-LABEL: @a_size_is_read_again_after_a_change
// CHECK: return %a, %a, %c
func.func @a_size_is_read_again_after_a_change(%t: !ub, %n: i32) -> (i32, i32, i32) {
  %a = ascendc.local_tensor.get_size %t : !ub, i32
  %b = ascendc.local_tensor.get_size %t : !ub, i32
  ascendc.local_tensor.set_size %t, %n : !ub, i32
  %c = ascendc.local_tensor.get_size %t : !ub, i32
  return %a, %b, %c : i32, i32, i32
}

// CHECK-LABEL: @a_value_is_read_again_after_a_store
// CHECK: return %a, %b
func.func @a_value_is_read_again_after_a_store(%t: !ub, %u: !ub, %i: i32, %x: f32) -> (f32, f32) {
  %a = ascendc.local_tensor.get_value %t, %i : !ub, i32, f32
  ascendc.local_tensor.set_value %u, %i, %x : !ub, i32, f32
  %b = ascendc.local_tensor.get_value %t, %i : !ub, i32, f32
  return %a, %b : f32, f32
}

// CHECK-LABEL: @parts_of_a_queued_tensor_merge_and_fold
// CHECK: ascendc.add_l2 %a, %a, %t, %i
func.func @parts_of_a_queued_tensor_merge_and_fold(%q: !in, %i: i32) {
  %c0 = arith.constant 0 : i32
  %t = ascendc.que_bind.deque_tensor %q : !in, !ub
  %a = ascendc.local_tensor.subindex %t[%i] : !ub, i32, !ub
  ascendc.pipe_barrier pipe_v
  %b = ascendc.local_tensor.subindex %t[%i] : !ub, i32, !ub
  %whole = ascendc.local_tensor.subindex %t[%c0] : !ub, i32, !ub
  ascendc.add_l2 %a, %b, %whole, %i : !ub, !ub, !ub, i32
  ascendc.que_bind.free_tensor %q, %t : !in, !ub
  return
}

// CHECK-LABEL: @a_zero_offset_folds
// CHECK-NEXT: return %p
func.func @a_zero_offset_folds(%p: memref<?xi32, 22>) -> memref<?xi32, 22> {
  %q = emitasc.ptr_offset %p[0] : memref<?xi32, 22>, memref<?xi32, 22>
  return %q : memref<?xi32, 22>
}

// CHECK-LABEL: @a_spin_on_gm_stays
// CHECK-NEXT: scf.while
// CHECK-NEXT: memref.load
func.func @a_spin_on_gm_stays(%p: memref<?xi32, 22>, %i: index, %old: i32) {
  scf.while () : () -> () {
    %word = memref.load %p[%i] : memref<?xi32, 22>
    %is_old = arith.cmpi eq, %word, %old : i32
    scf.condition(%is_old)
  } do {
    scf.yield
  }
  return
}

// CHECK-LABEL: @a_pipe_ends_with_its_block
// CHECK: scf.if
// CHECK-NEXT: ascendc.pipe
func.func @a_pipe_ends_with_its_block() {
  %true = arith.constant true
  scf.if %true {
    %pipe = ascendc.pipe
  }
  return
}

// CHECK-LABEL: @an_unused_field_of_the_tiling_stays_a_parameter
// CHECK: emitasc.member %tiling "rows"
// CHECK-NEXT: return
!tiling = !emitasc.py_struct<"Tiling", [i32], ["rows"]>
func.func @an_unused_field_of_the_tiling_stays_a_parameter(%p: memref<?x!tiling, 22>) {
  %tiling = emitasc.copy_struct %p : memref<?x!tiling, 22>, !tiling
  %rows = emitasc.member %tiling "rows" : !tiling, i32
  %own = ascendc.construct !copy()
  %length = emitasc.member %own "blockLen" : !copy, i32
  return
}
