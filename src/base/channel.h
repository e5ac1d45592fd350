#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace metalloid {

/// Whole messages over a stream socket. Both functions give up once the other
/// side has gone, and neither raises SIGPIPE.
///
/// While the socket is not ready they call `keep_waiting` about twenty times a
/// second, and give up if it returns false. It may throw.
using KeepWaiting = std::function<bool()>;

bool send_message(int socket, std::string_view message,
                  const KeepWaiting& keep_waiting);
std::optional<std::string> receive_message(int socket,
                                           const KeepWaiting& keep_waiting);

}  // namespace metalloid
