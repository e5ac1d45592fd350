#include "backend/cpu/threads/kernel_call.h"

#include <exception>
#include <optional>
#include <utility>

#include "backend/cpu/stacks.h"
#include "backend/cpu/switch.h"
#include "backend/cpu/threads/watchdog.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace metalloid::backend::cpu {
namespace {

constexpr size_t kernel_stack_bytes = size_t{8} << 20;

thread_local Supervisor* supervisor = nullptr;
thread_local bool is_in_pause = false;

/// A thread's second stack, on which its kernels run.
class KernelStack {
 public:
  static KernelStack& of_this_thread() {
    thread_local KernelStack stack;
    return stack;
  }

  KernelStack(const KernelStack&) = delete;
  KernelStack& operator=(const KernelStack&) = delete;

  void call(const CodeRange& code, void (*enter)(const void*),
            const void* argument) {
    if (!is_at_rest_) {
      reset();
    }
    is_at_rest_ = false;
    code_ = code;
    enter_ = enter;
    argument_ = argument;
    for (resume(); !is_at_rest_; resume()) {
      struct InPause {
        InPause() { is_in_pause = true; }
        ~InPause() { is_in_pause = false; }
      } const in_pause;
      if (supervisor != nullptr) {
        supervisor->on_pause(pause_);
      }
    }
    if (failure_) {
      std::rethrow_exception(std::exchange(failure_, nullptr));
    }
  }

  void pause(Pause pause) {
    pause_ = pause;
    switch_stacks(kernel_, host_);
  }

 private:
  struct Side {
    __rt::Context context{};
    const void* bottom = nullptr;
    size_t size_bytes = 0;
  };

  KernelStack() { pthread_setspecific(key(), this); }
  ~KernelStack() { pthread_setspecific(key(), nullptr); }

  /// To reach a thread_local of a shared library may allocate, which a signal's
  /// handler must not.
  static pthread_key_t key() {
    static const pthread_key_t key = [] {
      pthread_key_t made = {};
      pthread_key_create(&made, nullptr);
      return made;
    }();
    return key;
  }

  static bool on_signal(void* context) {
    auto* self = static_cast<KernelStack*>(pthread_getspecific(key()));
    if (self == nullptr || !self->is_running_) {
      return false;
    }
    if (self->code_.was_interrupted(context)) {
      self->pause(Pause::is_due);
    }
    return true;
  }

  [[noreturn]] static void serve() {
    KernelStack& self = of_this_thread();
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_finish_switch_fiber(nullptr, &self.host_.bottom,
                                    &self.host_.size_bytes);
#endif
    for (;;) {
      try {
        self.enter_(self.argument_);
      } catch (...) {
        self.failure_ = std::current_exception();
      }
      self.is_at_rest_ = true;
      switch_stacks(self.kernel_, self.host_);
    }
  }

  static void switch_stacks(Side& from, Side& to) {
#ifdef __SANITIZE_ADDRESS__
    void* frames = nullptr;
    __sanitizer_start_switch_fiber(&frames, to.bottom, to.size_bytes);
    switch_fiber(&from.context, &to.context);
    __sanitizer_finish_switch_fiber(frames, &to.bottom, &to.size_bytes);
#else
    switch_fiber(&from.context, &to.context);
#endif
  }

  /// Before the first kernel, and after one that was abandoned.
  void reset() {
    memory_.reserve(kernel_stack_bytes, 1);
    auto* top = static_cast<std::byte*>(memory_.top(0));
    kernel_ = {{.stack = top, .resume = reinterpret_cast<void*>(&serve)},
               top - kernel_stack_bytes,
               kernel_stack_bytes};
#ifdef __SANITIZE_ADDRESS__
    __asan_unpoison_memory_region(kernel_.bottom, kernel_.size_bytes);
#endif
  }

  void resume() {
    if (supervisor != nullptr && supervisor->is_watched) {
      watch_.begin_turn();
    }
    is_running_.store(true, std::memory_order_relaxed);
    switch_stacks(host_, kernel_);
    is_running_.store(false, std::memory_order_relaxed);
    watch_.end_turn();
  }

  Stacks memory_;
  Side host_;
  Side kernel_;
  Watch watch_{on_signal};
  CodeRange code_;
  void (*enter_)(const void*) = nullptr;
  const void* argument_ = nullptr;
  std::exception_ptr failure_;
  Pause pause_ = Pause::is_due;

  /// Whether serve() waits for its next kernel.
  bool is_at_rest_ = false;
  std::atomic<bool> is_running_ = false;
};

}  // namespace

Supervisor::Supervisor(bool watched)
    : is_watched(watched), outer_(std::exchange(supervisor, this)) {}

Supervisor::~Supervisor() { supervisor = outer_; }

bool Supervisor::has_paused_kernel() { return is_in_pause; }

void call_kernel(const CodeRange& code, void (*enter)(const void*),
                 const void* argument) {
  KernelStack::of_this_thread().call(code, enter, argument);
}

void pause_kernel(Pause pause) { KernelStack::of_this_thread().pause(pause); }

}  // namespace metalloid::backend::cpu
