#include "compiler/cpu/link.h"

#include <fcntl.h>
#include <lld/Common/Driver.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/Signals.h>
#include <llvm/Support/raw_ostream.h>

#include <vector>

#include "base/descriptor.h"
#include "base/files.h"
#include "base/format.h"
#include "metalloid/error.h"

LLD_HAS_DRIVER(elf)
LLD_HAS_DRIVER(macho)

namespace metalloid::compiler::cpu {
namespace {

using Words = std::vector<std::string>;

// Apple's loader refuses a library that does not name this one.
constexpr std::string_view system_library = R"(--- !tapi-tbd
tbd-version: 4
targets: [ x86_64-macos, arm64-macos ]
install-name: /usr/lib/libSystem.B.dylib
...
)";

Words command_for(const llvm::Triple& triple,
                  const TemporaryDirectory& folder) {
  if (!triple.isMacOSX()) {
    return {"ld.lld",        "-shared",          "-Bsymbolic", "--eh-frame-hdr",
            "-znoexecstack", "--hash-style=gnu", "--threads=1"};
  }
  const std::string stub = folder.file("libSystem.tbd");
  write_file_atomically(stub, system_library);
  return {"ld64.lld",
          "-dylib",
          "-arch",
          triple.isX86() ? "x86_64" : "arm64",
          "-install_name",
          "kernel.dylib",
          "-undefined",
          "dynamic_lookup",
          "-fixup_chains",
          "-platform_version",
          "macos",
          "14.0",
          "14.0",
          "--threads=1",
          stub};
}

}  // namespace

std::string link_library(const llvm::Triple& triple,
                         llvm::ArrayRef<std::string> objects) {
  const TemporaryDirectory folder;
  // LLD reads each `%` in its output's path as a place for a random digit.
  const std::string output = "kernel.so";
  const Descriptor before(open(".", O_RDONLY | O_CLOEXEC));
  const llvm::scope_exit go_back([&] { std::ignore = fchdir(before.get()); });
  if (chdir(folder.path().c_str()) != 0) {
    throw DeviceError(
        formatted("[compile] Cannot enter '{}'. Set TMPDIR to another folder.",
                  folder.path()));
  }
  Words command = command_for(triple, folder);
  command.insert(command.end(), {"-o", output});
  for (size_t index = 0; index < objects.size(); ++index) {
    command.push_back(folder.file(formatted("{}.o", index)));
    write_file_atomically(command.back(), objects[index]);
  }
  std::vector<const char*> arguments;
  for (const std::string& word : command) {
    arguments.push_back(word.c_str());
  }
  std::string messages;
  llvm::raw_string_ostream stream(messages);
  const lld::Result result = lld::lldMain(
      arguments, stream, stream,
      {{lld::Gnu, &lld::elf::link}, {lld::Darwin, &lld::macho::link}});
  // LLD has put its own in the place of this program's, to remove its files.
  llvm::sys::unregisterHandlers();
  const auto library = result.retCode == 0 ? read_file(output) : std::nullopt;
  if (!library) {
    throw DeviceError(formatted(
        "[compile] Cannot link a kernel. Check that TMPDIR has room.\n{}",
        messages));
  }
  return *library;
}

}  // namespace metalloid::compiler::cpu
