#include "compiler/frontend/source_files.h"

#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/Path.h>

#include "base/embedded.h"
#include "base/format.h"
#include "metalloid/error.h"

namespace metalloid::compiler {
namespace {

using Kind = msl::PathLookup::Kind;

// Above those of files on disk.
constexpr uint32_t first_built_in_identity = uint32_t{1} << 31;

class OpenFile : public llvm::vfs::File {
 public:
  OpenFile(llvm::vfs::Status status, std::string text)
      : status_(std::move(status)), text_(std::move(text)) {}

  llvm::ErrorOr<llvm::vfs::Status> status() override { return status_; }
  llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> getBuffer(
      const llvm::Twine& name, int64_t /*size*/, bool /*needs_terminator*/,
      bool /*is_volatile*/) override {
    return llvm::MemoryBuffer::getMemBufferCopy(text_, name);
  }
  std::error_code close() override { return {}; }

 private:
  llvm::vfs::Status status_;
  std::string text_;
};

msl::PathLookup built_in_at(const std::string& path) {
  llvm::SmallString<128> clean(path);
  llvm::sys::path::remove_dots(clean, true);
  llvm::StringRef name = clean.substr(prelude_folder.size() + 1);
  if (const auto text = find_embedded(prelude_files(), name)) {
    return {.path = path, .kind = Kind::file, .bytes = std::string(*text)};
  }
  if (name.starts_with("empty/metal_") &&
      name.substr(6).find_first_of("./") == llvm::StringRef::npos) {
    return {.path = path, .kind = Kind::file};
  }
  const bool is_folder =
      name.empty() || name == "empty" ||
      llvm::any_of(prelude_files(), [&](const EmbeddedFile& file) {
        return file.path.starts_with(name.str() + "/");
      });
  return {.path = path, .kind = is_folder ? Kind::folder : Kind::nothing};
}

llvm::vfs::Status status_of(const msl::PathLookup& found, uint64_t size) {
  return {found.path,
          llvm::sys::fs::UniqueID(0, found.identity + uint64_t{1}),
          {},
          0,
          0,
          size,
          found.kind == Kind::folder ? llvm::sys::fs::file_type::directory_file
                                     : llvm::sys::fs::file_type::regular_file,
          llvm::sys::fs::all_read};
}

}  // namespace

std::string decoded_source(llvm::StringRef bytes) {
  const llvm::ArrayRef<char> all(bytes.data(), bytes.size());
  const bool is_utf32 = bytes.starts_with({"\xff\xfe\0\0", 4}) ||
                        bytes.starts_with({"\0\0\xfe\xff", 4});
  std::string text;
  const bool is_converted = is_utf32
                                ? llvm::convertUTF32ToUTF8String(all, text)
                                : llvm::hasUTF16ByteOrderMark(all) &&
                                      llvm::convertUTF16ToUTF8String(all, text);
  return is_converted ? text : bytes.str();
}

SourceFiles::SourceFiles(const msl::SourceInput& input, std::string main_path,
                         std::string header_path)
    : ProxyFileSystem(llvm::vfs::getRealFileSystem()),
      main_path_(std::move(main_path)),
      header_path_(std::move(header_path)),
      reads_disk_(!input.lookups) {
  count_bytes(main_path_, input.text.size());
  if (input.lookups) {
    for (const msl::PathLookup& known : *input.lookups) {
      by_path_[known.path] = &known;
    }
  }
}

void SourceFiles::count_bytes(const std::string& path, uint64_t size) {
  total_bytes_ += size;
  if (total_bytes_ > msl::max_source_bytes && refusal_.empty()) {
    refusal_ = formatted(
        "{}:1: error: the size in bytes of the source reached {}, and the "
        "limit is {}. Split it, or pass large tables in a buffer.",
        path, total_bytes_, msl::max_source_bytes);
  }
}

void SourceFiles::throw_if_refused() const {
  if (total_bytes_ > msl::max_source_bytes) {
    throw CompileError(refusal_, total_bytes_, msl::max_source_bytes);
  }
  if (!refusal_.empty()) {
    throw CompileError(refusal_);
  }
}

msl::PathLookup SourceFiles::read_from_disk(const std::string& path) {
  msl::PathLookup found = {.path = path};
  const auto status = getUnderlyingFS().status(path);
  if (!status || !refusal_.empty()) {
    return found;
  }
  found.identity =
      identities_.try_emplace(status->getUniqueID(), identities_.size())
          .first->second;
  if (status->isDirectory()) {
    found.kind = Kind::folder;
    return found;
  }
  // Opening a pipe may wait for ever, and a device may have no end.
  if (!status->isRegularFile()) {
    refusal_ =
        formatted("{}: error: cannot include '{}': it is not a regular file.",
                  main_path_, path);
  }
  count_bytes(path, status->getSize());
  if (!refusal_.empty()) {
    return found;
  }
  if (const auto buffer = getUnderlyingFS().getBufferForFile(path)) {
    found.kind = Kind::file;
    found.bytes = (*buffer)->getBuffer();
  } else {
    refusal_ = formatted("{}: error: cannot read '{}': {}.", main_path_, path,
                         buffer.getError().message());
  }
  return found;
}

const msl::PathLookup& SourceFiles::look_up(const std::string& path) {
  static const msl::PathLookup nothing;
  if (const msl::PathLookup* known = by_path_.lookup(path)) {
    return *known;
  }
  if (llvm::StringRef(path).starts_with(prelude_folder)) {
    msl::PathLookup& found = built_ins_.emplace_back(built_in_at(path));
    // Another spelling of a file's path must lead to the same file.
    const auto same = llvm::find_if(built_ins_, [&](const auto& other) {
      return &other == &found ||
             (!found.bytes.empty() && other.bytes == found.bytes);
    });
    found.identity = first_built_in_identity + (same - built_ins_.begin());
    return *(by_path_[path] = &found);
  }
  if (path == main_path_ || !reads_disk_) {
    return nothing;
  }
  return *(by_path_[path] = &lookups_.emplace_back(read_from_disk(path)));
}

llvm::ErrorOr<llvm::vfs::Status> SourceFiles::status(const llvm::Twine& path) {
  const std::string name = path.str();
  if (!header_path_.empty() &&
      (name == header_path_ ||
       name == llvm::sys::path::parent_path(header_path_))) {
    return ProxyFileSystem::status(name);
  }
  const msl::PathLookup& found = look_up(name);
  if (found.kind == Kind::nothing) {
    return std::make_error_code(std::errc::no_such_file_or_directory);
  }
  return status_of(found, decoded_source(found.bytes).size());
}

llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>> SourceFiles::openFileForRead(
    const llvm::Twine& path) {
  const std::string name = path.str();
  if (name == header_path_) {
    return ProxyFileSystem::openFileForRead(name);
  }
  const msl::PathLookup& found = look_up(name);
  if (found.kind != Kind::file) {
    return std::make_error_code(std::errc::no_such_file_or_directory);
  }
  std::string text = decoded_source(found.bytes);
  llvm::vfs::Status status = status_of(found, text.size());
  return std::make_unique<OpenFile>(std::move(status), std::move(text));
}

}  // namespace metalloid::compiler
