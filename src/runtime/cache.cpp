#include "metalloid/cache.h"

#include "base/format.h"
#include "cache/binary_store.h"
#include "cache/location.h"
#include "cache/tuning_store.h"
#include "metalloid/error.h"

namespace metalloid {
namespace {

using cache::Folder;

constexpr const char* no_folder =
    "there is no home folder. Set METALLOID_CACHE_DIR";

cache::BinaryStore store_for(std::string_view operation) {
  const std::optional<std::string> path = cache::folder_path();
  const std::string problem =
      path ? Folder::open(*path, Folder::IfMissing::fail).problem() : no_folder;
  if (!problem.empty()) {
    throw Error(
        formatted("[{}] The cache is left alone: {}.", operation, problem));
  }
  return cache::BinaryStore(path.value_or(""));
}

std::string problem_of(const std::string& path) {
  if (!cache::is_enabled()) {
    return "METALLOID_CACHE is 0";
  }
  const Folder folder = Folder::open(path, Folder::IfMissing::create);
  if (!folder && !folder.problem().empty()) {
    return folder.problem();
  }
  return folder.is_writable()
             ? ""
             : formatted(
                   "'{}' cannot be written. Set METALLOID_CACHE_DIR to "
                   "a folder that can",
                   path);
}

}  // namespace

CacheInfo cache_info() {
  const std::optional<std::string> path = cache::folder_path();
  if (!path) {
    return {.problem = no_folder};
  }
  return {.folder = *path,
          .problem = problem_of(*path),
          .kernels = cache::BinaryStore(*path).size(),
          .max_bytes = cache::BinaryStore::default_max_bytes,
          .tuning_results = cache::TuningStore(*path).count()};
}

CacheVerification verify_cache() { return store_for("cache verify").verify(); }

CacheSize clear_cache() { return store_for("cache clear").clear(); }

}  // namespace metalloid
