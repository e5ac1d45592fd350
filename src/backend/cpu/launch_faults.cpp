#include "backend/cpu/launch_faults.h"

#include <tuple>

#include "backend/overrun.h"
#include "metalloid/detail/warnings.h"

namespace metalloid::backend::cpu {
namespace {

void keep_lower(__rt::Fault& kept, const __rt::Fault& found) {
  const auto rank = [](const __rt::Fault& fault) {
    return std::tuple(fault.site.bits == 0, fault.thread.z, fault.thread.y,
                      fault.thread.x);
  };
  if (rank(found) < rank(kept)) {
    kept = found;
  }
}

}  // namespace

LaunchFaults::LaunchFaults(const Launch& launch)
    : bounds_(launch.bindings.size()) {
  for (size_t index = 0; index < launch.bindings.size(); ++index) {
    bounds_[index] = {launch.bindings[index].lead_bytes,
                      launch.bindings[index].bounds_bytes};
  }
}

void LaunchFaults::add(const __rt::Faults& found) {
  if (found.read.site.bits != 0 || found.write.site.bits != 0) {
    const std::scoped_lock lock(mutex_);
    keep_lower(faults_.read, found.read);
    keep_lower(faults_.write, found.write);
  }
}

void LaunchFaults::report(const msl::Entry& entry,
                          std::atomic<bool>& has_warned) const {
  if (faults_.write.site.bits != 0) {
    fail_for(entry, faults_.write, lead_of(faults_.write));
  }
  if (faults_.read.site.bits != 0 && !has_warned.exchange(true)) {
    detail::issue_warning(
        warning_of(entry, faults_.read, lead_of(faults_.read)));
  }
}

uint64_t LaunchFaults::lead_of(const __rt::Fault& fault) const {
  return fault.site.object() == __rt::GuardSite::Object::parameter
             ? bounds_.span()[fault.site.number()].lead
             : 0;
}

}  // namespace metalloid::backend::cpu
