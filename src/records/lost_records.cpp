#include "records/lost_records.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <functional>
#include <system_error>
#include <utility>

#include "support/error.h"

namespace nanscope::records {
namespace {

int new_socket() { return socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0); }

// An abstract name, which is no file. Every user can list those, so only the messages hold the run's id.
sockaddr_un address_of(std::string_view run) {
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format_to(&address.sun_path[1], "nanscope-{:x}", std::hash<std::string_view>{}(run));
  return address;
}

}  // namespace

std::string write_failure(std::string_view path, int error) {
  return fmt::format(
      "cannot write '{}': {}", path,
      error == EFBIG ? "it would pass the file size limit (ulimit -f)" : std::generic_category().message(error));
}

void announce_lost_records(std::string_view run, std::string_view why) {
  const std::string message = fmt::format("{}the findings of process {} are missing: {}", run, getpid(), why);
  const sockaddr_un address = address_of(run);
  const int sender = new_socket();
  if (sender < 0) return;
  sendto(sender, message.data(), message.size(), MSG_NOSIGNAL, reinterpret_cast<const sockaddr*>(&address),
         sizeof address);
  close(sender);
}

LostRecordsListener::LostRecordsListener(std::string run) : run_(std::move(run)), socket_(new_socket()) {
  const sockaddr_un address = address_of(run_);
  if (socket_ >= 0 && bind(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) return;
  const int error = errno;
  close(socket_);
  throw Error("cannot open a local socket for the program's processes: {}", std::generic_category().message(error));
}

LostRecordsListener::~LostRecordsListener() { close(socket_); }

std::vector<std::string> LostRecordsListener::take() const {
  std::vector<std::string> messages;
  std::array<char, size_t{2} * PATH_MAX> buffer{};
  for (ssize_t size = 0; (size = recv(socket_, buffer.data(), buffer.size(), 0)) >= 0;) {
    const std::string_view message(buffer.data(), size);
    if (message.starts_with(run_)) messages.emplace_back(message.substr(run_.size()));
  }
  return messages;
}

}  // namespace nanscope::records
