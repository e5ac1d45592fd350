// <metal_logging>, printf, and what `assert` calls under the checker.

extern "C" {

/// `level` is an MTLLogLevel, or 0 for printf. No target sees it, since a pass
/// drops it or turns it into one of its own.
void __msl_print(int level, constant char* format, ...);
void __check_assert(int holds);
}

namespace __ml {

template <class T>
auto printable(T value) {
  static_assert(!__is_class(T) || shape<T>::is_packed,
                "only numbers, vectors, strings and pointers can be printed");
  return unpacked_t<T>(value);
}

}  // namespace __ml

constexpr void __msl_assert(bool holds) {
  if (!__builtin_is_constant_evaluated()) {
    __check_assert(holds);
  }
}

#define ML_LOG_LEVEL(name, level)                                  \
  template <class... A>                                            \
  static constexpr void name(constant char* format, A... values) { \
    if (!__builtin_is_constant_evaluated()) {                      \
      __msl_print(level, format, __ml::printable(values)...);      \
    }                                                              \
  }

namespace metal {

struct os_log {
  constexpr os_log(constant char* /*subsystem*/, constant char* /*category*/) {}
  ML_LOG_LEVEL(log_debug, 1)
  ML_LOG_LEVEL(log_info, 2)
  ML_LOG_LEVEL(log, 3)
  ML_LOG_LEVEL(log_error, 4)
  ML_LOG_LEVEL(log_fault, 5)
};

constexpr constant os_log os_log_default = {nullptr, nullptr};

}  // namespace metal

/// An extension, which Metal does not have.
template <class... A>
int printf(constant char* format, A... values) {
  __msl_print(0, format, __ml::printable(values)...);
  return 0;
}
