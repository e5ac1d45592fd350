// PyTorch has one accelerator, fixed when it is built, and autograd fails on
// any other device that could be one.
#include "backing.h"

namespace metalloid::mps {
namespace {

constexpr std::string_view get_accelerator =
    "_ZN2at11accelerator14getAcceleratorEb";
constexpr std::string_view is_accelerator =
    "_ZN2at11accelerator13isAcceleratorEN3c1010DeviceTypeE";

std::optional<c10::DeviceType> choose_mps(bool) { return c10::kMPS; }

bool is_cuda(c10::DeviceType type) { return type == c10::kCUDA; }

}  // namespace

void become_accelerator(bool has_cuda) {
  if (has_cuda) {
    // Autograd goes on ordering CUDA's streams, and sees none on MPS.
    redirect(core_library, is_accelerator, reinterpret_cast<void*>(is_cuda));
  } else {
    redirect(python_library, get_accelerator,
             reinterpret_cast<void*>(choose_mps));
    redirect(core_library, get_accelerator,
             reinterpret_cast<void*>(choose_mps));
  }
}

}  // namespace metalloid::mps
