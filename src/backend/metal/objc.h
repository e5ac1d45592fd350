#pragma once

#include <memory>
#include <string>
#include <type_traits>

#include "backend/metal/api.h"

namespace metalloid::backend::metal {

/// The Objective-C runtime and Metal, loaded once and never closed.
struct System {
  /// Throws DeviceError where they are not installed.
  static const System& get();

  void (*send)() = nullptr;

  /// For a result that comes back in memory. Only x86-64 has one of its own.
  void (*send_for_struct)() = nullptr;
  void* (*selector)(const char*) = nullptr;
  Id (*class_named)(const char*) = nullptr;
  void* (*push_pool)() = nullptr;
  void (*pop_pool)(void*) = nullptr;
  Id (*create_device)() = nullptr;
};

template <class Result, class... Parameters>
Result send(Id receiver, Method<Result(Parameters...)> method,
            std::type_identity_t<Parameters>... arguments) {
  const System& system = System::get();
  const auto function = reinterpret_cast<Result (*)(Id, void*, Parameters...)>(
      std::is_class_v<Result> ? system.send_for_struct : system.send);
  return function(receiver, system.selector(method.selector), arguments...);
}

/// Frees this thread's autoreleased objects. Every use of Metal is inside one,
/// since a caller's thread may have none.
class AutoreleasePool {
 public:
  AutoreleasePool() : pool_(System::get().push_pool()) {}
  ~AutoreleasePool() { System::get().pop_pool(pool_); }
  AutoreleasePool(const AutoreleasePool&) = delete;
  AutoreleasePool& operator=(const AutoreleasePool&) = delete;

 private:
  void* pool_;
};

/// One reference to an object, shared by the copies. May be null.
using Object = std::shared_ptr<Opaque>;

/// Takes over the result of a method whose name starts with "new" or "init".
Object adopted(Id object);
Object retained(Id object);
Object new_instance(const char* class_name);

/// Autoreleased. Bytes that are not UTF-8 give null.
Id string_of(const std::string& text);
std::string text_of(Id string);
std::string description_of(Id error);

}  // namespace metalloid::backend::metal
