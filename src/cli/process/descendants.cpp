#include "cli/process/descendants.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>

#include <fmt/format.h>

namespace nanscope::cli {
namespace {

std::vector<pid_t> children_of(pid_t parent) {
  std::vector<pid_t> children;
  std::error_code error;
  for (std::filesystem::directory_iterator thread(fmt::format("/proc/{}/task", parent), error);
       !error && thread != std::filesystem::directory_iterator(); thread.increment(error)) {
    std::ifstream list(thread->path() / "children");
    children.insert(children.end(), std::istream_iterator<pid_t>(list), {});
  }
  return children;
}

}  // namespace

void Descendants::adopt_from_now_on() {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  others_ = children_of(getpid());
}

std::vector<pid_t> Descendants::running(pid_t awaited) const {
  std::vector<pid_t> found;
  // One that ends hands its own children over, so they are listed again.
  for (bool has_ended = true; has_ended;) {
    found = children_of(getpid());
    std::erase_if(found, [&](pid_t child) { return child == awaited || std::ranges::count(others_, child) != 0; });
    has_ended = std::erase_if(found, [](pid_t child) { return waitpid(child, nullptr, WNOHANG) != 0; }) != 0;
  }
  for (size_t i = 0; i < found.size(); ++i) std::ranges::copy(children_of(found[i]), std::back_inserter(found));
  return found;
}

}  // namespace nanscope::cli
