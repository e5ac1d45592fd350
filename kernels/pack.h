// N neighbouring elements, moved by one access and worked on as floats.
#pragma once

#include <metal_stdlib>

using namespace metal;

#define UNROLLED _Pragma("unroll")
#define NOT_UNROLLED _Pragma("unroll 1")

inline float unpacked(half, uint word, int index) {
  return float(as_type<half2>(word)[index]);
}

inline float unpacked(bfloat, uint word, int index) {
  return as_type<float>(index == 0 ? word << 16 : word & 0xffff0000u);
}

template <typename T, int N, bool in_pairs = (sizeof(T) == 2 && N > 1)>
struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Pack {
  T elements[N];

  float get(int index) const thread { return float(elements[index]); }

  void disguise(uint /*zero*/) thread {}

  void set(thread const float* values) thread {
    UNROLLED for (int i = 0; i < N; ++i) { elements[i] = T(values[i]); }
  }
};

// Whole words stay two elements to a register until they are used.
template <typename T, int N>
struct alignas(2 * N) Pack<T, N, true> {
  uint words[N / 2];

  float get(int index) const thread {
    return unpacked(T(), words[index / 2], index % 2);
  }

  // Keeps a compiler from holding the floats of an earlier get(), which take
  // twice the registers. It must not know that `zero` is 0.
  void disguise(uint zero) thread {
    UNROLLED for (int i = 0; i < N / 2; ++i) { words[i] += zero; }
  }

  void set(thread const float* values) thread {
    UNROLLED for (int i = 0; i < N / 2; ++i) {
      words[i] =
          as_type<uint>(vec<T, 2>(T(values[2 * i]), T(values[2 * i + 1])));
    }
  }
};

template <int N, typename T>
inline Pack<T, N> load_pack(device const T* from) {
  return *reinterpret_cast<device const Pack<T, N>*>(from);
}

template <int N, bool is_aligned, typename T>
inline void load_floats(device const T* from, thread float* values) {
  if (is_aligned) {
    const Pack<T, N> pack = load_pack<N>(from);
    UNROLLED for (int i = 0; i < N; ++i) { values[i] = pack.get(i); }
  } else {
    UNROLLED for (int i = 0; i < N; ++i) { values[i] = float(from[i]); }
  }
}

template <int N, bool is_aligned, typename T>
inline void store_floats(device T* to, thread const float* values) {
  if (is_aligned) {
    Pack<T, N> pack;
    pack.set(values);
    *reinterpret_cast<device Pack<T, N>*>(to) = pack;
  } else {
    UNROLLED for (int i = 0; i < N; ++i) { to[i] = T(values[i]); }
  }
}
