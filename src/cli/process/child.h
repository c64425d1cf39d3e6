// The program under test, as a child that should notice nothing.
//
// It shares our streams and process group, so signals to the group, such as the terminal's, reach it directly. Those
// to us alone are passed on. We survive both, in order to print the report.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "cli/process/descendants.h"
#include "cli/process/group_signals.h"

namespace nanscope::cli {

inline constexpr int kSignalStatusBase = 128;  // A shell adds it to the signal that killed a command.

// How a program ended.
struct Ending {
  int status = 0;
  int signal = 0;  // Nonzero if one killed it.
};

// Ends this process in the same way.
[[noreturn]] void end_like(Ending ending);

class Child {
 public:
  // `variables` are NAME=value, over our own environment; one with no value is removed from it.
  Child(const std::vector<std::string>& command, const std::vector<std::string>& variables, Descendants& descendants);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  // From here on, signals end us as usual.
  ~Child();

  // The errno that kept it from starting, or 0.
  pid_t pid() const { return pid_; }
  int start_error() const { return start_error_; }
  // Waits for it to end, but no longer than `timeout`.
  std::optional<Ending> wait(std::chrono::milliseconds timeout);
  void send(int signal) const;

 private:
  [[noreturn]] void become(std::vector<std::string> command, std::vector<std::string> variables, pid_t parent,
                           int error_pipe) const;

  GroupSignals group_signals_;
  pid_t pid_ = 0;
  int start_error_ = 0;
  std::optional<Ending> ending_;
  sigset_t watched_{};
  sigset_t original_mask_{};
  struct sigaction original_on_child_ {};
  struct sigaction original_on_pipe_ {};
};

}  // namespace nanscope::cli
