#include "metal/naive.h"

#include <algorithm>

namespace metalloid::test {

using namespace backend::metal;

NaiveMetal::NaiveMetal() : device_(adopted(System::get().create_device())) {}

Object NaiveMetal::compile(const std::string& source, const std::string& name) {
  Id error = nullptr;
  const Object library =
      adopted(send(device(), new_library, string_of(source),
                   new_instance("MTLCompileOptions").get(), &error));
  if (!library) {
    error_ = description_of(error);
    return nullptr;
  }
  const Object function =
      adopted(send(library.get(), new_function, string_of(name),
                   new_instance("MTLFunctionConstantValues").get(), &error));
  const Object descriptor = new_instance("MTLComputePipelineDescriptor");
  send(descriptor.get(), set_compute_function, function.get());
  return adopted(
      send(device(), new_pipeline, descriptor.get(), 0, nullptr, &error));
}

std::vector<uint32_t> NaiveMetal::run(const std::string& source,
                                      const std::string& name, uint64_t count,
                                      uint64_t threads, uint64_t group) {
  const AutoreleasePool pool;
  Object& pipeline = pipelines_[name];
  if (!pipeline) {
    pipeline = compile(source, name);
  }
  const Object out = adopted(send(device(), new_buffer, count * 4, 0));
  auto* values = static_cast<uint32_t*>(send(out.get(), buffer_contents));
  std::fill_n(values, count, 0);
  if (pipeline) {
    const Object queue = adopted(send(device(), new_command_queue));
    Id commands = send(queue.get(), command_buffer);
    Id encoder = send(commands, compute_encoder);
    send(encoder, set_pipeline, pipeline.get());
    send(encoder, set_buffer, out.get(), 0, 0);
    send(encoder, dispatch_threads, {threads, 1, 1}, {group, 1, 1});
    send(encoder, end_encoding);
    send(commands, commit);
    send(commands, wait_until_completed);
  }
  return {values, values + count};
}

}  // namespace metalloid::test
