#include "base/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstdint>

namespace metalloid {
namespace {

constexpr int poll_interval_ms = 50;

/// Sends for POLLOUT, and receives for POLLIN.
bool transfer(int socket, short direction, char* bytes, size_t size,
              const KeepWaiting& keep_waiting) {
  while (size > 0) {
    const ssize_t count =
        direction == POLLOUT
            ? send(socket, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL)
            : recv(socket, bytes, size, MSG_DONTWAIT);
    if (count > 0) {
      bytes += count;
      size -= static_cast<size_t>(count);
      continue;
    }
    if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
      return false;
    }
    pollfd request = {socket, direction, 0};
    if (poll(&request, 1, poll_interval_ms) <= 0 && !keep_waiting()) {
      return false;
    }
  }
  return true;
}

}  // namespace

bool send_message(int socket, std::string_view message,
                  const KeepWaiting& keep_waiting) {
  uint64_t size = message.size();
  return transfer(socket, POLLOUT, reinterpret_cast<char*>(&size), sizeof size,
                  keep_waiting) &&
         transfer(socket, POLLOUT, const_cast<char*>(message.data()), size,
                  keep_waiting);
}

std::optional<std::string> receive_message(int socket,
                                           const KeepWaiting& keep_waiting) {
  uint64_t size = 0;
  if (!transfer(socket, POLLIN, reinterpret_cast<char*>(&size), sizeof size,
                keep_waiting)) {
    return std::nullopt;
  }
  std::string message(size, '\0');
  if (!transfer(socket, POLLIN, message.data(), size, keep_waiting)) {
    return std::nullopt;
  }
  return message;
}

}  // namespace metalloid
