#include "check/monitor/threads/handovers.h"

#include <algorithm>

#include "backend/cpu/collectives.h"
#include "check/monitor/memory/shadow.h"

namespace metalloid::check {
namespace {

// Past these, the record is made coarser, and takes more for ordered.
constexpr size_t max_known_variables = 32;
constexpr size_t max_open_releases = 8192;
constexpr size_t max_kept_releases = 1024;
constexpr size_t max_groups_kept_whole = 1024;

}  // namespace

bool Handovers::Knowledge::has(uintptr_t variable, uint64_t number) const {
  return number <= all || std::ranges::any_of(variables, [&](const auto& each) {
           return (each.first == variable || variable == 0) &&
                  number <= each.second;
         });
}

void Handovers::Knowledge::add(uintptr_t variable, uint64_t number) {
  if (number <= all) {
    return;
  }
  for (auto& [known, latest] : variables) {
    if (known == variable) {
      latest = std::max(latest, number);
      return;
    }
  }
  variables.emplace_back(variable, number);
  if (variables.size() > max_known_variables) {
    for (const auto& each : variables) {
      all = std::max(all, each.second);
    }
    variables.clear();
  }
}

void Handovers::Knowledge::merge(const Knowledge& other) {
  all = std::max(all, other.all);
  for (const auto& [variable, number] : other.variables) {
    add(variable, number);
  }
}

void Handovers::Party::take_from(Party& member) {
  seen.merge(std::exchange(member.seen, {}));
  for (size_t scope = 0; scope < 2; ++scope) {
    acquired[scope].merge(std::exchange(member.acquired[scope], {}));
    has_fenced[scope] |= std::exchange(member.has_fenced[scope], false);
  }
}

void Handovers::activate() {
  is_active_ = true;
  parties_.resize(whole_group + 1);
}

void Handovers::summarise_past(size_t max_releases) {
  const auto found = releases_.find(group_start_);
  if (found == releases_.end() || found->second.size() <= max_releases) {
    return;
  }
  Release all = {0, found->second.front().number, 0, {}};
  for (const Release& each : found->second) {
    for (size_t scope = 0; scope < 2; ++scope) {
      const Reach& reach = each.reach[scope];
      all.reach[scope].group = std::max(
          {all.reach[scope].group, reach.own, reach.lanes, reach.group});
    }
  }
  found->second = std::vector{all};
}

void Handovers::begin_group(uint64_t start) {
  if (is_active_) {
    summarise_past(releases_.size() > max_groups_kept_whole
                       ? max_known_variables
                       : max_kept_releases);
    std::ranges::fill(parties_, Party());
  }
  group_start_ = start;
}

void Handovers::release_fence(uint32_t thread, Reach reach,
                              bool is_device_wide) {
  activate();
  for (size_t scope = 0; scope < (is_device_wide ? 2U : 1U); ++scope) {
    parties_[thread].fenced[scope] = reach;
    parties_[thread].has_fenced[scope] = true;
  }
}

void Handovers::acquire_fence(uint32_t thread, bool is_device_wide) {
  activate();
  for (size_t scope = 0; scope < (is_device_wide ? 2U : 1U); ++scope) {
    for (const size_t party : parties_of(thread)) {
      parties_[thread].acquired[scope].merge(parties_[party].seen);
    }
  }
}

void Handovers::pass_barrier(uint32_t threads, uint64_t stamp) {
  Party& group = parties_[whole_group];
  for (uint32_t thread = 0; thread < threads; ++thread) {
    group.take_from(parties_[thread]);
    if (thread % 32 == 0) {
      group.take_from(parties_[first_simd_group + thread / 32]);
    }
  }
  for (size_t scope = 0; scope < 2; ++scope) {
    if (std::exchange(group.has_fenced[scope], false)) {
      group.fenced[scope].group = stamp;
    }
  }
}

void Handovers::join_lanes(uint32_t simd_group, uint32_t lanes,
                           uint64_t stamp) {
  Party& simd = parties_[first_simd_group + simd_group];
  backend::cpu::for_each_lane(lanes, [&](uint32_t lane) {
    Party& member = parties_[simd_group * 32 + lane];
    for (size_t scope = 0; scope < 2; ++scope) {
      if (member.has_fenced[scope]) {
        simd.fenced[scope].lanes = stamp;
      }
    }
    simd.take_from(member);
  });
}

void Handovers::read(uint32_t thread, uintptr_t variable) {
  if (const auto found = carried_.find(variable); found != carried_.end()) {
    parties_[thread].seen.merge(found->second);
  }
}

void Handovers::write(uint32_t thread, uintptr_t variable) {
  Release release = {variable, count_ + 1, thread, {}};
  for (const size_t party : parties_of(thread)) {
    for (size_t scope = 0; scope < 2; ++scope) {
      Reach& reach = release.reach[scope];
      const Reach& fenced = parties_[party].fenced[scope];
      reach = {std::max(reach.own, fenced.own),
               std::max(reach.lanes, fenced.lanes),
               std::max(reach.group, fenced.group)};
    }
  }
  const Reach& reach = release.reach[0];
  if ((reach.own | reach.lanes | reach.group) == 0) {
    return;
  }
  Knowledge& carried = carried_[variable];
  carried.add(variable, ++count_);
  for (const size_t party : parties_of(thread)) {
    carried.merge(parties_[party].acquired[0]);
  }
  releases_[group_start_].push_back(release);
  summarise_past(max_open_releases);
}

bool Handovers::orders(uint32_t thread, uint64_t stamp,
                       uint64_t group_start) const {
  const size_t scope = group_start == group_start_ ? 0 : 1;
  const auto parties = parties_of(thread);
  const auto found = releases_.find(group_start);
  if (found == releases_.end() ||
      std::ranges::all_of(parties, [&](size_t party) {
        return parties_[party].acquired[scope].is_empty();
      })) {
    return false;
  }
  const uint32_t other = Stamp::thread(stamp);
  const auto hands_over = [&](const Release& release) {
    const Reach& reach = release.reach[scope];
    return (stamp < reach.group ||
            (other / 32 == release.thread / 32 && stamp < reach.lanes) ||
            (other == release.thread && stamp < reach.own)) &&
           std::ranges::any_of(parties, [&](size_t party) {
             return parties_[party].acquired[scope].has(release.variable,
                                                        release.number);
           });
  };
  return std::any_of(found->second.rbegin(), found->second.rend(), hands_over);
}

}  // namespace metalloid::check
