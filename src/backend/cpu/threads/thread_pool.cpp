#include "backend/cpu/threads/thread_pool.h"

#include <thread>

namespace metalloid::backend::cpu {
namespace {

/// Going to sleep and being woken costs about as much as this wait, and
/// launches tend to come one after another.
template <class Condition>
void wait_briefly_for(const Condition& is_met) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::microseconds(50);
  while (!is_met() && Clock::now() < deadline) {
    std::this_thread::yield();
  }
}

}  // namespace

void ThreadPool::offer(Job& job, uint32_t helpers) {
  {
    const std::lock_guard lock(mutex_);
    while (thread_count_ < helpers &&
           start_background_thread([this] { serve(); })) {
      ++thread_count_;
    }
    job.wanted_ = helpers;
    jobs_.push_back(&job);
    has_jobs_ = true;
  }
  for (uint32_t woken = 0; woken < helpers; ++woken) {
    offered_.notify_one();
  }
}

bool ThreadPool::withdraw(Job& job, std::chrono::milliseconds patience) {
  const auto is_empty = [&] { return job.helpers_ == 0; };
  std::unique_lock lock(mutex_);
  std::erase(jobs_, &job);
  has_jobs_ = !jobs_.empty();
  lock.unlock();
  wait_briefly_for(is_empty);
  lock.lock();
  return left_.wait_for(lock, patience, is_empty);
}

bool ThreadPool::add_helper(Job& job) {
  const std::lock_guard lock(mutex_);
  const bool has_started =
      start_background_thread([this, &job] { help_with(job); });
  job.helpers_ += has_started ? 1 : 0;
  return has_started;
}

ThreadPool::Job& ThreadPool::take_job() {
  wait_briefly_for([&] { return has_jobs_.load(); });
  std::unique_lock lock(mutex_);
  offered_.wait(lock, [&] { return !jobs_.empty(); });
  Job& job = *jobs_.front();
  ++job.helpers_;
  if (--job.wanted_ == 0) {
    jobs_.erase(jobs_.begin());
    has_jobs_ = !jobs_.empty();
  }
  return job;
}

void ThreadPool::help_with(Job& job) {
  job.help();
  const std::lock_guard lock(mutex_);
  // A helper that has seen the end must not be handed the same job again.
  std::erase(jobs_, &job);
  has_jobs_ = !jobs_.empty();
  if (--job.helpers_ == 0) {
    left_.notify_all();
  }
}

void ThreadPool::serve() {
  for (;;) {
    help_with(take_job());
  }
}

}  // namespace metalloid::backend::cpu
