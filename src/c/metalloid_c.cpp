#include "metalloid/metalloid_c.h"

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "metalloid/metalloid.h"

struct metalloid_device {
  metalloid::Device value;
};
struct metalloid_library {
  metalloid::Library value;
};
struct metalloid_kernel {
  metalloid::Kernel value;
};
struct metalloid_buffer {
  metalloid::Array value;
};

namespace metalloid {
namespace {

thread_local std::string last_error;

metalloid_status failed(metalloid_status status, const char* message) noexcept {
  try {
    last_error = message;
  } catch (const std::bad_alloc&) {
    // Short enough to need no allocation.
    last_error = "Out of memory";
  }
  return status;
}

/// One call from C. No exception leaves it.
class Call {
 public:
  explicit Call(const char* name) : name_(name) {}

  template <class Action>
  metalloid_status run(Action action) const noexcept {
    try {
      action();
      return METALLOID_OK;
    } catch (const CompileError& error) {
      return failed(METALLOID_COMPILE_ERROR, error.what());
    } catch (const ArgumentError& error) {
      return failed(METALLOID_ARGUMENT_ERROR, error.what());
    } catch (const LaunchError& error) {
      return failed(METALLOID_LAUNCH_ERROR, error.what());
    } catch (const DeviceError& error) {
      return failed(METALLOID_DEVICE_ERROR, error.what());
    } catch (const CheckError& error) {
      return failed(METALLOID_CHECK_ERROR, error.what());
    } catch (const std::exception& error) {
      return failed(METALLOID_OTHER_ERROR, error.what());
    }
  }

  template <class Handle, class Make>
  metalloid_status make(Handle** result, Make make_value) const {
    return run([&] {
      *given(result, "The place for the new handle") = nullptr;
      *result = new Handle{make_value()};
    });
  }

  [[noreturn]] void refuse(const std::string& reason) const {
    throw ArgumentError(std::string("[") + name_ + "] " + reason);
  }

  template <class T>
  T* given(T* pointer, const char* what) const {
    if (pointer == nullptr) {
      refuse(std::string(what) + " is NULL, and must be given.");
    }
    return pointer;
  }

  template <class T>
  std::span<T> list(T* first, size_t count, const char* what) const {
    return {count == 0 ? first : given(first, what), count};
  }

  DType dtype(const char* name) const {
    const auto found = dtype_named(given(name, "dtype"));
    if (!found) {
      refuse(std::string("No dtype is named \"") + name +
             "\". Give NumPy's or MSL's name, such as float32 or half.");
    }
    return *found;
  }

  Number number(const metalloid_argument& argument) const {
    switch (argument.kind) {
      case METALLOID_INT:
        return argument.value.integer;
      case METALLOID_UINT:
        return argument.value.unsigned_integer;
      case METALLOID_REAL:
        return argument.value.real;
      default:
        refuse("A value is of kind " + std::to_string(argument.kind) +
               ", which is not allowed there. Make it with "
               "metalloid_int_argument or one of its like.");
    }
  }

  Argument argument(const metalloid_argument& argument) const {
    if (argument.kind == METALLOID_BUFFER) {
      return given(argument.value.buffer, "An argument's buffer")->value;
    }
    if (argument.kind == METALLOID_BYTES) {
      const auto bytes =
          list(static_cast<const std::byte*>(argument.value.bytes),
               argument.size_bytes, "An argument's address");
      return Bytes{{bytes.begin(), bytes.end()}};
    }
    return number(argument);
  }

 private:
  const char* name_;
};

CompileOptions options_from(const Call& call,
                            const metalloid_compile_options& given) {
  CompileOptions options;
  for (auto* each = given.include_dirs; each && *each; ++each) {
    options.include_dirs.emplace_back(*each);
  }
  for (auto* each = given.defines; each && *each; ++each) {
    const std::string define = *each;
    const size_t sign = define.find('=');
    options.defines[define.substr(0, sign)] =
        sign == std::string::npos ? "1" : define.substr(sign + 1);
  }
  if (given.file_name != nullptr) {
    options.file_name = given.file_name;
  }
  constexpr Math modes[] = {Math::safe, Math::relaxed, Math::fast};
  if (given.math < 0 || given.math > METALLOID_MATH_FAST) {
    call.refuse("math is " + std::to_string(given.math) +
                ". Give METALLOID_MATH_SAFE, _RELAXED or _FAST.");
  }
  options.math = modes[given.math];
  if (given.unchecked != 0 && given.unchecked != 1) {
    call.refuse("unchecked is " + std::to_string(given.unchecked) +
                ". Give 0 or 1.");
  }
  options.unchecked = given.unchecked == 1;
  return options;
}

Size3 size_from(const Call& call, const uint64_t (&numbers)[3], int axes) {
  Size3 size;
  for (int axis = 0; axis < 3; ++axis) {
    if (axis < axes) {
      size[axis] = numbers[axis];
    } else if (numbers[axis] > 1) {
      call.refuse("The grid has a size of " + std::to_string(numbers[axis]) +
                  " past its last axis. Set `axes` to " +
                  std::to_string(axis + 1) + ".");
    }
  }
  return size;
}

Plan plan_from(const Call& call, const Kernel& kernel,
               const metalloid_grid& grid) {
  if (grid.unit != METALLOID_THREADS && grid.unit != METALLOID_GROUPS) {
    call.refuse("The grid's unit is " + std::to_string(grid.unit) +
                ". Give METALLOID_THREADS or METALLOID_GROUPS.");
  }
  if (grid.axes < 1 || grid.axes > 3) {
    call.refuse("The grid has " + std::to_string(grid.axes) +
                " axes. Set `axes` to 1, 2 or 3.");
  }
  PlanOptions options{.partial_group = grid.partial_group};
  const auto memory =
      call.list(grid.threadgroup_memory, grid.threadgroup_memory_count,
                "threadgroup_memory");
  for (size_t index = 0; index < memory.size(); ++index) {
    if (memory[index] != 0) {
      options.threadgroup_memory[index] = memory[index];
    }
  }
  const Size3 size = size_from(call, grid.size, grid.axes);
  if (std::ranges::count(grid.group_size, 0U) == 3) {
    if (grid.unit == METALLOID_GROUPS) {
      call.refuse("A grid of groups needs a group size. Set `group_size`.");
    }
    return kernel.plan(Threads(size), options);
  }
  const GroupSize group_size(size_from(call, grid.group_size, grid.axes));
  return grid.unit == METALLOID_GROUPS
             ? kernel.plan(Groups(size), group_size, options)
             : kernel.plan(Threads(size), group_size, options);
}

}  // namespace
}  // namespace metalloid

using namespace metalloid;

const char* metalloid_last_error() { return last_error.c_str(); }

const char* metalloid_version() {
  static const std::string text(version());
  return text.c_str();
}

metalloid_status metalloid_open(const char* name, metalloid_device** device) {
  return Call("open").make(device, [&] {
    return name == nullptr ? Device::best() : Device::open(name);
  });
}

const char* metalloid_device_name(const metalloid_device* device) {
  return device == nullptr ? nullptr : device->value.name().c_str();
}

metalloid_status metalloid_wait(const metalloid_device* device) {
  const Call call("wait");
  return call.run([&] { call.given(device, "device")->value.wait(); });
}

metalloid_status metalloid_allocate(const metalloid_device* device,
                                    const char* dtype, uint64_t count,
                                    metalloid_buffer** buffer) {
  const Call call("allocate");
  return call.make(buffer, [&] {
    return call.given(device, "device")
        ->value.empty({count}, call.dtype(dtype));
  });
}

metalloid_status metalloid_wrap(const metalloid_device* device, void* address,
                                const char* dtype, uint64_t count,
                                bool is_writable, metalloid_buffer** buffer) {
  const Call call("wrap");
  return call.make(buffer, [&] {
    const Device& owner = call.given(device, "device")->value;
    return owner.wrap({.data = address,
                       .shape = {count},
                       .dtype = call.dtype(dtype),
                       .is_writable = is_writable});
  });
}

metalloid_status metalloid_read(const metalloid_buffer* buffer,
                                void* destination, size_t size_bytes) {
  const Call call("read");
  return call.run([&] {
    const Array& array = call.given(buffer, "buffer")->value;
    array.read(call.list(static_cast<std::byte*>(destination), size_bytes,
                         "destination"));
  });
}

metalloid_status metalloid_write(const metalloid_buffer* buffer,
                                 const void* source, size_t size_bytes) {
  const Call call("write");
  return call.run([&] {
    const Array& array = call.given(buffer, "buffer")->value;
    array.write(
        call.list(static_cast<const std::byte*>(source), size_bytes, "source"));
  });
}

metalloid_argument metalloid_buffer_argument(const metalloid_buffer* buffer) {
  return {METALLOID_BUFFER, {.buffer = buffer}};
}

metalloid_argument metalloid_int_argument(int64_t value) {
  return {METALLOID_INT, {.integer = value}};
}

metalloid_argument metalloid_uint_argument(uint64_t value) {
  return {METALLOID_UINT, {.unsigned_integer = value}};
}

metalloid_argument metalloid_real_argument(double value) {
  return {METALLOID_REAL, {.real = value}};
}

metalloid_argument metalloid_bytes_argument(const void* bytes,
                                            size_t size_bytes) {
  return {METALLOID_BYTES, {.bytes = bytes}, size_bytes};
}

metalloid_status metalloid_compile(const metalloid_device* device,
                                   const char* source,
                                   const metalloid_compile_options* options,
                                   metalloid_library** library) {
  const Call call("compile");
  return call.make(library, [&] {
    const Device& target = call.given(device, "device")->value;
    return target.compile(
        call.given(source, "source"),
        options == nullptr ? CompileOptions{} : options_from(call, *options));
  });
}

metalloid_status metalloid_get_kernel(const metalloid_library* library,
                                      const char* name,
                                      const metalloid_constant* constants,
                                      size_t constant_count,
                                      metalloid_kernel** kernel) {
  const Call call("get_kernel");
  return call.make(kernel, [&] {
    Constants values;
    for (const auto& each : call.list(constants, constant_count, "constants")) {
      values[call.given(each.name, "A constant's name")].push_back(
          call.number(each.value));
    }
    return call.given(library, "library")
        ->value.kernel(call.given(name, "name"), values);
  });
}

uint64_t metalloid_max_group_size(const metalloid_kernel* kernel) {
  return kernel == nullptr ? 0 : kernel->value.max_group_size();
}

metalloid_status metalloid_launch(const metalloid_kernel* kernel,
                                  const metalloid_grid* grid,
                                  const metalloid_argument* arguments,
                                  size_t argument_count) {
  const Call call("launch");
  return call.run([&] {
    const Kernel& entry = call.given(kernel, "kernel")->value;
    std::vector<Argument> values;
    for (const auto& each : call.list(arguments, argument_count, "arguments")) {
      values.push_back(call.argument(each));
    }
    entry.launch(plan_from(call, entry, *call.given(grid, "grid")), values);
  });
}

void metalloid_release_device(metalloid_device* device) { delete device; }
void metalloid_release_buffer(metalloid_buffer* buffer) { delete buffer; }
void metalloid_release_library(metalloid_library* library) { delete library; }
void metalloid_release_kernel(metalloid_kernel* kernel) { delete kernel; }
