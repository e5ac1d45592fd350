#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <string>

#include "backend/backend.h"
#include "backend/cuda/context.h"

namespace metalloid::backend::cuda {

class CudaQueue final : public Queue,
                        public std::enable_shared_from_this<CudaQueue> {
 public:
  /// A new stream, which the legacy default stream orders itself with.
  explicit CudaQueue(Context& context);

  /// Someone else's stream, or with null the legacy default stream.
  CudaQueue(Context& context, Handle stream)
      : context_(context), stream_(stream) {}

  ~CudaQueue() override;
  CudaQueue(const CudaQueue&) = delete;
  CudaQueue& operator=(const CudaQueue&) = delete;

  void wait() override;
  void copy(void* to, const void* from, uint64_t size_bytes) override;
  void fill(void* to, uint8_t byte, uint64_t size_bytes) override;
  void read(void* host, const void* from, uint64_t size_bytes) override;
  void write(void* to, const void* host, uint64_t size_bytes) override;
  Memory scratch(uint64_t size_bytes) override;
  void* native_handle() const override { return stream_; }
  double seconds_of(const std::function<void()>& work) override;

  const Context& context() const { return context_; }

  /// The context must be current.
  bool is_capturing() const;

  /// A copy of pageable host memory, made without waiting for the stream.
  Memory upload(const void* host, uint64_t size_bytes);

  /// Throws the fault of an earlier launch on this GPU, if one has had any. The
  /// context must be current.
  void throw_earlier_fault() {
    if (context_.fault_report().has_fault()) {
      // Its other threads would report it again.
      if (!is_capturing()) {
        wait();
      }
      context_.fault_report().throw_fault();
    }
  }

  /// For the text of a later failure. The name must outlive the context.
  void note_launch(const std::string& kernel);

  /// Like Driver::check, and names the kernels in flight.
  void check(Status result, std::string_view operation) const {
    if (result != status::success) {
      context_.driver().fail(result, operation, kernels_in_flight());
    }
  }

 private:
  std::string kernels_in_flight() const;

  Context& context_;
  Handle stream_ = nullptr;
  bool owns_stream_ = false;

  /// The first few distinct kernels since the last wait, then the latest.
  std::array<std::atomic<const std::string*>, 8> recent_{};
};

}  // namespace metalloid::backend::cuda
