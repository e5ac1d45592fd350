// The first byte picks a way into the cache, and the rest is the file.
#include <sys/stat.h>

#include <filesystem>

#include "base/files.h"
#include "cache/binary_store.h"
#include "cache/tuning_store.h"
#include "fuzz/harness.h"

namespace metalloid::fuzz {
namespace {

const std::string key(32, 'a');
const cache::BinaryStore binaries("store");
const cache::TuningStore tunings("store");

void try_file(std::string_view bytes) {
  write_file_atomically(binaries.path_of(key), bytes);
  const bool is_sound = binaries.verify().sound_entries == 1;
  const auto binary = binaries.find(key);
  require(is_sound == binary.has_value(), "verify and find agree");
  if (binary) {
    binaries.put(key, *binary);
    require(read_file(binaries.path_of(key)) == bytes,
            "only what put writes is accepted");
  }
}

void try_binary(std::string_view bytes) {
  binaries.put(key, bytes);
  const auto binary = binaries.find(key);
  require(binary == bytes, "a binary comes back as it went in");
}

void try_tuning(std::string_view bytes) {
  write_file_atomically("store/tuning/k.json", bytes);
  if (const auto size = tunings.find("k")) {
    for (const uint64_t length : {size->x, size->y, size->z}) {
      require(length >= 1 && length <= 65535, "a tuned size is in range");
    }
  }
}

}  // namespace

void set_up() {
  umask(S_IRWXG | S_IRWXO);
  std::filesystem::remove_all("store");
  binaries.put(key, "");
  tunings.put("k", {});
  require(binaries.find(key) && tunings.find("k"), "the store works here");
}

void try_input(std::string_view bytes) {
  if (bytes.starts_with('f')) {
    try_file(bytes.substr(1));
  } else if (bytes.starts_with('b')) {
    try_binary(bytes.substr(1));
  } else if (bytes.starts_with('t')) {
    try_tuning(bytes.substr(1));
  }
}

}  // namespace metalloid::fuzz
