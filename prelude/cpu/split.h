// What a kernel needs once it is split into several loops over its group.
#pragma once

namespace __rt {

struct Address {
  void* value;
};

}  // namespace __rt

__RT_INLINE void* operator new(decltype(sizeof(0)), __rt::Address address) {
  return address.value;
}
__RT_INLINE void* operator new[](decltype(sizeof(0)), __rt::Address address) {
  return address.value;
}

namespace __rt {

template <class T>
struct TypeOf {
  using Type = T;
};

// It lets a reference or an array be initialised as a variable would be.
template <class T>
struct Slot {
  T value;
};

// A variable of each thread. Nothing is constructed until its declaration.
template <class T>
struct Each {
  __RT_INLINE Slot<T>* slots() { return reinterpret_cast<Slot<T>*>(bytes); }
  __RT_INLINE Address place_of(const Thread& me) {
    return {(void*)(slots() + me.slot)};
  }
  __RT_INLINE auto& operator[](const Thread& me) {
    return slots()[me.slot].value;
  }
  __RT_INLINE void put(const Thread& me, const T& value) {
    ::new (place_of(me)) Slot<T>{value};
  }

  // The spare line keeps neighbouring arrays out of each other's cache sets.
  alignas(64) alignas(
      Slot<T>) unsigned char bytes[sizeof(Slot<T>) * max_group_size + 64];
};

// A threadgroup variable. In the frame, nothing else can be thought to reach
// it. What no thread writes is 0, as on fibers, and not whatever the stack
// held.
template <class T, class Tag>
struct GroupVariable {
  __RT_INLINE GroupVariable() { (void)&ThreadgroupStorage<T, Tag>::total; }
  __RT_INLINE T& get() { return *reinterpret_cast<T*>(bytes); }

  alignas(64) alignas(T) unsigned char bytes[sizeof(T)] = {};
};

struct Flags {
  // Those of absent threads are read and masked off, so they need some value.
  __RT_INLINE Flags() { asm("" : "=m"(values)); }
  __RT_INLINE u32& operator[](const Thread& me) { return values[me.slot]; }

  alignas(64) u32 values[max_group_size];
};

// Some of a group's threads: a word for each SIMD group.
struct Mask {
  __RT_INLINE explicit Mask(const Crew& crew) : size((crew.count() + 31) / 32) {
    for (u32& word : words) {
      word = ~0u;
    }
    words[size - 1] = ~0u >> (32 * size - crew.count());
  }

  __attribute__((noinline)) u32 count() const {
    u32 total = 0;
    for (u32 word = 0; word < size; ++word) {
      total += __builtin_popcount(words[word]);
    }
    return total;
  }
  __RT_INLINE bool any() const { return count() != 0; }

  __attribute__((noinline)) void remove(const Mask& others) {
    for (u32 word = 0; word < size; ++word) {
      words[word] &= ~others.words[word];
    }
  }
  __RT_INLINE Mask without(const Mask& others) const {
    Mask rest = *this;
    rest.remove(others);
    return rest;
  }

  __attribute__((noinline)) Mask where(const Flags& flags) const {
    Mask chosen = *this;
    for (u64 word = 0; word < size; ++word) {
      u32 bits = 0;
#pragma GCC unroll 4
      for (u32 lane = 0; lane < 32; ++lane) {
        bits |= flags.values[word * 32 + lane] << lane;
      }
      chosen.words[word] &= bits;
    }
    return chosen;
  }

  u32 size;
  u32 words[max_group_size / 32];
};

template <class Visit>
__RT_INLINE void each_one_in(const Crew& crew, const Mask& mask, Visit visit) {
  const SmallTriple size = crew.place.size;
  for (u32 word = 0; word < mask.size; ++word) {
    for (u32 rest = mask.words[word]; rest != 0; rest &= rest - 1) {
      const u32 index = word * 32 + __builtin_ctz(rest);
      const u32 row = index < size.x ? 0 : index / size.x;
      const u32 first = row * size.x;
      visit(Row{crew, row % size.y, row / size.y, first}.at(index - first));
    }
  }
}

template <class Body>
__RT_INLINE void each(const Crew& crew, const Mask& mask, Body body) {
  if (mask.count() == crew.count()) {
    each(crew, Everyone(), body);
  } else {
    each_one_in(crew, mask,
                [&](const Thread& me)
                    __attribute__((always_inline)) { body(me, false); });
  }
}

template <class Rising, class Falling, class Body>
__RT_INLINE void each(const Crew& crew, const Mask& mask, Rising rising,
                      Falling falling, Body body) {
  each(crew, mask, [&](const Thread& me, bool) __attribute__((always_inline)) {
    body(me, rising(me) && falling(me));
  });
}

// One SIMD operation, in every SIMD group that has an active lane.
template <class Operands>
__RT_INLINE void exchange(const Mask& mask, Each<Operands>& operands) {
  for (u64 word = 0; word < mask.size; ++word) {
    if (mask.words[word] != 0) {
      Operands::exchange(&operands.slots()[word * 32].value, mask.words[word]);
    }
  }
}

// The arrays may be too much for the caller's stack, so it has one of its own.
template <void (*loop)(const Work&)>
void run_on_own_stack(const Work& work) {
  Lane home;
  Lane worker;
  running() = {&home, &work};
  worker.stack = work.stack;
  worker.frame = nullptr;
  worker.resume = (void*)+[] {
    Lane* caller = running().lane;
    loop(*running().work);
    Lane ended;
    switch_fiber(&ended, caller);
  };
  switch_fiber(&home, &worker);
}

}  // namespace __rt
