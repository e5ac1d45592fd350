#include "backend/overrun.h"

#include <algorithm>

#include "base/format.h"
#include "base/numerals.h"
#include "prelude/entry/faults.h"

namespace metalloid::backend {
namespace {

/// Of the first element that is outside.
int64_t first_outside(const Overrun& overrun) {
  const auto element = static_cast<int64_t>(overrun.element_bytes);
  const uint64_t start =
      overrun.offset_bytes < 0
          ? static_cast<uint64_t>(overrun.offset_bytes)
          : std::max(static_cast<uint64_t>(overrun.offset_bytes),
                     overrun.size_bytes);
  const auto byte = static_cast<int64_t>(start - overrun.lead_bytes);
  return byte / element - (byte % element < 0 ? 1 : 0);
}

uint64_t elements_ahead(const Overrun& overrun) {
  return (overrun.size_bytes - overrun.lead_bytes) / overrun.element_bytes;
}

Overrun overrun_of(const msl::Entry& entry, const __rt::Fault& fault,
                   uint64_t lead_bytes) {
  using Object = __rt::GuardSite::Object;
  const __rt::GuardSite site = fault.site;
  Overrun overrun = {.thread = {fault.thread.x, fault.thread.y, fault.thread.z},
                     .element_bytes = std::max(site.bytes(), 1U),
                     .offset_bytes = static_cast<int64_t>(fault.offset),
                     .size_bytes = fault.size,
                     .lead_bytes = lead_bytes};
  if (site.file() < entry.files.size()) {
    overrun.place = {entry.files[site.file()], site.line()};
  }
  if (site.object() == Object::parameter &&
      site.number() < entry.parameters.size()) {
    overrun.set_object(entry.parameters[site.number()]);
  } else if (site.object() == Object::variable &&
             site.number() < entry.variables.size()) {
    overrun.name = entry.variables[site.number()];
  }
  return overrun;
}

}  // namespace

void Overrun::set_object(const msl::EntryParameter& parameter) {
  name = parameter.name;
  element_bytes = std::max<uint64_t>(parameter.type.size_bytes, 1);
}

std::string Overrun::describe(const std::string& kernel,
                              std::string_view verb) const {
  const int64_t index = first_outside(*this);
  const std::string position =
      thread.y == 0 && thread.z == 0
          ? std::to_string(thread.x)
          : formatted("({}, {}, {})", thread.x, thread.y, thread.z);
  return formatted(
      "'{}' {} {}{}, in thread {}, but {} has {}{}", kernel, verb,
      name.empty() ? formatted("index {} of a private array", index)
                   : formatted("index {} of '{}'", index, name),
      place.line == 0 ? "" : formatted(" at {}:{}", place.file, place.line),
      position, name.empty() ? "that" : "'" + name + "'",
      count_of(elements_ahead(*this), "element"),
      lead_bytes == 0 ? ""
                      : formatted(" from its address on, and {} before it",
                                  with_commas(lead_bytes / element_bytes)));
}

LaunchError Overrun::as_error(const std::string& message) const {
  const int64_t index = first_outside(*this);
  return index < 0 ? LaunchError(message)
                   : LaunchError(message, static_cast<uint64_t>(index),
                                 elements_ahead(*this));
}

void fail_for(const msl::Entry& entry, const __rt::Fault& fault,
              uint64_t lead_bytes) {
  const Overrun overrun = overrun_of(entry, fault, lead_bytes);
  if (fault.site.object() == __rt::GuardSite::Object::function) {
    throw LaunchError(formatted(
        "[launch] '{}' called a null function pointer at {}:{}. The call was "
        "dropped, so the results are incomplete. If the pointer is from a "
        "table, test its index.",
        entry.name, overrun.place.file, overrun.place.line));
  }
  if (fault.site.object() == __rt::GuardSite::Object::stack) {
    throw LaunchError(formatted(
        "[launch] '{}' recursed past the {} of stack that a thread has, at "
        "{}:{}. The calls were dropped, so the results are incomplete. End the "
        "recursion sooner, or write it as a loop.",
        entry.name, count_of(fault.size, "byte"), overrun.place.file,
        overrun.place.line));
  }
  if (fault.site.object() == __rt::GuardSite::Object::spin) {
    throw LaunchError(
        formatted("[launch] Threads of '{}' wait in the loop at {}:{} for a "
                  "value that never comes. They were ended after {} seconds, "
                  "so the results are incomplete. If groups wait for each "
                  "other, they must all fit on the GPU at once. Launch fewer "
                  "groups, or split the kernel where they wait.",
                  entry.name, overrun.place.file, overrun.place.line,
                  __rt::max_spin_seconds));
  }
  if (fault.site.object() == __rt::GuardSite::Object::matrix) {
    throw LaunchError(
        formatted("[launch] Only some lanes of a SIMD group of '{}' came to "
                  "the matrix operation at {}:{}. They were ended, so the "
                  "results are incomplete. All 32 must take part, so let them "
                  "take the same branches up to there.",
                  entry.name, overrun.place.file, overrun.place.line));
  }
  throw StrayWrite(
      overrun.as_error(
          formatted("[launch] {}. Such writes were dropped, so the results are "
                    "incomplete. Test the index in the kernel, launch fewer "
                    "threads, or give a longer array.",
                    overrun.describe(entry.name, "wrote"))),
      overrun.name);
}

std::string warning_of(const msl::Entry& entry, const __rt::Fault& fault,
                       uint64_t lead_bytes) {
  return formatted(
      "[launch] {}. Such a read gives zero here, and anything on a GPU. If the "
      "kernel uses what it "
      "reads, test the index, or give a longer array.",
      overrun_of(entry, fault, lead_bytes).describe(entry.name, "read"));
}

}  // namespace metalloid::backend
