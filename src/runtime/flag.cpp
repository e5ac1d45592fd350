#include "metalloid/detail/flag.h"

#include <map>
#include <mutex>
#include <vector>

#include "backend/cuda/driver.h"
#include "base/fork_safe_mutex.h"
#include "metalloid/detail/native.h"

namespace metalloid::detail {

namespace cuda = backend::cuda;

/// Host memory that a GPU writes in place, so that reading it queues no copy.
/// It takes long to make, so each is kept for the next flag.
struct Flag::OnHost {
  static std::unique_ptr<OnHost> take(const Device& device) {
    if (const std::lock_guard lock(spares().mutex);
        !spares().by_gpu[device.info().index].empty()) {
      auto& spare = spares().by_gpu[device.info().index];
      std::unique_ptr<OnHost> last = std::move(spare.back());
      spare.pop_back();
      return last;
    }
    constexpr unsigned mapped = 2;
    constexpr unsigned untimed = 2;
    const cuda::Driver& driver = cuda::Driver::system();
    void* word = nullptr;
    cuda::Handle event = nullptr;
    with_native_context(device, [&] {
      driver.check(driver.allocate_on_host(&word, sizeof(uint32_t), mapped),
                   "allocate");
      driver.check(driver.create_event(&event, untimed), "allocate");
    });
    return std::make_unique<OnHost>(OnHost{
        device.wrap({.data = word, .shape = {1}, .dtype = DType::uint32}),
        event});
  }

  struct Spares {
    ForkSafeMutex mutex;
    std::map<int, std::vector<std::unique_ptr<OnHost>>> by_gpu;
  };

  static Spares& spares() {
    static auto& all = *new Spares;
    return all;
  }

  volatile uint32_t& word() const {
    return *static_cast<volatile uint32_t*>(array.data());
  }

  Array array;
  cuda::Handle event;
};

Flag::Flag(const Stream& stream)
    : stream_(stream),
      on_host_(stream.device().info().target == Target::cuda
                   ? OnHost::take(stream.device())
                   : nullptr),
      array_(on_host_ ? on_host_->array : stream.scratch({1}, DType::uint32)) {
  if (on_host_) {
    on_host_->word() = 0;
  } else {
    stream_.fill_bytes(array_, 0);
  }
}

Flag::~Flag() {
  if (on_host_) {
    OnHost::Spares& spares = OnHost::spares();
    const std::lock_guard lock(spares.mutex);
    spares.by_gpu[stream_.device().info().index].push_back(std::move(on_host_));
  }
}

void Flag::seal() {
  if (on_host_) {
    const cuda::Driver& driver = cuda::Driver::system();
    with_native_context(stream_.device(), [&] {
      driver.check(
          driver.record_event(on_host_->event, stream_.native_handle()),
          "wait");
    });
  }
}

bool Flag::is_set() {
  if (on_host_) {
    const cuda::Driver& driver = cuda::Driver::system();
    driver.check(driver.wait_for_event(on_host_->event), "wait");
    return on_host_->word() != 0;
  }
  // Reading waits for the default stream only.
  if (stream_.native_handle() != nullptr) {
    stream_.wait();
  }
  return array_.to_vector<uint32_t>()[0] != 0;
}

}  // namespace metalloid::detail
