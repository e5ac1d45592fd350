// <metal_logging>. Messages are dropped, as on Metal unless a library is
// compiled with logging enabled.

#define ML_LOG_LEVEL(name) \
  template <class... A>    \
  static constexpr void name(constant char*, A...) {}

namespace metal {

struct os_log {
  constexpr os_log(constant char* /*subsystem*/, constant char* /*category*/) {}
  ML_LOG_LEVEL(log)
  ML_LOG_LEVEL(log_debug)
  ML_LOG_LEVEL(log_info)
  ML_LOG_LEVEL(log_error)
  ML_LOG_LEVEL(log_fault)
};

constexpr constant os_log os_log_default = {nullptr, nullptr};

}  // namespace metal
