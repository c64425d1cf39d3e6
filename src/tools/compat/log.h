#pragma once

#include <atomic>
#include <cstdio>
#include <string>
#include <string_view>

namespace nanscope::compat {

// Where a tool prints. Each call is written whole and at once, so lines of several threads never mix, and none is lost
// in a crash.
class Log {
 public:
  Log(std::FILE* file, std::string_view prefix) : file_(file), prefix_(prefix) {}

  // Empties the file, and prints there from now on. False if it cannot be opened.
  bool move_to(const std::string& path);

  // Ends the last line, and puts the prefix before each that is not blank.
  void print(std::string_view lines) const;
  void print_unprefixed(std::string_view lines) const;

 private:
  std::atomic<std::FILE*> file_;  // Never closed: the last lines are printed after the exit handlers.
  std::string_view prefix_;
};

}  // namespace nanscope::compat
