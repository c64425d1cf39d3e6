#include "support/subprocess.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <sstream>
#include <system_error>

#include "support/temporary_folder.h"
#include "support/error.h"

namespace nanscope {
namespace {

// With a null pointer at the end.
std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

}  // namespace

ToolResult run_tool(std::vector<std::string> command, std::optional<std::vector<std::string>> environment) {
  const TemporaryFolder folder;
  const std::string output = folder.path() / "stdout";
  const std::string errors = folder.path() / "stderr";
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&streams, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_addopen(&streams, STDERR_FILENO, errors.c_str(), O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
  pid_t tool = 0;
  const int error = posix_spawn(&tool, command.front().c_str(), &streams, nullptr, c_strings(command).data(),
                                environment ? c_strings(*environment).data() : environ);
  posix_spawn_file_actions_destroy(&streams);
  if (error != 0) throw Error("cannot run '{}': {}", command.front(), std::generic_category().message(error));
  int status = 0;
  while (waitpid(tool, &status, 0) < 0 && errno == EINTR) {
  }
  return {.status = status, .output = contents_of(output), .errors = contents_of(errors)};
}

std::string contents_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

}  // namespace nanscope
