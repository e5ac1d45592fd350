// What guards call on their slow paths. See src/compiler/passes/guards.
#include "../entry/faults.h"
#include "scope.h"

using namespace __rt;

struct Object {
  u64 start;
  u64 size;
  u64 name;

  bool holds(u64 address) const { return address - start <= size; }
  u64 distance_to(u64 address) const {
    return address < start  ? start - address
           : holds(address) ? 0
                            : address - start - size;
  }
};

// The objects of one function's call whose addresses have been lost from sight.
struct Scope {
  const Scope* outer;
  Faults* faults;
  u64 count;
  Object objects[1];
};

extern "C" {

// The object that `origin` was made from: the one that it is in, or else next
// to. Objects may touch or overlap, and `address` then decides among them.
__attribute__((noinline, pure)) const Object* __msl_find_object(
    const Scope* scope, const void* origin, const void* address, u64 bytes) {
  static const Object nothing = {
      0, 0, GuardSite::naming(GuardSite::Object::private_memory)};
  const Object* best = &nothing;
  u64 best_rank = ~0ULL;
  for (; scope != nullptr; scope = scope->outer) {
#pragma nounroll
    for (u64 index = 0; index < scope->count; ++index) {
      const Object& object = scope->objects[index];
      if ((object.name & lost_whole_flag) != 0 && u64(origin) != object.start) {
        continue;
      }
      const bool fits =
          object.holds(u64(address)) && object.holds(u64(address) + bytes);
      const u64 rank = object.holds(u64(origin))
                           ? (fits ? 0 : 1)
                           : (fits ? 2 : 3 + object.distance_to(u64(origin)));
      if (rank < best_rank) {
        best = &object;
        best_rank = rank;
      }
    }
  }
  return best;
}

// A function that is not inlined does not know its thread, so the kernel
// reports for it.
__attribute__((noinline, cold)) void __msl_defer_fault(const Scope* scope,
                                                       u64 site, u64 offset,
                                                       u64 size) {
  Fault& fault =
      GuardSite{site}.is_write() ? scope->faults->write : scope->faults->read;
  if (fault.site.bits == 0) {
    fault = {{site}, offset, size, {}};
  }
}

// Bytes that are outside the bounds become zeros.
__attribute__((noinline, cold)) void __msl_copy_within(
    char* to, const char* from, u64 bytes, const char* start, u64 size) {
#pragma nounroll
  for (u64 index = 0; index < bytes; ++index) {
    to[index] = u64(from) + index - u64(start) < size ? from[index] : 0;
  }
}

}  // extern "C"
