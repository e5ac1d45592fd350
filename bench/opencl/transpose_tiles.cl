kernel void transpose_tiles(global float* restrict out,
                            global const float* restrict in, uint rows,
                            uint columns) {
  local float tile[32][33];
  const size_t x = get_local_id(0);
  const size_t y = get_local_id(1);
  const size_t left = get_group_id(0) * 32;
  const size_t top = get_group_id(1) * 32;
  for (uint j = 0; j < 32; j += 8) {
    tile[y + j][x] = in[(top + y + j) * columns + left + x];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint j = 0; j < 32; j += 8) {
    out[(left + y + j) * rows + top + x] = tile[x][y + j];
  }
}
