#include "backend/cuda/fault_report.h"

#include <cstdio>
#include <cstdlib>

#include "backend/overrun.h"

namespace metalloid::backend::cuda {
namespace {

// CU_MEMHOSTREGISTER_PORTABLE and CU_MEMHOSTREGISTER_DEVICEMAP.
constexpr unsigned mapped_everywhere = 3;

void throw_fault_of(__rt::FaultReport& report) {
  const std::atomic_ref is_ready(report.is_ready);
  if (is_ready.load(std::memory_order_acquire) == 0) {
    return;
  }
  const __rt::FaultReport seen = report;
  if (is_ready.exchange(0) != 0) {
    fail_for(*static_cast<const msl::Entry*>(seen.kernel), seen.fault,
             seen.lead);
  }
}

/// Each GPU's report is a page of the program's own, which outlives the driver.
struct alignas(4096) ReportPage {
  __rt::FaultReport report;
  ReportPage* earlier;
};

std::atomic<ReportPage*> latest_page = nullptr;

void fail_for_unseen_faults() {
  try {
    for (ReportPage* page = latest_page; page != nullptr;
         page = page->earlier) {
      throw_fault_of(page->report);
    }
  } catch (const Error& error) {
    std::fprintf(stderr, "metalloid: error: %s\n", error.what());
    std::fflush(nullptr);
    std::_Exit(EXIT_FAILURE);
  }
}

}  // namespace

void FaultReport::allocate(const Driver& driver) {
  auto* page = new ReportPage{};
  page->earlier = latest_page.exchange(page);
  if (page->earlier == nullptr) {
    std::atexit(fail_for_unseen_faults);
  }
  report_ = &page->report;
  driver.check(
      driver.register_host_memory(page, sizeof(ReportPage), mapped_everywhere),
      "open");
  driver.check(driver.device_address_of(&device_address_, page, 0), "open");
}

void FaultReport::throw_fault() const { throw_fault_of(*report_); }

}  // namespace metalloid::backend::cuda
