#pragma once

#include <sys/types.h>

namespace nanscope::cli {

// An idle process in our group. A signal does not say whether it was sent to us or to the whole group, in which case
// the program has it already. If the witness got it too, it went to the group.
class GroupSignals {
 public:
  // Call it with the signals of interest blocked.
  void start();
  GroupSignals() = default;
  GroupSignals(const GroupSignals&) = delete;
  GroupSignals& operator=(const GroupSignals&) = delete;
  ~GroupSignals();

  // True once for each time that it got the signal. False if it could not be started.
  bool also_got(int signal) const;

 private:
  pid_t pid_ = -1;
  int socket_ = -1;
};

}  // namespace nanscope::cli
