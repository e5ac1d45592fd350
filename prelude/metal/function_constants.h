// The front end replaces each call with its answer, so there is no body.

namespace metal {

template <class T>
constexpr bool is_function_constant_defined(const constant T&);

}  // namespace metal

using metal::is_function_constant_defined;
