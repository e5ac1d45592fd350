// What depends on NVRTC's own macros. It is not preprocessed or pruned, so
// every kernel pays for all of it.

namespace __raw {

constexpr int architecture = __CUDA_ARCH__;

}  // namespace __raw
