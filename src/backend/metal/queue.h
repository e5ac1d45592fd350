#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "backend/backend.h"
#include "backend/metal/buffers.h"
#include "backend/metal/byte_copy.h"
#include "base/once_map.h"

namespace metalloid::backend::metal {

/// One command buffer while it is being filled.
struct Commands {
  Id encoder = nullptr;

  /// Kept until it has run.
  std::vector<Object> resources;
  bool must_finish = false;
  bool has_untracked = false;

  Id keep(const Region& region) {
    must_finish = must_finish || region.is_borrowed;
    has_untracked = has_untracked || region.is_untracked;
    return resources.emplace_back(region.buffer).get();
  }
};

class CommandQueue final : public Queue {
 public:
  /// With no `foreign` queue, it makes one.
  CommandQueue(Object device, Buffers& buffers, Id foreign = nullptr);
  ~CommandQueue() override;

  /// Commits one command buffer. `name` stands for it in errors.
  void submit(std::string name, Method<Id()> make_encoder,
              const std::function<void(Commands&)>& encode);

  void wait() override;
  void copy(void* to, const void* from, uint64_t size_bytes) override;
  void fill(void* to, uint8_t byte, uint64_t size_bytes) override;
  void read(void* host, const void* from, uint64_t size_bytes) override;
  void write(void* to, const void* host, uint64_t size_bytes) override;
  Memory scratch(uint64_t size_bytes) override;
  void* native_handle() const override;

 private:
  struct Pending {
    Object commands;
    std::string name;
    std::vector<Object> resources;
  };

  Object fresh_queue() const;
  Object fresh_fence() const;
  Object fresh_commands() const;
  void retire_oldest();
  void retire_all();
  void blit(const Region& to, const Region& from, uint64_t size_bytes);
  void copy_bytes(const Region& to, const Region& from, uint64_t size_bytes,
                  uint64_t from_step);

  Object device_;
  Buffers& buffers_;
  bool is_foreign_;
  mutable std::mutex mutex_;
  Object queue_;

  /// Orders our command buffers, which a queue does only for tracked buffers.
  Object fence_ = fresh_fence();
  OnceMap<int, ByteCopy> byte_copy_;
  std::deque<Pending> pending_;

  /// What the next wait reports: the first cause, and all the work that failed.
  std::string failure_;
  std::vector<std::string> failed_;
};

}  // namespace metalloid::backend::metal
