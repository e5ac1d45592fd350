#include "backend/cpu/threads/background_thread.h"

#include <pthread.h>

#include <csignal>

namespace metalloid::backend::cpu {

bool start_background_thread(std::function<void()> work) {
  using Work = std::function<void()>;
  // The program's signals go to its own threads; a kernel's faults stay here.
  sigset_t blocked;
  sigset_t previous;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF}) {
    sigdelset(&blocked, fault);
  }
  auto* owned = new Work(std::move(work));
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  pthread_t thread = {};
  const int status = pthread_create(
      &thread, nullptr,
      [](void* argument) -> void* {
        const std::unique_ptr<Work> run(static_cast<Work*>(argument));
        (*run)();
        return nullptr;
      },
      owned);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  if (status == 0) {
    pthread_detach(thread);
  } else {
    delete owned;
  }
  return status == 0;
}

}  // namespace metalloid::backend::cpu
