#include "check/monitor/privates.h"

#include <algorithm>
#include <cstring>

namespace metalloid::check {
namespace {

// A math function writes through its pointers with no hook. A byte that no
// longer holds this has been written.
constexpr unsigned char filler = 0xfb;

constexpr uint64_t near_bytes = uint64_t{1} << 24;

}  // namespace

void Privates::declare(void* address, const __rt::Variable& variable) {
  const auto start = reinterpret_cast<uintptr_t>(address);
  std::erase_if(variables_, [&](const Variable& old) {
    return old.start < start + variable.size &&
           start < old.start + old.declared->size;
  });
  const size_t marks =
      variables_.empty()
          ? 0
          : variables_.back().marks + variables_.back().declared->size;
  is_unwritten_.resize(marks);
  is_unwritten_.resize(marks + variable.size, 1);
  variables_.push_back({start, &variable, marks, variable.size});
  std::memset(address, filler, variable.size);
}

void Privates::write(const void* address, uint64_t size) {
  for (auto variable = variables_.begin(); variable != variables_.end();
       ++variable) {
    const uint64_t offset =
        reinterpret_cast<uintptr_t>(address) - variable->start;
    if (offset >= variable->declared->size) {
      continue;
    }
    const uint64_t end =
        std::min<uint64_t>(offset + size, variable->declared->size);
    for (uint64_t at = variable->marks + offset; at < variable->marks + end;
         ++at) {
      variable->unwritten_bytes -= static_cast<uint64_t>(is_unwritten_[at]);
      is_unwritten_[at] = 0;
    }
    if (variable->unwritten_bytes == 0) {
      variables_.erase(variable);
    }
    return;
  }
}

const Privates::Variable* Privates::find_unwritten(const void* address,
                                                   uint64_t size,
                                                   bool is_use) const {
  for (const Variable& variable : variables_) {
    const __rt::Variable& declared = *variable.declared;
    uint64_t begin = reinterpret_cast<uintptr_t>(address) - variable.start;
    if (begin >= declared.size || size > declared.size - begin) {
      continue;
    }
    uint64_t end = begin + size;
    if (!is_use && declared.form == __rt::Form::users_struct) {
      return nullptr;
    }
    if (!is_use && declared.form == __rt::Form::library_class) {
      begin -= begin % declared.element_size;
      end = std::max<uint64_t>(end, begin + declared.element_size);
    }
    const auto* bytes = reinterpret_cast<const unsigned char*>(variable.start);
    for (uint64_t at = begin; at < end; ++at) {
      if (is_unwritten_[variable.marks + at] == 0 || bytes[at] != filler) {
        return nullptr;
      }
    }
    return &variable;
  }
  return nullptr;
}

void Privates::expose(uintptr_t start, uint64_t size) {
  // A function that was not inlined has its variables where another's were.
  std::erase_if(exposed_, [&](const auto& old) {
    return old.first < start + size && start < old.first + old.second;
  });
  exposed_.emplace_back(start, size);
}

bool Privates::is_exposed(uintptr_t address, uint64_t size) const {
  return std::ranges::any_of(exposed_, [&](const auto& variable) {
    const uint64_t offset = address - variable.first;
    return offset < variable.second && size <= variable.second - offset;
  });
}

bool Privates::is_near_exposed(uintptr_t address) const {
  return std::ranges::any_of(exposed_, [&](const auto& variable) {
    return address - variable.first + near_bytes < 2 * near_bytes;
  });
}

}  // namespace metalloid::check
