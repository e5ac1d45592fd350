#include "metal/double/runtime.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <set>
#include <string_view>
#include <typeindex>
#include <vector>

#include "metal/double/objects.h"

namespace metal_double {
namespace {

struct Class : Object {
  bool may_outlive_program() const override { return true; }
  std::function<Id()> allocate;
};

struct State {
  std::recursive_mutex mutex;
  Controls controls;
  Id last_id = 0;
  std::map<Id, std::unique_ptr<Object>> objects;
  std::map<std::string, Id> classes;
  std::set<std::string> selectors;
  std::map<std::pair<std::type_index, std::string>, Method> methods;
  bool has_graphics = false;
};

State& state() {
  static State& instance = *new State;
  return instance;
}

/// Null while the thread has no pool.
struct Pool {
  Pool* outer;
  std::vector<Id> objects;
};
thread_local Pool* innermost_pool = nullptr;

const Method* find_method(const Object& object, const std::string& selector) {
  if (controls().is_macos_14 && selector.starts_with("setMath")) {
    return nullptr;
  }
  for (const std::type_index type :
       {std::type_index(typeid(object)), std::type_index(typeid(Object))}) {
    const auto found = state().methods.find({type, selector});
    if (found != state().methods.end()) {
      return &found->second;
    }
  }
  return nullptr;
}

void add_foundation_methods() {
  method<Object>("retain", [](auto& self, auto&) { return retain(self.id); });
  method<Object>("release", [](auto& self, auto&) { release(self.id); });
  method<Object>("init", [](auto& self, auto&) { return self.id; });
  method<Object>("respondsToSelector:", [](auto& self, Arguments& in) {
    return find_method(self, in.next<const char*>()) != nullptr;
  });
  method<Class>("alloc", [](auto& self, auto&) { return self.allocate(); });
  add_class("NSString", [] { return make<String>().id; });
  method<Class>("stringWithCString:encoding:", [](auto&, Arguments& in) {
    const char* text = in.next<const char*>();
    require(in.next() == 4, "strings are UTF-8");
    return new_string(text);
  });
  method<String>("UTF8String",
                 [](auto& self, auto&) { return self.text.c_str(); });
  method<Failure>("code", [](auto& self, auto&) { return self.code; });
  method<Failure>("localizedDescription", [](auto& self, auto&) {
    return new_string(self.description);
  });
}

__attribute__((constructor)) void start() {
  add_foundation_methods();
  add_compiler_methods();
  add_command_methods();
  add_texture_methods();
}

/// Runs after the program's static objects are gone.
__attribute__((destructor)) void report_leaks() {
  const std::scoped_lock lock(state().mutex);
  bool has_leaked = false;
  for_each_object([&](const Object& object) {
    if (!object.may_outlive_program()) {
      has_leaked = true;
      std::fprintf(stderr, "Metal double: leaked %s\n", typeid(object).name());
    }
  });
  if (has_leaked) {
    std::fflush(nullptr);
    _exit(1);
  }
}

}  // namespace

void die(const std::string& why) {
  std::fprintf(stderr, "Metal double: %s\n", why.c_str());
  std::abort();
}

void require(bool condition, const char* rule) {
  if (!condition) {
    die(rule);
  }
}

Controls& controls() { return state().controls; }

Object& object_of(Id id) {
  const auto found = state().objects.find(id);
  require(found != state().objects.end(), "a freed or nil object was used");
  return *found->second;
}

void for_each_object(const std::function<void(Object&)>& visit) {
  for (const auto& [id, object] : state().objects) {
    visit(*object);
  }
}

Id add_object(std::unique_ptr<Object> object) {
  const Id id = object->id = state().last_id += 16;
  state().objects[id] = std::move(object);
  ++controls().live_objects;
  return id;
}

Id retain(Id id) {
  ++object_of(id).references;
  return id;
}

void release(Id id) {
  if (--object_of(id).references == 0) {
    --controls().live_objects;
    // Its destructor may release others, so it leaves the map first.
    const auto leaving = state().objects.extract(id);
  }
}

Id autorelease(Id id) {
  require(innermost_pool != nullptr, "autoreleased with no pool in place");
  innermost_pool->objects.push_back(id);
  return id;
}

void add_method(const std::type_info& type, const char* selector, Method body) {
  state().methods[{type, selector}] = std::move(body);
}

void add_class(const char* name, std::function<Id()> allocate) {
  auto& made = make<Class>();
  made.allocate = std::move(allocate);
  state().classes[name] = made.id;
}

Id new_string(std::string text) {
  auto& string = make<String>();
  string.text = std::move(text);
  return autorelease(string.id);
}

Id new_failure(std::string description, int64_t code) {
  auto& failure = make<Failure>();
  failure.description = std::move(description);
  failure.code = code;
  return autorelease(failure.id);
}

extern "C" {

// On x86-64, a variadic function reads what any exact prototype passes.
uintptr_t objc_msgSend(Id receiver, const char* selector, ...) {
  if (receiver == 0) {
    return 0;
  }
  const std::scoped_lock lock(state().mutex);
  Object& object = object_of(receiver);
  const Method* body = find_method(object, selector);
  if (body == nullptr) {
    die(std::string("unrecognized selector ") + selector);
  }
  Arguments arguments;
  va_start(arguments.list, selector);
  const uintptr_t result = (*body)(object, arguments);
  va_end(arguments.list);
  return result;
}

Size objc_msgSend_stret(Id receiver, const char* selector) {
  const std::scoped_lock lock(state().mutex);
  get<Gpu>(receiver);
  require(std::string_view(selector) == "maxThreadsPerThreadgroup",
          "unrecognized selector for a struct");
  return {1024, 1024, 1024};
}

const char* sel_registerName(const char* name) {
  const std::scoped_lock lock(state().mutex);
  return state().selectors.insert(name).first->c_str();
}

Id objc_getClass(const char* name) {
  const auto found = state().classes.find(name);
  return found != state().classes.end() ? found->second : 0;
}

void* objc_autoreleasePoolPush() {
  return innermost_pool = new Pool{innermost_pool};
}

void objc_autoreleasePoolPop(void* token) {
  require(token == innermost_pool, "pools are popped in order, on one thread");
  const std::unique_ptr<Pool> pool(innermost_pool);
  const std::scoped_lock lock(state().mutex);
  innermost_pool = pool->outer;
  for (const Id id : pool->objects) {
    release(id);
  }
}

Id MTLCreateSystemDefaultDevice() {
  const std::scoped_lock lock(state().mutex);
  return state().has_graphics ? make<Gpu>().id : 0;
}

void metal_double_note_graphics() { state().has_graphics = true; }

Controls* metal_double_controls() { return &controls(); }

}  // extern "C"

}  // namespace metal_double
