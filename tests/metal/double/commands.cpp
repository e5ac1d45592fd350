// The device, buffers, queues and encoders. Work runs only when it is waited
// for, so a missing wait shows as a wrong result.
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <utility>

#include "metal/double/objects.h"

namespace metal_double {
namespace {

constexpr uint64_t max_buffer_bytes = uint64_t{6} << 30;
constexpr size_t max_unfinished = 64;
constexpr uint64_t private_storage = 2;
constexpr uint64_t untracked = 1;
constexpr uint64_t tracked = 2;

enum Status : uint8_t { fresh = 0, committed = 2, completed = 4, failed = 5 };

struct CommandBuffer;
struct Fence : Lasting {};

struct Queue : Lasting {
  std::deque<std::shared_ptr<CommandBuffer>> unfinished;
  bool has_failed = false;
};

struct CommandBuffer : Object {
  bool may_outlive_program() const override { return status == committed; }

  std::shared_ptr<Queue> queue;
  std::vector<std::function<void()>> work;
  std::vector<std::shared_ptr<Buffer>> buffers;
  std::vector<std::shared_ptr<Fence>> awaited;
  std::vector<std::shared_ptr<Fence>> updated;
  Status status = fresh;
  bool is_encoding = false;
  std::string failure;
  int64_t failure_code = 0;
};

struct Encoder : Object {
  ~Encoder() override { require(!is_open, "released without endEncoding"); }

  CommandBuffer& commands() const {
    require(is_open, "an encoder is used only until endEncoding");
    return *owner;
  }

  std::shared_ptr<Buffer> use(Id buffer) const {
    return commands().buffers.emplace_back(hold<Buffer>(buffer));
  }

  std::shared_ptr<CommandBuffer> owner;
  bool is_open = true;
};

struct BlitEncoder : Encoder {};

struct ComputeEncoder : Encoder {
  Dispatch next;
};

void run_work(CommandBuffer& commands) {
  try {
    for (const auto& step : std::exchange(commands.work, {})) {
      if (commands.failure.empty()) {
        step();
      }
    }
  } catch (const std::exception& fault) {
    commands.failure = std::string("GPU Address Fault: ") + fault.what();
    commands.failure_code = 3;
  }
}

/// A queue starts its command buffers in order, but one waits for another only
/// through a fence or a tracked buffer.
bool overtakes(const CommandBuffer& later, const CommandBuffer& earlier) {
  const auto shares = [&](bool is_tracked) {
    return std::ranges::any_of(later.buffers, [&](const auto& buffer) {
      return buffer->is_tracked == is_tracked &&
             std::ranges::count(earlier.buffers, buffer) != 0;
    });
  };
  return shares(false) && !shares(true) &&
         std::ranges::find_first_of(later.awaited, earlier.updated) ==
             later.awaited.end();
}

void run_oldest(Queue& queue) {
  const std::shared_ptr<CommandBuffer> commands = queue.unfinished.front();
  queue.unfinished.pop_front();
  if (queue.has_failed) {
    commands->failure = "Ignored (for causing prior/excessive GPU errors)";
    commands->failure_code = 4;
  } else if (!queue.unfinished.empty() &&
             overtakes(*queue.unfinished.front(), *commands)) {
    run_work(*queue.unfinished.front());
  }
  run_work(*commands);
  queue.has_failed = !commands->failure.empty();
  commands->status = queue.has_failed ? failed : completed;
}

Id new_buffer(Gpu& /*gpu*/, Arguments& in) {
  const uint64_t length = in.next();
  require(length != 0, "a buffer cannot be empty");
  void* memory = nullptr;
  if (length > max_buffer_bytes || controls().is_out_of_memory ||
      posix_memalign(&memory, 256, length) != 0) {
    return 0;
  }
  auto& buffer = make<Buffer>();
  buffer.storage = {memory, std::free};
  buffer.data = static_cast<std::byte*>(memory);
  buffer.length = length;
  const uint64_t options = in.next();
  buffer.is_private = (options >> 4 & 15) == private_storage;
  buffer.is_tracked = (options >> 8 & 3) != untracked;
  return buffer.id;
}

Id new_buffer_no_copy(Gpu& /*gpu*/, Arguments& in) {
  const uint64_t address = in.next();
  const uint64_t length = in.next();
  if ((address | length) % static_cast<uint64_t>(getpagesize()) != 0) {
    return 0;
  }
  auto& buffer = make<Buffer>();
  buffer.data = reinterpret_cast<std::byte*>(address);
  buffer.length = length;
  return buffer.id;
}

void add_device_methods() {
  method<Gpu>("name", [](auto&, auto&) { return new_string("Test double"); });
  method<Gpu>("supportsFamily:", [](auto&, Arguments& in) {
    const uint64_t family = in.next();
    return family == 5001 || (family == 5002 && controls().is_macos_26);
  });
  method<Gpu>("newFence", [](auto&, auto&) { return make<Fence>().id; });
  method<Gpu>("maxThreadgroupMemoryLength",
              [](auto&, auto&) { return threadgroup_memory_bytes; });
  method<Gpu>("maxBufferLength", [](auto&, auto&) { return max_buffer_bytes; });
  method<Gpu>("recommendedMaxWorkingSetSize",
              [](auto&, auto&) { return 2 * max_buffer_bytes; });
  method<Gpu>("newCommandQueue", [](auto&, auto&) { return make<Queue>().id; });
  method<Gpu>("newBufferWithLength:options:", new_buffer);
  method<Gpu>("newBufferWithBytesNoCopy:length:options:deallocator:",
              new_buffer_no_copy);
  method<Buffer>("length", [](auto& self, auto&) { return self.length; });
  method<Buffer>("contents", [](auto& self, auto&) {
    require(!self.is_private, "a private buffer has no contents");
    return self.data;
  });
  method<Buffer>("storageMode", [](auto& self, auto&) {
    return self.is_private ? private_storage : 0;
  });
  method<Buffer>("hazardTrackingMode", [](auto& self, auto&) {
    return self.is_tracked ? tracked : untracked;
  });
  method<Buffer>("gpuAddress", [](auto& self, auto&) {
    return reinterpret_cast<uintptr_t>(self.data) + gpu_address_tag;
  });
}

template <class Kind>
Id new_encoder(CommandBuffer& commands, Arguments& /*in*/) {
  require(commands.status == fresh && !commands.is_encoding,
          "one encoder at a time, before the commit");
  commands.is_encoding = true;
  auto& encoder = make<Kind>();
  encoder.owner = hold<CommandBuffer>(commands.id);
  return autorelease(encoder.id);
}

void add_queue_methods() {
  method<Queue>("commandBuffer", [](Queue& self, auto&) {
    require(self.unfinished.size() < max_unfinished, "a full queue blocks");
    auto& commands = make<CommandBuffer>();
    commands.queue = hold<Queue>(self.id);
    return autorelease(commands.id);
  });
  method<CommandBuffer>("computeCommandEncoder", new_encoder<ComputeEncoder>);
  method<CommandBuffer>("blitCommandEncoder", new_encoder<BlitEncoder>);
  method<CommandBuffer>("commit", [](CommandBuffer& self, auto&) {
    require(self.status == fresh && !self.is_encoding,
            "one commit, after endEncoding");
    self.status = committed;
    ++controls().commits;
    self.failure.swap(controls().next_failure);
    self.failure_code = controls().next_failure_code;
    self.queue->unfinished.push_back(hold<CommandBuffer>(self.id));
  });
  method<CommandBuffer>("waitUntilCompleted", [](CommandBuffer& self, auto&) {
    require(self.status != fresh, "waiting before the commit never ends");
    while (self.status == committed) {
      run_oldest(*self.queue);
    }
  });
  method<CommandBuffer>("status",
                        [](auto& self, auto&) { return self.status; });
  method<CommandBuffer>("error", [](auto& self, auto&) {
    return self.status == failed ? new_failure(self.failure, self.failure_code)
                                 : 0;
  });
}

void end_encoding(Encoder& encoder, Arguments& /*in*/) {
  encoder.commands().is_encoding = false;
  encoder.is_open = false;
}

template <class Kind>
void add_encoder_methods() {
  method<Kind>("endEncoding", end_encoding);
  method<Kind>("waitForFence:", [](Kind& self, Arguments& in) {
    require(self.commands().work.empty(), "a fence comes before its work");
    self.commands().awaited.push_back(hold<Fence>(in.next()));
  });
  method<Kind>("updateFence:", [](Kind& self, Arguments& in) {
    self.commands().updated.push_back(hold<Fence>(in.next()));
  });
}

void set_slot(ComputeEncoder& encoder, Slot slot, uint64_t index) {
  require(index < buffer_slots, "a buffer's index must be under 31");
  encoder.next.slots[index] = std::move(slot);
}

void add_compute_methods() {
  using Self = ComputeEncoder;
  add_encoder_methods<Self>();
  method<Self>("setComputePipelineState:", [](Self& self, Arguments& in) {
    self.next.pipeline = hold<Pipeline>(in.next());
  });
  method<Self>("setBuffer:offset:atIndex:", [](Self& self, Arguments& in) {
    const Slot slot{self.use(in.next()), in.next()};
    require(slot.offset < slot.buffer->length, "an offset must be inside");
    set_slot(self, slot, in.next());
  });
  method<Self>("setBytes:length:atIndex:", [](Self& self, Arguments& in) {
    const char* bytes = in.next<const char*>();
    const uint64_t length = in.next();
    require(length != 0 && length < 4096, "setBytes takes under 4 KB");
    set_slot(self, {.bytes = std::string(bytes, length)}, in.next());
  });
  method<Self>("setThreadgroupMemoryLength:atIndex:",
               [](Self& self, Arguments& in) {
                 const uint64_t length = in.next();
                 require(length % 16 == 0, "a length is a multiple of 16");
                 const uint64_t index = in.next();
                 self.next.memory[index] = length;
                 controls().threadgroup_memory_bytes[index] = length;
               });
  method<Self>("setTexture:atIndex:", [](Self& self, Arguments& in) {
    const auto texture = hold<Texture>(in.next());
    self.next.textures[in.next()] = texture;
  });
  method<Self>("setSamplerState:atIndex:", [](Self& self, Arguments& in) {
    const auto sampler = hold<Sampler>(in.next());
    self.next.samplers[in.next()] = sampler;
  });
  method<Self>("useResource:usage:", [](Self& self, Arguments& in) {
    self.next.resident.push_back(self.use(in.next()));
  });
  method<Self>("dispatchThreads:threadsPerThreadgroup:", [](Self& self,
                                                            Arguments& in) {
    require(self.next.pipeline != nullptr, "a dispatch needs a pipeline");
    self.next.threads = in.next<Size>();
    self.next.group = in.next<Size>();
    self.commands().work.emplace_back([next = self.next] { execute(next); });
    ++controls().dispatches;
  });
}

std::byte* blit_range(const Buffer& buffer, uint64_t offset, uint64_t size) {
  require(offset + size <= buffer.length, "a blit must be inside its buffer");
  require((offset | size) % 4 == 0, "a blit works in multiples of 4 bytes");
  return buffer.data + offset;
}

void read_buffer_side(BlitEncoder& encoder, Arguments& in, TextureBlit& blit) {
  blit.buffer = encoder.use(in.next());
  blit.offset = in.next();
  blit.row_bytes = in.next();
  require(in.next() == 0, "a blit of one image has no bytes per image");
}

void read_texture_side(Arguments& in, TextureBlit& blit) {
  blit.texture = hold<Texture>(in.next());
  blit.layer = in.next();
  require(in.next() == 0, "a texture has one level");
  blit.origin = in.next<Size>();
}

void add_blit_methods() {
  using Self = BlitEncoder;
  add_encoder_methods<Self>();
  method<Self>("copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:",
               [](Self& self, Arguments& in) {
                 const Slot from{self.use(in.next()), in.next()};
                 const Slot to{self.use(in.next()), in.next()};
                 self.commands().work.emplace_back([=, size = in.next()] {
                   std::memcpy(blit_range(*to.buffer, to.offset, size),
                               blit_range(*from.buffer, from.offset, size),
                               size);
                 });
               });
  method<Self>(
      "copyFromBuffer:sourceOffset:sourceBytesPerRow:sourceBytesPerImage:"
      "sourceSize:toTexture:destinationSlice:destinationLevel:"
      "destinationOrigin:",
      [](Self& self, Arguments& in) {
        TextureBlit blit;
        read_buffer_side(self, in, blit);
        blit.size = in.next<Size>();
        read_texture_side(in, blit);
        self.commands().work.emplace_back([blit] { blit.run(true); });
      });
  method<Self>(
      "copyFromTexture:sourceSlice:sourceLevel:sourceOrigin:sourceSize:"
      "toBuffer:destinationOffset:destinationBytesPerRow:"
      "destinationBytesPerImage:",
      [](Self& self, Arguments& in) {
        TextureBlit blit;
        read_texture_side(in, blit);
        blit.size = in.next<Size>();
        read_buffer_side(self, in, blit);
        self.commands().work.emplace_back([blit] { blit.run(false); });
      });
  method<Self>("fillBuffer:range:value:", [](Self& self, Arguments& in) {
    struct Range {
      uint64_t location, length;
    };
    const auto buffer = self.use(in.next());
    const auto range = in.next<Range>();
    self.commands().work.emplace_back([=, byte = in.next<int>()] {
      std::memset(blit_range(*buffer, range.location, range.length), byte,
                  range.length);
    });
  });
}

}  // namespace

bool Buffer::may_outlive_program() const {
  bool is_in_use = false;
  for_each_object([&](const Object& object) {
    const auto* commands = dynamic_cast<const CommandBuffer*>(&object);
    is_in_use |= commands != nullptr && commands->status == committed &&
                 std::ranges::any_of(commands->buffers, [&](const auto& used) {
                   return used.get() == this;
                 });
  });
  return is_in_use;
}

void add_command_methods() {
  add_device_methods();
  add_queue_methods();
  add_compute_methods();
  add_blit_methods();
}

}  // namespace metal_double
