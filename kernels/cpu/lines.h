// Lines of LINE floats, each a few of a CPU's vector registers, and products of
// them. One thread works on whole lines, so no compiler has to find them.
#pragma once

#include "pack.h"

template <typename T>
using LineOf = T __attribute__((ext_vector_type(LINE)));
using Line = LineOf<float>;

constexpr int lines_in(int count) { return (count + LINE - 1) / LINE; }

inline thread float* floats_of(thread Line* lines) {
  return reinterpret_cast<thread float*>(lines);
}

// A line that is aligned only as its elements are.
template <typename T>
struct __attribute__((packed, aligned(sizeof(T)))) LooseLine {
  LineOf<T> elements;
};

template <typename T>
inline Line load_line(device const T* from) {
  return __builtin_convertvector(
      reinterpret_cast<device const LooseLine<T>*>(from)->elements, Line);
}

inline Line load_line(device const bfloat* from) {
  const LineOf<uint> bits = __builtin_convertvector(
      reinterpret_cast<device const LooseLine<ushort>*>(from)->elements,
      LineOf<uint>);
  return __builtin_bit_cast(Line, bits << 16);
}

// The first of `count` elements, with zeros after the last.
inline Line load_line(device const ELEMENT* from, long stride, long count) {
  if (stride == 1 && count >= LINE) {
    return load_line(from);
  }
  Line line = 0.0f;
  NOT_UNROLLED for (int i = 0; i < LINE && i < count; ++i) {
    floats_of(&line)[i] = float(from[i * stride]);
  }
  return line;
}

// Makes lines of `count` elements, which fit in `most` lines.
template <int most>
inline void load_lines(thread Line* to, device const ELEMENT* from, long stride,
                       int count) {
  for (int i = 0; i < most && i * LINE < count; ++i) {
    to[i] = load_line(from + i * LINE * stride, stride, count - i * LINE);
  }
}

inline float total_of(Line line) {
  float4 parts[LINE / 4];
  __builtin_memcpy(parts, &line, sizeof(line));
  UNROLLED for (int step = LINE / 8; step > 0; step /= 2) {
    UNROLLED for (int i = 0; i < step; ++i) { parts[i] += parts[i + step]; }
  }
  const float2 pair = parts[0].xy + parts[0].zw;
  return pair.x + pair.y;
}

// With so many lines of sums, there are registers left for one term's factors.
constant constexpr int panel_rows = 6;

// Adds to each of `rows` lines of sums. Term k of row i is right[k] times
// left[i * row_pitch + k * term_pitch].
template <int rows, int row_pitch, int term_pitch>
inline void add_product(thread Line* sums, thread const float* left,
                        thread const Line* right, int terms) {
  Line added[rows] = {};
  _Pragma("unroll 2") for (int k = 0; k < terms; ++k) {
    UNROLLED for (int i = 0; i < rows; ++i) {
      added[i] += left[i * row_pitch + k * term_pitch] * right[k];
    }
  }
  UNROLLED for (int i = 0; i < rows; ++i) { sums[i] += added[i]; }
}
