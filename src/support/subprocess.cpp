#include "support/subprocess.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "support/error.h"
#include "support/files.h"

namespace nanscope {
namespace {

// A file in memory, which a full disk does not affect and which never makes its writer wait.
struct Capture {
  Capture() = default;
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() { close(descriptor); }

  std::string text() const { return read_if_possible(fmt::format("/proc/self/fd/{}", descriptor)); }

  int descriptor = memfd_create("nanscope", MFD_CLOEXEC);
};

}  // namespace

std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

ToolResult run_tool(std::vector<std::string> command, std::optional<std::vector<std::string>> environment) {
  const Capture output;
  const Capture errors;
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&streams, output.descriptor, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&streams, errors.descriptor, STDERR_FILENO);
  pid_t tool = 0;
  const int error = posix_spawnp(&tool, command.front().c_str(), &streams, nullptr, c_strings(command).data(),
                                 environment ? c_strings(*environment).data() : environ);
  posix_spawn_file_actions_destroy(&streams);
  if (error != 0) throw Error("cannot run '{}': {}", command.front(), std::generic_category().message(error));
  int status = 0;
  while (waitpid(tool, &status, 0) < 0 && errno == EINTR) {
  }
  return {.status = status, .output = output.text(), .errors = errors.text()};
}

}  // namespace nanscope
