#pragma once

#include <vector>

#include "backend/metal/queue.h"
#include "compiler/resources.h"

namespace metalloid::backend::metal {

/// One launch's MTLTextures and MTLSamplerStates. Metal lays a texture out as
/// it likes, so each is a copy of its array.
class LaunchResources {
 public:
  /// What Metal cannot bind is an ArgumentError. Both must outlive this.
  LaunchResources(const msl::Entry& entry, const Launch& launch, Id device,
                  const Buffers& buffers);

  /// These two take a blit encoder.
  void copy_in(Commands& commands) const;
  void copy_out(Commands& commands) const;

  void bind(Commands& commands) const;

 private:
  struct Bound {
    const msl::EntryParameter* parameter;
    Object object;

    /// A texture's array, from its first texel.
    Region region = {};
    __rt::TextureLayout layout = {};
  };

  /// Rows that one blit can move.
  struct Band {
    UInteger offset_bytes;
    UInteger row_bytes;
    Size size;
    UInteger layer;
    Origin origin;
  };

  static std::vector<Band> bands_of(const Bound& texture);

  [[noreturn]] void refuse(const msl::EntryParameter& parameter,
                           const std::string& rest) const;
  void check_texture(size_t position, const __rt::TextureLayout& layout) const;
  Object make_texture(const msl::EntryParameter& parameter,
                      const __rt::TextureLayout& layout) const;
  Object make_sampler(const msl::EntryParameter& parameter,
                      __rt::SamplerState state) const;

  const msl::Entry& entry_;
  const Launch& launch_;
  Id device_;
  std::vector<Bound> textures_;
  std::vector<Bound> samplers_;
};

}  // namespace metalloid::backend::metal
