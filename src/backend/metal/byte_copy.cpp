#include "backend/metal/byte_copy.h"

#include <algorithm>
#include <array>

#include "metalloid/error.h"

namespace metalloid::backend::metal {
namespace {

constexpr uint64_t most_threads = 1 << 20;

constexpr const char* byte_copy_source = R"(
kernel void copy_bytes(device unsigned char* to [[buffer(0)]],
                       device const unsigned char* from [[buffer(1)]],
                       constant unsigned long* size_and_step [[buffer(2)]],
                       unsigned first [[thread_position_in_grid]],
                       unsigned threads [[threads_per_grid]]) {
  for (unsigned long at = first; at < size_and_step[0]; at += threads) {
    to[at] = from[at * size_and_step[1]];
  }
})";

}  // namespace

ByteCopy::ByteCopy(Id device) {
  const AutoreleasePool pool;
  Id error = nullptr;
  const auto checked = [&](Id made) {
    if (made == nullptr) {
      throw DeviceError("[copy] Metal cannot compile a copy of single bytes (" +
                        description_of(error) +
                        "). Keep offsets and sizes to multiples of 4.");
    }
    return adopted(made);
  };
  const Object library =
      checked(send(device, new_library, string_of(byte_copy_source),
                   new_instance("MTLCompileOptions").get(), &error));
  const Object function =
      checked(send(library.get(), new_function, string_of("copy_bytes"),
                   new_instance("MTLFunctionConstantValues").get(), &error));
  const Object descriptor = new_instance("MTLComputePipelineDescriptor");
  send(descriptor.get(), set_compute_function, function.get());
  pipeline_ = checked(send(device, new_pipeline, descriptor.get(),
                           PipelineOptionNone, nullptr, &error));
}

void ByteCopy::encode(Id encoder, const Region& to, const Region& from,
                      uint64_t size_bytes, uint64_t from_step) const {
  const std::array size_and_step = {size_bytes, from_step};
  send(encoder, set_pipeline, pipeline_.get());
  send(encoder, set_buffer, to.buffer.get(), to.offset_bytes, 0);
  send(encoder, set_buffer, from.buffer.get(), from.offset_bytes, 1);
  send(encoder, set_bytes, size_and_step.data(), sizeof(size_and_step), 2);
  send(encoder, dispatch_threads, {std::min(size_bytes, most_threads), 1, 1},
       {send(pipeline_.get(), execution_width), 1, 1});
}

}  // namespace metalloid::backend::metal
