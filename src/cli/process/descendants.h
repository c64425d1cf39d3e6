// The program's descendants. As a subreaper, this process becomes the parent of each one that outlives its own.
#pragma once

#include <sys/types.h>

#include <vector>

namespace nanscope::cli {

class Descendants {
 public:
  // Call it just before the program starts. The children that this process has by then are not the program's.
  void adopt_from_now_on();

  // Collects those that have ended, but for one whose status the caller wants. Gives the rest.
  std::vector<pid_t> running(pid_t awaited = 0) const;

 private:
  std::vector<pid_t> others_;
};

}  // namespace nanscope::cli
