#pragma once

#include <cstdarg>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <typeinfo>

#include "metal/double/control.h"

/// A stand-in for the Objective-C runtime. It shares no declaration with the
/// back end, and aborts where the real one would crash or Metal's validation
/// would stop the program.
namespace metal_double {

/// Never reused, so a message to a freed object is always caught.
using Id = uintptr_t;

struct Object {
  virtual ~Object() = default;

  /// Whether a program that leaks nothing may still hold it at exit.
  virtual bool may_outlive_program() const { return false; }

  Id id = 0;
  uint64_t references = 1;
};

[[noreturn]] void die(const std::string& why);
void require(bool condition, const char* rule);

Controls& controls();
Object& object_of(Id id);
void for_each_object(const std::function<void(Object&)>& visit);
Id retain(Id id);
void release(Id id);
Id autorelease(Id id);
Id add_object(std::unique_ptr<Object> object);

template <class T>
T& get(Id id) {
  auto* object = dynamic_cast<T*>(&object_of(id));
  require(object != nullptr, "an argument must be of the right class");
  return *object;
}

/// With one reference, which is the caller's.
template <class T>
T& make() {
  return get<T>(add_object(std::make_unique<T>()));
}

/// A reference that one object holds to another.
template <class T>
std::shared_ptr<T> hold(Id id) {
  return {&get<T>(retain(id)), [](T* object) { release(object->id); }};
}

struct Size {
  uint64_t width, height, depth;
};

struct Arguments {
  template <class T = uint64_t>
  T next() {
    return va_arg(list, T);
  }

  va_list list;
};

using Method = std::function<uintptr_t(Object&, Arguments&)>;
void add_method(const std::type_info& type, const char* selector, Method body);

template <class T, class Body>
void method(const char* selector, Body body) {
  add_method(typeid(T), selector, [body](Object& object, Arguments& arguments) {
    T& self = static_cast<T&>(object);
    if constexpr (std::is_void_v<decltype(body(self, arguments))>) {
      body(self, arguments);
      return uintptr_t{0};
    } else {
      return (uintptr_t)body(self, arguments);
    }
  });
}

/// Lets objc_getClass find the class, and `alloc` make one.
void add_class(const char* name, std::function<Id()> allocate);

struct String : Object {
  std::string text;
};

struct Failure : Object {
  std::string description;
  int64_t code = 0;
};

/// Both are autoreleased.
Id new_string(std::string text);
Id new_failure(std::string description, int64_t code = 3);

void add_compiler_methods();
void add_command_methods();
void add_texture_methods();

}  // namespace metal_double
