#pragma once

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "base/files.h"

namespace metalloid::test {

/// The paths of all files below a folder.
inline std::vector<std::string> files_in(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code missing;
  for (const auto& item :
       std::filesystem::recursive_directory_iterator(folder, missing)) {
    if (!item.is_directory()) {
      paths.push_back(item.path());
    }
  }
  return paths;
}

/// The same without the front end's results.
inline std::vector<std::string> binaries_in(const std::string& folder) {
  std::vector<std::string> paths = files_in(folder);
  std::erase_if(paths,
                [](const auto& path) { return path.ends_with(".front"); });
  return paths;
}

inline std::string key_of(const std::string& entry_path) {
  return std::filesystem::path(entry_path).stem();
}

inline std::string contents_of(const std::string& path) {
  return read_file(path).value_or("");
}

inline size_t occurrences(const std::string& text, const std::string& word) {
  size_t count = 0;
  for (size_t at = text.find(word); at != std::string::npos;
       at = text.find(word, at + 1)) {
    ++count;
  }
  return count;
}

/// Runs `work` in a forked child, so that this process keeps nothing of it in
/// memory. Gives waitpid's status, which is 0 if `work` returned true.
inline int status_of_child(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    try {
      _exit(work() ? 0 : 1);
    } catch (...) {
      _exit(2);
    }
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

}  // namespace metalloid::test
