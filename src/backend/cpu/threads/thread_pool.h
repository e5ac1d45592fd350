#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <vector>

#include "backend/cpu/threads/background_thread.h"

namespace metalloid::backend::cpu {

/// Threads that help whoever asks. They start when first wanted, and live as
/// long as the process.
class ThreadPool : public OnePerProcess<ThreadPool> {
 public:
  class Job {
   public:
    virtual ~Job() = default;

    /// Returns when the job has no work left to hand out.
    virtual void help() noexcept = 0;

   private:
    friend class ThreadPool;
    uint32_t wanted_ = 0;
    std::atomic<uint32_t> helpers_ = 0;
  };

  /// Asks for this many helpers. Fewer may come, or none.
  void offer(Job& job, uint32_t helpers);

  /// Starts a helper for this job alone, whatever the pool's own are busy with.
  /// False if the system has no more threads. A helper may call it too.
  bool add_helper(Job& job);

  /// Lets no more helpers in, and waits for those inside. False if they still
  /// are after `patience`; the job must live until this has been true.
  bool withdraw(Job& job, std::chrono::milliseconds patience);

 private:
  Job& take_job();
  void help_with(Job& job);
  [[noreturn]] void serve();

  std::mutex mutex_;
  std::condition_variable offered_;
  std::condition_variable left_;
  std::vector<Job*> jobs_;
  std::atomic<bool> has_jobs_ = false;
  uint32_t thread_count_ = 0;
};

}  // namespace metalloid::backend::cpu
