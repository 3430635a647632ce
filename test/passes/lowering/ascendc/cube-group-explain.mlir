// RUN: ascend-opt --split-input-file --verify-sync --explain %s 2>&1 >/dev/null | filecheck %s

// CHECK: remark: AIC 2 serves 5 queues, 0 to 4; AIC 3 serves 5 queues, 5 to 9 [cube-group]
// CHECK-NOT: serves 5 queues, 0 to 4
func.func @ten_queues(%workspace: memref<?xi8, 22>) attributes {ascendc.global} {
  %event = arith.constant 0 : i8
  %four = arith.constant 4 : i8
  %queues = arith.constant 10 : i8
  %group = ascendc.cube_group %workspace, %four, %four, %queues, %event : memref<?xi8, 22>, i8, i8, i8, i8, !ascendc.cube_group<64>
  return
}

// -----

// CHECK: remark: AIC 2 serves 6 queues, 0 to 5; AIC 3 serves 5 queues, 6 to 10 [cube-group]
func.func @eleven_queues(%workspace: memref<?xi8, 22>) attributes {ascendc.global} {
  %event = arith.constant 0 : i8
  %four = arith.constant 4 : i8
  %queues = arith.constant 11 : i8
  %group = ascendc.cube_group %workspace, %four, %four, %queues, %event : memref<?xi8, 22>, i8, i8, i8, i8, !ascendc.cube_group<64>
  return
}
