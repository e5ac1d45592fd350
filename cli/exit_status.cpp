#include "cli/exit_status.h"

#include <iostream>
#include <new>

#include "cli/json.h"

namespace metalloid::cli {
namespace {

template <class Kind>
bool is(const Error& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

const char* type_of(const Error& error) {
  return is<UsageError>(error)      ? "UsageError"
         : is<CompileError>(error)  ? "CompileError"
         : is<ArgumentError>(error) ? "ArgumentError"
         : is<LaunchError>(error)   ? "LaunchError"
         : is<DeviceError>(error)   ? "DeviceError"
         : is<CheckError>(error)    ? "CheckError"
                                    : "Error";
}

int report(const Error& error, bool as_json) {
  std::cerr << error.what() << '\n';
  if (as_json) {
    print(Json::object({{"error", Json::object({{"type", type_of(error)},
                                                {"message", error.what()},
                                                {"value", error.value()},
                                                {"limit", error.limit()}})}}));
  }
  std::cout.flush();
  return is<UsageError>(error) ? kWrongUsage : kFailed;
}

}  // namespace

int exit_status_of(const std::function<int()>& work, bool as_json) {
  try {
    const int status = work();
    if (!std::cout.flush()) {
      throw Error("[metalloid] Standard output could not be written.");
    }
    return status;
  } catch (const Error& error) {
    return report(error, as_json);
  } catch (const std::bad_alloc&) {
    return report(
        DeviceError(
            "[metalloid] The host is out of memory. Use smaller arrays."),
        as_json);
  } catch (const std::exception& error) {
    return report(Error(std::string("[metalloid] ") + error.what()), as_json);
  }
}

}  // namespace metalloid::cli
