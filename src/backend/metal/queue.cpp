#include "backend/metal/queue.h"

#include <cstring>
#include <utility>

#include "base/format.h"
#include "base/log.h"
#include "metalloid/error.h"

namespace metalloid::backend::metal {
namespace {

// With 64 unfinished, asking a queue for another command buffer blocks.
constexpr size_t max_pending = 48;

// On macOS, blits work in multiples of this.
constexpr uint64_t blit_step_bytes = 4;

std::string explain_failure(Id error) {
  std::string_view remedy =
      "If another program caused a GPU reset, run it again";
  const auto code = static_cast<UInteger>(send(error, error_code));
  const std::string cause = description_of(error);
  if (code == CommandBufferErrorTimeout ||
      cause.find("Interactivity") != std::string::npos) {
    remedy = "The watchdog ends long work: split it into shorter launches";
  } else if (code == CommandBufferErrorPageFault) {
    remedy = "Look for an access out of bounds, with `metalloid check`";
  } else if (code == CommandBufferErrorOutOfMemory) {
    remedy = "Free some arrays, or work in smaller pieces";
  }
  return formatted("{}. Its results are undefined. {}", cause, remedy);
}

}  // namespace

CommandQueue::CommandQueue(Object device, Buffers& buffers, Id foreign)
    : device_(std::move(device)),
      buffers_(buffers),
      is_foreign_(foreign != nullptr),
      queue_(is_foreign_ ? retained(foreign) : fresh_queue()) {}

CommandQueue::~CommandQueue() {
  const AutoreleasePool pool;
  while (!pending_.empty()) {
    retire_oldest();
  }
  if (!failed_.empty()) {
    write_log_line(formatted("Metal aborted {}, which nothing waited for: {}.",
                             failed_.front(), failure_));
  }
}

Object CommandQueue::fresh_queue() const {
  const AutoreleasePool pool;
  Object queue = adopted(send(device_.get(), new_command_queue));
  if (!queue) {
    throw DeviceError(
        "[stream] Metal cannot make another command queue. Use fewer streams.");
  }
  return queue;
}

Object CommandQueue::fresh_fence() const {
  const AutoreleasePool pool;
  Object fence = adopted(send(device_.get(), new_fence));
  if (!fence) {
    throw DeviceError(
        "[stream] Metal cannot make another fence. Use fewer streams.");
  }
  return fence;
}

Object CommandQueue::fresh_commands() const {
  Object commands = retained(send(queue_.get(), command_buffer));
  if (!commands) {
    throw DeviceError(
        "[launch] Metal cannot make a command buffer. Free some arrays.");
  }
  return commands;
}

void CommandQueue::submit(std::string name, Method<Id()> make_encoder,
                          const std::function<void(Commands&)>& encode) {
  const AutoreleasePool pool;
  std::unique_lock lock(mutex_);
  while (!pending_.empty() &&
         (pending_.size() >= max_pending ||
          send(pending_.front().commands.get(), command_status) >=
              CommandBufferStatusCompleted)) {
    retire_oldest();
  }
  Object buffer = fresh_commands();
  Commands commands{send(buffer.get(), make_encoder)};
  if (commands.encoder == nullptr) {
    throw DeviceError(
        formatted("[launch] Metal cannot encode {}. Free some arrays.", name));
  }
  send(commands.encoder, wait_for_fence, fence_.get());
  try {
    encode(commands);
  } catch (...) {
    // Metal aborts if an encoder is freed while it is open.
    send(commands.encoder, end_encoding);
    throw;
  }
  send(commands.encoder, update_fence, fence_.get());
  send(commands.encoder, end_encoding);
  if (is_foreign_ && commands.has_untracked) {
    // The queue's owner knows nothing of our fence, before or after.
    retire_all();
    commands.must_finish = true;
  }
  send(buffer.get(), commit);
  pending_.push_back(
      {std::move(buffer), std::move(name), std::move(commands.resources)});
  lock.unlock();
  if (commands.must_finish) {
    wait();
  }
}

/// The status means nothing until after the wait.
void CommandQueue::retire_oldest() {
  const Pending oldest = std::move(pending_.front());
  pending_.pop_front();
  send(oldest.commands.get(), wait_until_completed);
  if (send(oldest.commands.get(), command_status) ==
      CommandBufferStatusCompleted) {
    return;
  }
  if (failed_.empty()) {
    failure_ = explain_failure(send(oldest.commands.get(), command_error));
  }
  if (std::ranges::find(failed_, oldest.name) == failed_.end()) {
    failed_.push_back(oldest.name);
  }
}

void CommandQueue::retire_all() {
  if (is_foreign_) {
    pending_.push_back({fresh_commands(), "the queue's own work"});
    send(pending_.back().commands.get(), commit);
  }
  while (!pending_.empty()) {
    retire_oldest();
  }
}

void CommandQueue::wait() {
  const AutoreleasePool pool;
  const std::scoped_lock lock(mutex_);
  retire_all();
  if (failed_.empty()) {
    return;
  }
  std::string names;
  for (const std::string& name : std::exchange(failed_, {})) {
    names += (names.empty() ? "" : ", ") + name;
  }
  // Metal may ignore all later work of a queue that has caused errors.
  if (!is_foreign_) {
    queue_ = fresh_queue();
  }
  fence_ = fresh_fence();
  throw DeviceError(formatted("[wait] Metal aborted {}: {}.", names, failure_));
}

void CommandQueue::copy_bytes(const Region& to, const Region& from,
                              uint64_t size_bytes, uint64_t from_step) {
  const ByteCopy& kernel =
      byte_copy_.get(0, [&] { return ByteCopy(device_.get()); });
  submit("a copy", compute_encoder, [&](Commands& commands) {
    commands.keep(to);
    commands.keep(from);
    commands.resources.push_back(kernel.pipeline());
    kernel.encode(commands.encoder, to, from, size_bytes, from_step);
  });
}

void CommandQueue::blit(const Region& to, const Region& from,
                        uint64_t size_bytes) {
  if ((to.offset_bytes | from.offset_bytes | size_bytes) % blit_step_bytes !=
      0) {
    copy_bytes(to, from, size_bytes, 1);
    return;
  }
  submit("a copy", blit_encoder, [&](Commands& commands) {
    send(commands.encoder, copy_buffer, commands.keep(from), from.offset_bytes,
         commands.keep(to), to.offset_bytes, size_bytes);
  });
}

void CommandQueue::copy(void* to, const void* from, uint64_t size_bytes) {
  const AutoreleasePool pool;
  const Region target = buffers_.find(to, size_bytes);
  const Region source = buffers_.find(from, size_bytes);
  const uint64_t bits = target.offset_bytes | source.offset_bytes | size_bytes;
  if (bits % blit_step_bytes != 0 && target.is_shared && source.is_shared) {
    wait();
    std::memcpy(to, from, size_bytes);
  } else {
    blit(target, source, size_bytes);
  }
}

void CommandQueue::fill(void* to, uint8_t byte, uint64_t size_bytes) {
  const AutoreleasePool pool;
  const Region target = buffers_.find(to, size_bytes);
  if ((target.offset_bytes | size_bytes) % blit_step_bytes != 0) {
    if (target.is_shared) {
      wait();
      std::memset(to, byte, size_bytes);
    } else {
      const Object source = buffers_.temporary(1);
      std::memset(send(source.get(), buffer_contents), byte, 1);
      copy_bytes(target, {source}, size_bytes, 0);
    }
    return;
  }
  submit("a fill", blit_encoder, [&](Commands& commands) {
    send(commands.encoder, fill_buffer, commands.keep(target),
         {target.offset_bytes, size_bytes}, byte);
  });
}

void CommandQueue::read(void* host, const void* from, uint64_t size_bytes) {
  const AutoreleasePool pool;
  const Region source = buffers_.find(from, size_bytes);
  Object staging;
  if (!source.is_shared) {
    staging = buffers_.temporary(size_bytes);
    blit({staging}, source, size_bytes);
    from = send(staging.get(), buffer_contents);
  }
  wait();
  std::memcpy(host, from, size_bytes);
}

void CommandQueue::write(void* to, const void* host, uint64_t size_bytes) {
  const AutoreleasePool pool;
  const Region target = buffers_.find(to, size_bytes);
  wait();
  if (target.is_shared) {
    std::memcpy(to, host, size_bytes);
    return;
  }
  const Object staging = buffers_.temporary(size_bytes);
  std::memcpy(send(staging.get(), buffer_contents), host, size_bytes);
  blit(target, {staging}, size_bytes);
  wait();
}

/// Pending work holds its buffers, so dropping one waits for nothing.
Memory CommandQueue::scratch(uint64_t size_bytes) {
  return buffers_.allocate(size_bytes);
}

void* CommandQueue::native_handle() const {
  const std::scoped_lock lock(mutex_);
  return queue_.get();
}

}  // namespace metalloid::backend::metal
