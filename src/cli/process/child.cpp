#include "cli/process/child.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "support/error.h"
#include "support/subprocess.h"

namespace nanscope::cli {
namespace {

constexpr std::array kPassedOn{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

void set_action(int signal, void (*handler)(int), struct sigaction* previous) {
  struct sigaction action {};
  action.sa_handler = handler;
  sigaction(signal, &action, previous);
}

}  // namespace

void end_like(Ending ending) {
  if (ending.signal != 0) {
    const rlimit no_core{};  // Ours would overwrite the program's.
    setrlimit(RLIMIT_CORE, &no_core);
    set_action(ending.signal, SIG_DFL, nullptr);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    raise(ending.signal);
  }
  std::exit(ending.signal != 0 ? kSignalStatusBase + ending.signal : ending.status);
}

Child::Child(const std::vector<std::string>& command, const std::vector<std::string>& variables,
             Descendants& descendants) {
  sigemptyset(&watched_);
  sigaddset(&watched_, SIGCHLD);
  for (const int signal : kPassedOn) sigaddset(&watched_, signal);
  sigprocmask(SIG_BLOCK, &watched_, &original_mask_);
  set_action(SIGCHLD, SIG_DFL, &original_on_child_);  // If it were ignored, the status would be lost.
  set_action(SIGPIPE, SIG_IGN, &original_on_pipe_);
  group_signals_.start();
  descendants.adopt_from_now_on();

  // A successful exec closes the pipe, and a failed one sends its errno.
  std::array<int, 2> ends{};
  const pid_t parent = getpid();
  if (pipe2(ends.data(), O_CLOEXEC) != 0 || (pid_ = fork()) < 0) {
    throw Error("cannot start a process: {}", std::generic_category().message(errno));
  }
  if (pid_ == 0) become(command, variables, parent, ends[1]);
  close(ends[1]);
  if (read(ends[0], &start_error_, sizeof start_error_) != sizeof start_error_) start_error_ = 0;
  close(ends[0]);
}

Child::~Child() {
  // A second Ctrl-C that came as the program ended was meant for it.
  const timespec now{};
  while (sigtimedwait(&watched_, nullptr, &now) > 0) {
  }
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

void Child::become(std::vector<std::string> command, std::vector<std::string> variables, pid_t parent,
                   int error_pipe) const {
  // SIGKILL cannot be passed on by hand.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(EXIT_FAILURE);
  sigaction(SIGCHLD, &original_on_child_, nullptr);
  sigaction(SIGPIPE, &original_on_pipe_, nullptr);
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);

  for (std::string& variable : variables) {
    if (const size_t equals = variable.find('='); equals + 1 == variable.size()) {
      unsetenv(variable.substr(0, equals).c_str());
    } else {
      putenv(variable.data());
    }
  }
  execvp(command.front().c_str(), c_strings(command).data());
  const int error = errno;
  _exit(write(error_pipe, &error, sizeof error) < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}

std::optional<Ending> Child::wait(std::chrono::milliseconds timeout) {
  if (ending_) return ending_;
  const auto seconds = std::chrono::floor<std::chrono::seconds>(timeout);
  const timespec limit{.tv_sec = seconds.count(), .tv_nsec = std::chrono::nanoseconds(timeout - seconds).count()};
  siginfo_t info{};
  const int signal = sigtimedwait(&watched_, &info, &limit);
  if (signal > 0 && signal != SIGCHLD) {
    const bool it_has_it = group_signals_.also_got(signal) && getpgid(pid_) == getpgrp();
    if (!it_has_it && info.si_pid != pid_) send(signal);
  }

  int status = 0;
  if (waitpid(pid_, &status, WNOHANG) == pid_) {
    ending_ = WIFSIGNALED(status) ? Ending{.signal = WTERMSIG(status)} : Ending{.status = WEXITSTATUS(status)};
  }
  return ending_;
}

void Child::send(int signal) const {
  if (!ending_) kill(pid_, signal);
}

}  // namespace nanscope::cli
