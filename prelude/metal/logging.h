// <metal_logging>. Messages are dropped, as on Metal unless a library is
// compiled with logging enabled.

#define ML_LOG_LEVEL(name) \
  template <class... A>    \
  constexpr void name(const char*, A...) const {}

namespace metal {

struct os_log {
  constexpr os_log(const char* /*subsystem*/, const char* /*category*/) {}
  ML_LOG_LEVEL(log)
  ML_LOG_LEVEL(log_debug)
  ML_LOG_LEVEL(log_info)
  ML_LOG_LEVEL(log_error)
  ML_LOG_LEVEL(log_fault)
};

constexpr os_log os_log_default = {"", ""};

}  // namespace metal
