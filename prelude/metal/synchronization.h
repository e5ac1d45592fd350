// Barriers. Each one orders all memory, whatever its flags.

namespace metal {

enum class mem_flags {
  mem_none = 0,
  mem_device = 1,
  mem_threadgroup = 2,
  mem_texture = 4,
  mem_threadgroup_imageblock = 8,
  mem_object_data = 16,
};

constexpr mem_flags operator|(mem_flags a, mem_flags b) {
  return mem_flags(int(a) | int(b));
}
constexpr mem_flags operator&(mem_flags a, mem_flags b) {
  return mem_flags(int(a) & int(b));
}
constexpr mem_flags& operator|=(mem_flags& a, mem_flags b) { return a = a | b; }

enum memory_order {
  memory_order_relaxed = 0,
  memory_order_acquire = 2,
  memory_order_release = 3,
  memory_order_acq_rel = 4,
  memory_order_seq_cst = 5,
};

enum thread_scope {
  thread_scope_thread,
  thread_scope_threadgroup,
  thread_scope_device,
  thread_scope_simdgroup = 4,
};

}  // namespace metal

namespace __ml {

inline void fence(metal::memory_order order, metal::thread_scope scope) {
  if (order != metal::memory_order_relaxed) {
    __msl_fence(order, scope);
  }
}

}  // namespace __ml

namespace metal {

#define ML_BARRIER(name, default_scope)                  \
  inline void name(mem_flags flags) {                    \
    __msl_##name(__msl_active_lanes(), int(flags));      \
  }                                                      \
  inline void name(mem_flags flags, memory_order order,  \
                   thread_scope scope = default_scope) { \
    __ml::fence(order, scope);                           \
    __msl_##name(__msl_active_lanes(), int(flags));      \
    __ml::fence(order, scope);                           \
  }

ML_BARRIER(threadgroup_barrier, thread_scope_threadgroup)
ML_BARRIER(simdgroup_barrier, thread_scope_simdgroup)

}  // namespace metal

/// The front end calls this for a threadgroup variable with an initialiser.
inline void __msl_initialise_threadgroup(void* variable, const void* value,
                                         unsigned long size) {
  constexpr int thread_index_in_threadgroup = 7;
  if (__msl_built_in(thread_index_in_threadgroup, 0) == 0) {
    __builtin_memcpy(variable, value, size);
  }
  metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
}
