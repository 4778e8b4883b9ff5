#include "channel.hpp"

#include <array>
#include <cerrno>

#include <sys/socket.h>

namespace sixfold {

void Channel::send(const Fields& message) const {
  const std::string line = encode_fields(message);
  for (std::size_t sent = 0; sent < line.size();) {
    const ssize_t count = ::send(descriptor(), line.data() + sent, line.size() - sent, MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return;
    if (count > 0) sent += count;
  }
}

std::optional<std::vector<Fields>> Channel::receive() {
  std::array<char, 16384> buffer{};
  const ssize_t count = recv(descriptor(), buffer.data(), buffer.size(), 0);
  if (count == 0 || (count < 0 && errno != EINTR)) return std::nullopt;
  if (count > 0) unfinished_.append(buffer.data(), count);
  std::vector<Fields> messages = decode_lines(unfinished_);
  if (!messages.empty()) unfinished_.erase(0, unfinished_.rfind('\n') + 1);
  return messages;
}

}  // namespace sixfold
