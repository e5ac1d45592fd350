#include "cli/staged_file.h"

#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <random>

#include "metalloid/error.h"

namespace metalloid::cli {

namespace fs = std::filesystem;

StagedFile::StagedFile(std::string path)
    : path_(std::move(path)), destination_(path_) {
  std::error_code error;
  const fs::file_status status = fs::status(path_, error);
  if (fs::is_directory(status)) {
    fail(EISDIR);
  }
  if (fs::exists(status) && access(path_.c_str(), W_OK) != 0) {
    fail(errno);
  }
  is_stream_ = fs::is_other(status);
  if (is_stream_) {
    return;
  }
  destination_ = fs::weakly_canonical(fs::absolute(path_), error);
  if (error) {
    fail(error.value());
  }
  create_temporary();
  if (fs::exists(status)) {
    fs::permissions(temporary_, status.permissions(), error);
  }
}

StagedFile::~StagedFile() {
  if (!temporary_.empty()) {
    unlink(temporary_.c_str());
  }
}

void StagedFile::create_temporary() {
  std::random_device random;
  const std::string name =
      fs::path(destination_)
          .replace_filename(".metalloid-" + std::to_string(random()) +
                            std::to_string(random()));
  if (!std::ofstream(name)) {
    fail(errno);
  }
  temporary_ = name;
}

void StagedFile::write(
    std::initializer_list<std::span<const std::byte>> parts) {
  std::ofstream stream(is_stream_ ? path_ : temporary_, std::ios::binary);
  for (const std::span<const std::byte> part : parts) {
    stream.write(reinterpret_cast<const char*>(part.data()),
                 static_cast<std::streamsize>(part.size()));
  }
  stream.close();
  if (!stream) {
    fail(errno);
  }
}

void StagedFile::commit() {
  if (!is_stream_ && rename(temporary_.c_str(), destination_.c_str()) != 0) {
    fail(errno);
  }
  temporary_.clear();
}

void StagedFile::fail(int error_number) const {
  throw Error("[save] Cannot write '" + path_ +
              "': " + std::generic_category().message(error_number) + ".");
}

}  // namespace metalloid::cli
