#include "cli/process/group_signals.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>
#include <iterator>

namespace nanscope::cli {
namespace {

constexpr timespec kTimeToArrive{.tv_nsec = 20'000'000};

// Else `pkill nanscope` would reach both of us, and pass for a signal to the group.
void drop_our_name() {
  std::ifstream command_line("/proc/self/cmdline");
  std::memset(program_invocation_name, 0, std::distance(std::istreambuf_iterator<char>(command_line), {}));
  prctl(PR_SET_NAME, "signal-witness");
}

[[noreturn]] void answer_questions(int socket) {
  drop_our_name();
  for (int signal = 0; read(socket, &signal, sizeof signal) == sizeof signal;) {
    sigset_t asked;
    sigemptyset(&asked);
    sigaddset(&asked, signal);
    const bool got = sigtimedwait(&asked, nullptr, &kTimeToArrive) == signal;
    if (write(socket, &got, sizeof got) < 0) break;
  }
  _exit(0);
}

}  // namespace

void GroupSignals::start() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  pid_ = fork();
  close(ends[pid_ == 0 ? 0 : 1]);
  if (pid_ == 0) answer_questions(ends[1]);
  socket_ = ends[0];
}

GroupSignals::~GroupSignals() {
  if (socket_ >= 0) close(socket_);
  if (pid_ <= 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool GroupSignals::also_got(int signal) const {
  bool got = false;
  return send(socket_, &signal, sizeof signal, MSG_NOSIGNAL) > 0 && read(socket_, &got, sizeof got) > 0 && got;
}

}  // namespace nanscope::cli
