#include "metalloid/cache.h"

#include <array>
#include <iostream>
#include <memory>

#include "cli/command.h"
#include "cli/exit_status.h"
#include "cli/json.h"
#include "cli/option_values.h"

namespace metalloid::cli {
namespace {

std::string describe(const CacheSize& size) {
  return std::to_string(size.entries) +
         (size.entries == 1 ? " kernel in " : " kernels in ") +
         std::to_string((size.size_bytes + 1023) >> 10) + " KiB";
}

int info(bool as_json) {
  const CacheInfo cache = cache_info();
  if (as_json) {
    print(Json::object({{"folder", cache.folder},
                        {"problem", text_or_null(cache.problem)},
                        {"entries", cache.kernels.entries},
                        {"size_bytes", cache.kernels.size_bytes},
                        {"max_bytes", cache.max_bytes},
                        {"tuning_results", cache.tuning_results}}));
    return kDone;
  }
  std::cout << "folder   " << cache.folder << "\nstate    "
            << (cache.problem.empty() ? "in use"
                                      : "stores nothing: " + cache.problem)
            << "\nholds    " << describe(cache.kernels) << ", of at most "
            << (cache.max_bytes >> 20) << " MiB\ntunings  "
            << cache.tuning_results << '\n';
  return kDone;
}

int verify(bool as_json) {
  const CacheVerification found = verify_cache();
  if (as_json) {
    print(Json::object(
        {{"sound_entries", found.sound_entries}, {"damaged", found.damaged}}));
  } else {
    for (const std::string& path : found.damaged) {
      std::cout << "Dropped " << path << ": it is damaged.\n";
    }
    std::cout << found.sound_entries << " sound, " << found.damaged.size()
              << " damaged.\n";
  }
  return found.damaged.empty() ? kDone : kFailed;
}

int clear(bool as_json) {
  const CacheSize removed = clear_cache();
  if (as_json) {
    print(Json::object({{"removed_entries", removed.entries},
                        {"removed_bytes", removed.size_bytes}}));
  } else {
    std::cout << "Removed " << describe(removed)
              << ". Tuning results are kept.\n";
  }
  return kDone;
}

}  // namespace

Command cache_command() {
  auto action = std::make_shared<Option::Single>();
  return {
      "cache",
      "Describe, check or empty the compile cache",
      "metalloid cache info",
      {{"action", "info|verify|clear", "What to do", action.get(), true}},
      [action](bool as_json) {
        constexpr std::array kActions{info, verify, clear};
        return kActions.at(OptionValue("cache", action->value_or(""))
                               .choice({"info", "verify", "clear"}))(as_json);
      }};
}

}  // namespace metalloid::cli
