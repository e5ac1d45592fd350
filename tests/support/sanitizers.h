#pragma once

// GCC defines the first two, and Clang answers the query.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define METALLOID_IS_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define METALLOID_IS_SANITIZED
#endif
#endif

namespace metalloid::test {

#ifdef METALLOID_IS_SANITIZED
inline constexpr bool is_sanitized = true;
#else
inline constexpr bool is_sanitized = false;
#endif

}  // namespace metalloid::test
