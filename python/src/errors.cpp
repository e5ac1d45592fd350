#include <pthread.h>

#include <cstring>

#include "bindings.h"
#include "metalloid/error.h"

namespace metalloid::python {
namespace {

// The one that runs Python's handlers of signals.
unsigned long main_thread = 0;

nb::object error_class(const char* name) {
  return nb::module_::import_("metalloid.errors").attr(name);
}

template <class Kind>
bool is_a(const Error& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

const char* class_name_of(const Error& error) {
  return is_a<CompileError>(error)    ? "CompileError"
         : is_a<ArgumentError>(error) ? "ArgumentError"
         : is_a<LaunchError>(error)   ? "LaunchError"
         : is_a<DeviceError>(error)   ? "DeviceError"
         : is_a<CheckError>(error)    ? "CheckError"
                                      : "Error";
}

nb::object figure(std::optional<uint64_t> number) {
  return number ? nb::cast(*number) : nb::none();
}

void raise(const Error& error) {
  // A message may quote a source that is not UTF-8.
  const nb::object message = nb::bytes(error.what(), std::strlen(error.what()))
                                 .attr("decode")("utf-8", "replace");
  const nb::object type = error_class(class_name_of(error));
  const nb::object raised = type(message);
  raised.attr("value") = figure(error.value());
  raised.attr("limit") = figure(error.limit());
  PyErr_SetObject(type.ptr(), raised.ptr());
}

}  // namespace

void bind_errors(nb::module_& /*module*/) {
  main_thread = nb::cast<unsigned long>(
      nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  pthread_atfork(nullptr, nullptr,
                 [] { main_thread = PyThread_get_thread_ident(); });
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* /*payload*/) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Error& error) {
          raise(error);
        }
      });
}

void check_signals() {
  // Another that asked for the GIL while Python exits would abort the process.
  if (PyThread_get_thread_ident() != main_thread) {
    return;
  }
  const nb::gil_scoped_acquire acquire;
  if (PyErr_CheckSignals() != 0) {
    throw nb::python_error();
  }
}

void warn(const std::string& message) {
  if (PyErr_WarnEx(error_class("KernelWarning").ptr(), message.c_str(), 2) !=
      0) {
    throw nb::python_error();
  }
}

}  // namespace metalloid::python
