#include <iostream>

#include "cli/command.h"
#include "cli/exit_status.h"
#include "cli/json.h"
#include "metalloid/device.h"

namespace metalloid::cli {
namespace {

Json describe(const DeviceInfo& device) {
  return Json::object({{"name", device.name},
                       {"description", device.description},
                       {"memory_bytes", device.memory_bytes},
                       {"compute_units", device.compute_units}});
}

void print_line(const DeviceInfo& device) {
  std::string name = device.name;
  name.resize(std::max<size_t>(name.size() + 1, 8), ' ');
  std::cout << name << device.description << ", " << device.compute_units
            << (device.target == Target::cpu ? " thread" : " multiprocessor")
            << (device.compute_units == 1 ? ", " : "s, ")
            << (device.memory_bytes >> 20) << " MiB\n";
}

int devices(bool as_json) {
  std::vector<Json> described;
  for (const DeviceInfo& device : Device::available()) {
    if (as_json) {
      described.push_back(describe(device));
    } else {
      print_line(device);
    }
  }
  if (as_json) {
    print(Json::object({{"devices", described}}));
  }
  return kDone;
}

}  // namespace

Command devices_command() {
  return {"devices",
          "List the devices here, best first",
          "metalloid devices --json",
          {},
          devices};
}

}  // namespace metalloid::cli
