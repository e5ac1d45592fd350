// The matrix operations of ../operations.h, for the calls that no pass has
// given to the tensor cores. With matrix lanes, lane
// 4 g + t of the hardware holds columns 2 t and 2 t + 1 of row g, which is how
// `mma` takes its left operand and its sums. The right one goes transposed.
#include "../operations.h"
#include "warp.h"

using namespace __rt;
using namespace __rt::cuda;

extern "C" {

// Of a matrix of 16-bit elements, two to a word.
unsigned __msl_cuda_transpose(unsigned pair) {
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;"
               : "=r"(pair)
               : "r"(pair));
  return pair;
}

__msl_float2 __msl_cuda_transpose_floats(__msl_float2 pair) {
  const u32 x = __builtin_bit_cast(u32, float(pair.x));
  const u32 y = __builtin_bit_cast(u32, float(pair.y));
  const u32 low = __msl_cuda_transpose((x & 0xffff) | y << 16);
  const u32 high = __msl_cuda_transpose(x >> 16 | (y & 0xffff0000));
  return {__builtin_bit_cast(float, (low & 0xffff) | high << 16),
          __builtin_bit_cast(float, low >> 16 | (high & 0xffff0000))};
}

}  // extern "C"

namespace {

bool has_tensor_cores() {
  return facts.has_matrix_lanes && facts.architecture >= 80;
}

u32 own_row() {
  const u32 lane = this_lane();
  return facts.has_matrix_lanes ? __nvvm_read_ptx_sreg_tid_x() >> 2 & 7
                                : (lane >> 2 & 4) | (lane >> 1 & 3);
}

// The first of this lane's two.
u32 own_column() {
  const u32 lane = this_lane();
  return facts.has_matrix_lanes ? __nvvm_read_ptx_sreg_tid_x() << 1 & 6
                                : (lane >> 1 & 4) | (lane << 1 & 2);
}

u32 lane_at(u32 row, u32 column) {
  return (row & 4) << 2 | (column & 4) << 1 | (row & 3) << 1 |
         (column & 2) >> 1;
}

template <class T>
T& own_element(T* corner, u64 pitch, bool is_transposed, u32 which) {
  return is_transposed
             ? (corner + own_column() * pitch + own_row())[which * pitch]
             : (corner + own_row() * pitch + own_column())[which];
}

__msl_float2 shuffled_product(u32 lanes, __msl_float2 a, __msl_float2 b,
                              __msl_float2 c) {
  const u32 members = order_among(lanes);
  const auto pair_at = [&](__msl_float2 pair, u32 row, u32 column) {
    const u32 lane = lane_at(row, column);
    const __msl_float2 held = {value_of_lane<float>(members, pair.x, lane),
                               value_of_lane<float>(members, pair.y, lane)};
    // As on the CPU, a lane that takes no part holds zeros.
    return (lanes >> lane & 1) != 0 ? held : __msl_float2{};
  };
#pragma unroll
  for (u32 k = 0; k < 8; k += 2) {
    const __msl_float2 left = pair_at(a, own_row(), k);
    c += left.x * pair_at(b, k, own_column());
    c += left.y * pair_at(b, k + 1, own_column());
  }
  return c;
}

}  // namespace

extern "C" {

// Nothing waits after a load. It would cost about as much as a product, and a
// store cannot pass a load whose address the assembler cannot tell apart.
unsigned __msl_matrix_load_16(unsigned lanes, const void* corner,
                              unsigned long pitch, int is_transposed) {
  using Pair = unsigned short __attribute__((ext_vector_type(2)));
  // A row's two elements come in one access, and turning them is one step.
  const bool turns = is_transposed && has_tensor_cores();
  const auto* first = static_cast<const unsigned short*>(corner);
  order_among(lanes);
  const u32 pair = __builtin_bit_cast(
      u32, Pair{own_element(first, pitch, is_transposed && !turns, 0),
                own_element(first, pitch, is_transposed && !turns, 1)});
  return turns ? __msl_cuda_transpose(pair) : pair;
}

__msl_float2 __msl_matrix_load_32(unsigned lanes, const void* corner,
                                  unsigned long pitch, int is_transposed) {
  const auto* first = static_cast<const float*>(corner);
  order_among(lanes);
  return {own_element(first, pitch, is_transposed, 0),
          own_element(first, pitch, is_transposed, 1)};
}

void __msl_matrix_store_16(unsigned lanes, unsigned pair, void* corner,
                           unsigned long pitch, int is_transposed) {
  auto* first = static_cast<unsigned short*>(corner);
  order_among(lanes);
  own_element(first, pitch, is_transposed, 0) = pair;
  own_element(first, pitch, is_transposed, 1) = pair >> 16;
  order_among(lanes);
}

void __msl_matrix_store_32(unsigned lanes, __msl_float2 pair, void* corner,
                           unsigned long pitch, int is_transposed) {
  auto* first = static_cast<float*>(corner);
  order_among(lanes);
  own_element(first, pitch, is_transposed, 0) = pair.x;
  own_element(first, pitch, is_transposed, 1) = pair.y;
  order_among(lanes);
}

__msl_float2 __msl_matrix_product(unsigned lanes, __msl_float2 a,
                                  __msl_float2 b, __msl_float2 c) {
  return shuffled_product(lanes, a, b, c);
}

}  // extern "C"
