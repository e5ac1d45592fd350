#include "base/hash.h"

#include <xxhash.h>

#include "base/format.h"

namespace metalloid {

struct Hasher::State {
  XXH3_state_t xxh3;
};

Hasher::Hasher() : state_(std::make_unique<State>()) {
  XXH3_128bits_reset(&state_->xxh3);
}

Hasher::~Hasher() = default;

Hasher& Hasher::add(std::string_view field) {
  add(field.size());
  XXH3_128bits_update(&state_->xxh3, field.data(), field.size());
  return *this;
}

Hasher& Hasher::add(uint64_t field) {
  XXH3_128bits_update(&state_->xxh3, &field, sizeof(field));
  return *this;
}

std::string Hasher::hex() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(&state_->xxh3);
  return formatted("{:016x}{:016x}", hash.high64, hash.low64);
}

uint64_t quick_hash(std::span<const std::byte> bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

}  // namespace metalloid
