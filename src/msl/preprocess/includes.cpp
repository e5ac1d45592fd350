#include "msl/preprocess/includes.h"

#include <sys/stat.h>

#include <cerrno>
#include <fstream>
#include <system_error>

#include "base/format.h"
#include "msl/preprocess/source_text.h"

namespace metalloid::msl::pp {
namespace {

std::string name_in(std::string_view header) {
  return std::string(header.substr(1, header.size() - 2));
}

/// With its last slash, or empty.
std::string folder_of(const std::string& path) {
  return path.substr(0, path.rfind('/') + 1);
}

std::string joined(const std::string& folder, const std::string& name) {
  return folder.empty() || folder.ends_with('/') ? folder + name
                                                 : folder + '/' + name;
}

}  // namespace

SourceFile& Includes::add(std::string name, std::string_view bytes) {
  const uint32_t id = output_.add_file(std::move(name));
  output_.check(bytes.size(), kSourceBytes, {id, 1});
  SourceText decoded = decode_source(bytes);
  return files_.emplace_back(
      SourceFile{.id = id,
                 .text = output_.keep_source(std::move(decoded.text)),
                 .splices = std::move(decoded.splices)});
}

SourceFile& Includes::add_main(std::string_view bytes) {
  return add(options_.file_name.empty() ? "<source>" : options_.file_name,
             bytes);
}

bool Includes::exists(std::string_view header, const SourceFile& from,
                      Location location) {
  return find(header, from, location) != nullptr;
}

SourceFile& Includes::open(std::string_view header, const SourceFile& from,
                           Location location) {
  if (SourceFile* file = find(header, from, location)) {
    return *file;
  }
  const std::string name = name_in(header);
  if (name.starts_with("metal_") &&
      name.find_first_of("./") == std::string::npos) {
    return *(built_in_[name] = &add(name, ""));
  }
  std::string searched;
  for (const std::string& folder : folders_for(header, from)) {
    searched += formatted("{}'{}'", searched.empty() ? " in " : ", ",
                          folder.empty() ? "." : folder);
  }
  output_.fail(location,
               formatted("cannot find the file {}{}. Add the folder that "
                         "holds it to the include folders (-I).",
                         header, searched));
}

SourceFile* Includes::find(std::string_view header, const SourceFile& from,
                           Location location) {
  output_.check(++searches_, kIncludeCount, location);
  const std::string name = name_in(header);
  if (name.empty() || name.find('\0') != std::string::npos) {
    output_.fail(location, "this is not a file's name");
  }
  if (from.is_built_in && header[0] == '"') {
    const std::string folder = folder_of(output_.file_name(from.id));
    if (SourceFile* file = find_built_in(folder + name)) {
      return file;
    }
  }
  if (from.is_built_in || header[0] == '<') {
    if (SourceFile* file = find_built_in(name)) {
      return file;
    }
  }
  if (name[0] == '/') {
    return find_on_disk(name, location);
  }
  for (const std::string& folder : folders_for(header, from)) {
    if (SourceFile* file = find_on_disk(joined(folder, name), location)) {
      return file;
    }
  }
  return find_built_in(name);
}

std::vector<std::string> Includes::folders_for(std::string_view header,
                                               const SourceFile& from) const {
  if (header[1] == '/') {
    return {};
  }
  std::vector<std::string> folders = options_.include_dirs;
  if (header[0] == '"' && !from.is_built_in) {
    folders.insert(folders.begin(), folder_of(output_.file_name(from.id)));
  }
  return folders;
}

SourceFile* Includes::find_built_in(const std::string& name) {
  if (const auto known = built_in_.find(name); known != built_in_.end()) {
    return known->second;
  }
  const auto text = options_.built_in ? options_.built_in(name) : std::nullopt;
  if (!text) {
    return nullptr;
  }
  SourceFile& file = add(name, *text);
  file.is_built_in = true;
  return built_in_[name] = &file;
}

SourceFile* Includes::find_on_disk(const std::string& path, Location location) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || S_ISDIR(status.st_mode)) {
    return nullptr;
  }
  // Opening a pipe may wait for ever, and a device may have no end.
  if (!S_ISREG(status.st_mode)) {
    output_.fail(
        location,
        formatted("cannot include '{}': it is not a regular file", path));
  }
  SourceFile*& file = on_disk_[Identity(status.st_dev, status.st_ino)];
  if (file == nullptr) {
    bytes_read_ += static_cast<uint64_t>(status.st_size);
    output_.check(bytes_read_, kSourceBytes, location);
    std::string bytes(static_cast<size_t>(status.st_size), '\0');
    std::ifstream stream(path, std::ios::binary);
    if (!stream.read(bytes.data(), status.st_size)) {
      output_.fail(location, formatted("cannot read '{}': {}", path,
                                       std::generic_category().message(errno)));
    }
    file = &add(path, bytes);
  }
  return file;
}

}  // namespace metalloid::msl::pp
