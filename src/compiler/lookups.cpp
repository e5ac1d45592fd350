#include "compiler/lookups.h"

#include <sys/stat.h>

#include <map>
#include <utility>

#include "base/files.h"
#include "base/hash.h"

namespace metalloid::msl {

std::vector<PathLookup> digest_of(std::vector<PathLookup> lookups) {
  for (PathLookup& lookup : lookups) {
    lookup.bytes = Hasher().add(lookup.bytes).hex();
  }
  return lookups;
}

std::optional<std::vector<PathLookup>> repeat_lookups(
    std::vector<PathLookup> digest) {
  using Kind = PathLookup::Kind;
  using Node = std::pair<dev_t, ino_t>;
  std::map<Node, uint32_t> identities;
  std::map<uint32_t, Node> nodes;
  for (PathLookup& lookup : digest) {
    const std::string hash = std::exchange(lookup.bytes, "");
    struct stat status = {};
    if (stat(lookup.path.c_str(), &status) != 0) {
      if (lookup.kind != Kind::nothing) {
        return std::nullopt;
      }
      continue;
    }
    const Node node = {status.st_dev, status.st_ino};
    const bool is_same_kind =
        lookup.kind == Kind::folder
            ? S_ISDIR(status.st_mode)
            : lookup.kind == Kind::file && S_ISREG(status.st_mode);
    if (!is_same_kind ||
        identities.emplace(node, lookup.identity).first->second !=
            lookup.identity ||
        nodes.emplace(lookup.identity, node).first->second != node) {
      return std::nullopt;
    }
    if (lookup.kind == Kind::file) {
      auto bytes = read_file(lookup.path, max_source_bytes);
      if (!bytes || Hasher().add(*bytes).hex() != hash) {
        return std::nullopt;
      }
      lookup.bytes = std::move(*bytes);
    }
  }
  return digest;
}

}  // namespace metalloid::msl
