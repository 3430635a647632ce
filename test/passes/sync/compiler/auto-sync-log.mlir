// RUN: ascend-opt --cce-auto-sync --cce-auto-sync-log=%t.log %s -o %t.mlir
// RUN: filecheck %s --match-full-lines --strict-whitespace -DFILE=%s <%t.log
// RUN: filecheck %s --check-prefix=IR <%t.mlir
// The printed kernel needs nothing more from the compiler, and the one as written does.
// RUN: ascend-opt --cce-auto-sync=off --verify-sync %t.mlir
// RUN: %exits 1 ascend-opt --cce-auto-sync=off --verify-sync %s

!ub = !ascendc.local_tensor<*xi32>
!queue = !ascendc.queue<vecout, 1>

// CHECK:The BiSheng Auto Sync log of sync_log_test :{{[ ][ ]}}
func.func @sync_log_test() attributes {ascendc.global} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c64 = arith.constant 64 : i32
  %c256 = arith.constant 256 : i32
  %pipe = ascendc.pipe
  %queue = ascendc.queue : <vecout, 1>
  ascendc.pipe.init_queue %pipe, %queue, %c1, %c256 : !queue, i32, i32
  %tensor = ascendc.que_bind.alloc_tensor %queue : !queue, !ub
  ascendc.duplicate_l2 %tensor, %c64, %c64 : !ub, i32, i32

  %count = ascendc.local_tensor.get_value %tensor, %c0 : !ub, i32, i32
  // CHECK-NEXT:Position: [[FILE]]:[[# @LINE - 1]] : line before insert sync : SetFlag<HardEvent::V_S>(EVENT_ID0);
  // CHECK-NEXT:Position: [[FILE]]:[[# @LINE - 2]] : line before insert sync : WaitFlag<HardEvent::V_S>(EVENT_ID0);

  // The barrier is implied by the flags around it, and BiSheng inserts it all the same.
  ascendc.adds_l2 %tensor, %tensor, %c1, %c64 : !ub, !ub, i32, i32
  // CHECK-NEXT:Position: [[FILE]]:[[# @LINE - 1]] : line before insert sync : PipeBarrier<PIPE_V>();
  // CHECK-NEXT:Position: [[FILE]]:[[# @LINE - 2]] : line before insert sync : SetFlag<HardEvent::S_V>(EVENT_ID0);
  // CHECK-NEXT:Position: [[FILE]]:[[# @LINE - 3]] : line before insert sync : WaitFlag<HardEvent::S_V>(EVENT_ID0);

  // Nothing in the loop runs on V, so the pair stands before it.
  scf.for %i = %c0 to %count step %c1 : i32 {
    // CHECK-NEXT:Position: [[FILE]]:[[# @LINE - 1]] : line before insert sync : SetFlag<HardEvent::V_S>(EVENT_ID0);
    // CHECK-NEXT:Position: [[FILE]]:[[# @LINE - 2]] : line before insert sync : WaitFlag<HardEvent::V_S>(EVENT_ID0);
    ascendc.local_tensor.set_value %tensor, %i, %c0 : !ub, i32, i32
  }
  ascendc.que_bind.free_tensor %queue, %tensor : !queue, !ub
  return
}

// CHECK-NOT:{{.+}}

// IR: ascendc.duplicate_l2
// IR: ascendc.set_flag v_s
// IR-NEXT: ascendc.wait_flag v_s
// IR-NEXT: ascendc.local_tensor.get_value
// IR-NEXT: ascendc.pipe_barrier pipe_v
// IR: ascendc.set_flag s_v
// IR-NEXT: ascendc.wait_flag s_v
// IR-NEXT: ascendc.adds_l2
// IR: ascendc.set_flag v_s
// IR-NEXT: ascendc.wait_flag v_s
// IR-NEXT: scf.for
// IR-NOT: _flag
