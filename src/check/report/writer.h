#pragma once

#include <string>

#include "check/report/wording.h"

namespace metalloid::check {

/// Puts one fault into words. Each of the three groups below has a file.
class Writer {
 public:
  Writer(const LocatedFault& located, const Launch& launch)
      : located_(located),
        fault_(located.fault),
        launch_(launch),
        plan_(launch.plan) {}

  Wording word() const;

 private:
  using Kind = FindingKind;

  static std::string signed_text(int64_t number);
  static std::string_view noun_of(Access access);
  std::string who(const ThreadId& thread) const;
  std::string who() const { return who(fault_.thread); }
  std::string element() const;
  std::string memory() const;
  std::string access_note() const;
  Wording error(Kind kind, std::string headline, std::string remedy,
                const std::string& note = "") const;

  Wording race() const;
  Wording atomics() const;
  Wording barrier() const;
  Wording timeout() const;

  Wording outside_buffer() const;
  Wording outside_part() const;
  Wording bad_address() const;
  bool suggests_groups(uint64_t written, uint64_t total) const;
  Wording unwritten() const;

  Wording with_use(Wording wording) const;
  Wording uninitialized() const;
  Wording inactive_lane() const;
  Wording wrap() const;
  Wording arithmetic() const;

  const LocatedFault& located_;
  const Fault& fault_;
  const Launch& launch_;
  const Plan& plan_;
};

}  // namespace metalloid::check
