#include "backend/metal/objc.h"

#include "base/format.h"
#include "base/shared_library.h"
#include "metalloid/error.h"

namespace metalloid::backend::metal {
namespace {

#ifdef __APPLE__
constexpr bool is_apple = true;
#else
constexpr bool is_apple = false;
#endif

#ifdef __x86_64__
constexpr const char* struct_sender = "objc_msgSend_stret";
#else
constexpr const char* struct_sender = "objc_msgSend";
#endif

/// Away from a Mac only the file's name is asked for, so that the loader can
/// find a stand-in.
SharedLibrary open_library(const std::string& path) {
  SharedLibrary library(is_apple ? path : path.substr(path.rfind('/') + 1));
  if (!library) {
    throw DeviceError(formatted(
        "[open] Metal needs macOS 14 or later, and is not here: {}. Use the "
        "device \"cpu\" or \"cuda\".",
        library.failure()));
  }
  return library;
}

template <class Function>
void find(const SharedLibrary& library, const char* name, Function*& function) {
  function = library.find<Function>(name);
  if (function == nullptr) {
    throw DeviceError(formatted(
        "[open] The system has no function {}. Use macOS 14 or later.", name));
  }
}

struct LoadedSystem : System {
  LoadedSystem() {
    find(objc, "objc_msgSend", send);
    find(objc, struct_sender, send_for_struct);
    find(objc, "sel_registerName", selector);
    find(objc, "objc_getClass", class_named);
    find(objc, "objc_autoreleasePoolPush", push_pool);
    find(objc, "objc_autoreleasePoolPop", pop_pool);
    find(metal, "MTLCreateSystemDefaultDevice", create_device);
  }

  SharedLibrary objc = open_library("/usr/lib/libobjc.A.dylib");

  // Without it, Metal finds no default device.
  SharedLibrary graphics = open_library(
      "/System/Library/Frameworks/CoreGraphics.framework/CoreGraphics");
  SharedLibrary metal =
      open_library("/System/Library/Frameworks/Metal.framework/Metal");
};

}  // namespace

const System& System::get() {
  static const System& system = *new LoadedSystem;
  return system;
}

Object adopted(Id object) {
  if (object == nullptr) {
    return nullptr;
  }
  return {object, [](Id owned) {
            const AutoreleasePool pool;
            send(owned, release);
          }};
}

Object retained(Id object) { return adopted(send(object, retain)); }

Object new_instance(const char* class_name) {
  return adopted(
      send(send(System::get().class_named(class_name), alloc), init));
}

Id string_of(const std::string& text) {
  return send(System::get().class_named("NSString"), string_with, text.c_str(),
              UTF8StringEncoding);
}

std::string text_of(Id string) {
  const char* text = send(string, utf8_string);
  return text != nullptr ? text : "";
}

std::string description_of(Id error) {
  return error != nullptr ? text_of(send(error, localized_description))
                          : "Metal gave no reason";
}

}  // namespace metalloid::backend::metal
