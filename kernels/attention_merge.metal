// Makes each result from the records that attention_rows.metal left of it.

#include "attention_job.h"

kernel void merge(device const float* records, device ELEMENT* out,
                  constant AttentionJob& job, constant ulong& value_dim,
                  ulong position [[thread_position_in_grid]]) {
  const ulong column = position % value_dim;
  const ulong row = position / value_dim;
  const ulong size = value_dim + 2;
  records += row * job.parts * size;

  float greatest = -INFINITY;
#pragma unroll 16
  for (ulong part = 0; part < job.parts; ++part) {
    greatest = max(greatest, records[part * size + value_dim]);
  }
  float sum = 0;
  float total = 0;
#pragma unroll 16
  for (ulong part = 0; part < job.parts; ++part) {
    device const float* record = records + part * size;
    const float weight = weight_of(record[value_dim], greatest);
    sum += weight * record[column];
    total += weight * record[value_dim + 1];
  }
  const ulong heads = job.key_heads * job.heads_per_key_head;
  const ulong head = row / job.queries;
  out[job.out.at(head / heads, head % heads, row % job.queries) +
      long(column) * job.out.column] = ELEMENT(normalized(sum, total));
}
