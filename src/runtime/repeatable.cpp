#include "runtime/repeatable.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <utility>

#include "base/small_buffer.h"
#include "metalloid/detail/repeatable.h"
#include "runtime/state.h"

namespace metalloid::detail {
namespace {

constexpr size_t max_value_bytes = backend::Variant::small_value_bytes;

class KeptLaunch final : public Repeatable {
 public:
  KeptLaunch(const backend::Function& function, const backend::Launch& launch)
      : function_(function),
        plan_(launch.plan),
        bindings_(launch.bindings.begin(), launch.bindings.end()),
        memory_bytes_(launch.host_sized_memory_bytes),
        is_distinct_(launch.is_distinct) {
    for (backend::Binding& binding : bindings_) {
      if (!binding.is_host_value) {
        continue;
      }
      has_values_ = has_values_ && binding.size_bytes <= max_value_bytes;
      if (has_values_) {
        std::byte* copy =
            values_.emplace_back(std::make_unique<Value>())->bytes.data();
        std::memcpy(copy, binding.address, binding.size_bytes);
        binding.address = copy;
      }
    }
  }

  /// False unless each of the launch's arrays is exactly one of these.
  bool find_arrays(const std::vector<Array>& arrays) {
    for (size_t index = 0; index < bindings_.size(); ++index) {
      const backend::Binding& binding = bindings_[index];
      if (binding.is_host_value || binding.address == nullptr) {
        continue;
      }
      const auto is_bound = [&](const Array& array) {
        return array.data() == binding.address;
      };
      if (std::ranges::count_if(arrays, is_bound) != 1) {
        return false;
      }
      uses_.emplace_back(
          index, std::ranges::find_if(arrays, is_bound) - arrays.begin());
    }
    return has_values_;
  }

  void launch(std::span<void* const> addresses,
              const Stream& stream) const override {
    SmallBuffer<backend::Binding, 32> bindings(bindings_.size());
    std::ranges::copy(bindings_, bindings.data());
    for (const auto& [binding, array] : uses_) {
      bindings[binding].address = addresses[array];
    }
    function_.launch({plan_, bindings.span(), memory_bytes_, is_distinct_},
                     *Access::state(stream)->queue);
  }

 private:
  /// A host value, and the zeros that must follow it.
  struct alignas(max_value_bytes) Value {
    std::array<std::byte, max_value_bytes> bytes{};
  };

  const backend::Function& function_;
  Plan plan_;
  std::vector<backend::Binding> bindings_;
  uint64_t memory_bytes_;
  bool is_distinct_;
  std::vector<std::unique_ptr<Value>> values_;
  bool has_values_ = true;

  /// A binding's index, and that of its array.
  std::vector<std::pair<size_t, size_t>> uses_;
};

/// While one lives, it sees this thread's launches.
struct Witness {
  Witness() : outer(std::exchange(innermost, this)) {}
  ~Witness() { innermost = outer; }
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;

  static thread_local Witness* innermost;
  Witness* outer;
  size_t launches = 0;
  std::shared_ptr<KeptLaunch> first;
};

thread_local Witness* Witness::innermost = nullptr;

}  // namespace

void note_launch(const backend::Function& function,
                 const backend::Launch& launch) {
  Witness* witness = Witness::innermost;
  if (witness != nullptr && witness->launches++ == 0) {
    witness->first = std::make_shared<KeptLaunch>(function, launch);
  }
}

std::shared_ptr<const Repeatable> Repeatable::of(
    const std::function<std::vector<Array>()>& work) {
  Witness witness;
  const std::vector<Array> arrays = work();
  return witness.launches == 1 && witness.first->find_arrays(arrays)
             ? witness.first
             : nullptr;
}

}  // namespace metalloid::detail
