#pragma once

#include <map>
#include <optional>
#include <vector>

#include "metal/double/runtime.h"
#include "metalloid/kernel.h"
#include "prelude/entry/textures.h"

namespace metal_double {

inline constexpr uint64_t buffer_slots = 31;
inline constexpr uint64_t threadgroup_memory_bytes = 32768;

/// What a back end or a cache of kernels keeps for the life of the process.
struct Lasting : Object {
  bool may_outlive_program() const override { return true; }
};

struct Gpu : Lasting {};

struct Pipeline : Lasting {
  std::optional<metalloid::Kernel> kernel;
  uint64_t max_group_size = 0;
};

struct Buffer : Object {
  /// Only while work that nobody has waited for uses it.
  bool may_outlive_program() const override;

  std::shared_ptr<void> storage;
  std::byte* data = nullptr;
  uint64_t length = 0;
  bool is_private = false;

  /// If not, only a fence orders the command buffers that use it.
  bool is_tracked = true;
};

/// A buffer's GPU address is its host address with this added.
inline constexpr uint64_t gpu_address_tag = uint64_t{0x5a17} << 48;

struct Slot {
  std::shared_ptr<Buffer> buffer;
  uint64_t offset = 0;
  std::string bytes;
};

struct Texture : Object {
  /// An MTLTextureType and an MTLTextureUsage.
  uint64_t type = 0;
  uint64_t usage = 0;
  __rt::TextureLayout layout{};
  std::vector<std::byte> bytes;
};

struct Sampler : Object {
  __rt::SamplerState state{};
};

struct TextureBlit {
  void run(bool is_to_texture) const;

  std::shared_ptr<Buffer> buffer;
  uint64_t offset = 0;
  uint64_t row_bytes = 0;
  std::shared_ptr<Texture> texture;
  uint64_t layer = 0;
  Size origin{};
  Size size{};
};

struct Dispatch {
  std::shared_ptr<Pipeline> pipeline;
  std::map<uint64_t, Slot> slots;
  std::map<uint64_t, std::shared_ptr<Texture>> textures;
  std::map<uint64_t, std::shared_ptr<Sampler>> samplers;
  std::map<uint32_t, uint64_t> memory;
  std::vector<std::shared_ptr<Buffer>> resident;
  Size threads{};
  Size group{};
};

/// Runs it on the CPU back end. Throws where the GPU would fault.
void execute(const Dispatch& dispatch);

}  // namespace metal_double
