#include "backend/cpu/thread_pool.h"

#include <pthread.h>

#include <csignal>
#include <memory>
#include <thread>

#include "base/fork_safe_mutex.h"

namespace metalloid::backend::cpu {
namespace {

// The default on macOS is less than a kernel may use.
constexpr size_t thread_stack_bytes = size_t{8} << 20;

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

ThreadPool& ThreadPool::of_this_process() {
  static std::atomic<ThreadPool*> shared = nullptr;
  ThreadPool* pool = shared.load();
  if (pool == nullptr || pool->generation_ != fork_generation()) {
    std::unique_ptr<ThreadPool> fresh(new ThreadPool(fork_generation()));
    if (shared.compare_exchange_strong(pool, fresh.get())) {
      pool = fresh.release();
    }
  }
  return *pool;
}

void ThreadPool::offer(Job& job, uint32_t helpers) {
  {
    const std::lock_guard lock(mutex_);
    while (thread_count_ < helpers && start_thread()) {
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

bool ThreadPool::start_thread() {
  // The program's signals go to its own threads; a kernel's faults stay here.
  sigset_t blocked;
  sigset_t previous;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF}) {
    sigdelset(&blocked, fault);
  }
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, thread_stack_bytes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  pthread_t thread = {};
  const int status = pthread_create(
      &thread, &attributes,
      [](void* pool) -> void* { static_cast<ThreadPool*>(pool)->serve(); },
      this);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  pthread_attr_destroy(&attributes);
  return status == 0;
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

void ThreadPool::serve() {
  for (;;) {
    Job& job = take_job();
    job.help();
    const std::lock_guard lock(mutex_);
    // A helper that has seen the end must not be handed the same job again.
    std::erase(jobs_, &job);
    has_jobs_ = !jobs_.empty();
    if (--job.helpers_ == 0) {
      left_.notify_all();
    }
  }
}

}  // namespace metalloid::backend::cpu
