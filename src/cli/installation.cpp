#include "cli/installation.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "settings/sanitizer_library.h"
#include "support/error.h"

namespace nanscope::cli {

namespace fs = std::filesystem;

fs::path own_command() { return fs::read_symlink("/proc/self/exe"); }

fs::path library_folder() { return own_command().parent_path().parent_path() / "lib" / "nanscope"; }

std::vector<std::string> injection_variables() {
  const fs::path folder = library_folder();
  const fs::path library = folder / "libnanscope_inject.so";
  if (!fs::exists(library)) throw Error("'{}' is missing: this installation is incomplete", library.string());
  require_a_sanitizer_library(folder);

  std::string python_path = folder / "python";
  if (const char* before = std::getenv("PYTHONPATH"); before != nullptr && *before != '\0') {
    python_path += fmt::format(":{}", before);
  }
  std::vector<std::string> variables{"CUDA_INJECTION64_PATH=" + library.string(), "PYTHONPATH=" + python_path};
  // NVTX has room for one tool. An empty value is how a user keeps us out.
  if (std::getenv("NVTX_INJECTION64_PATH") == nullptr) variables.push_back("NVTX_INJECTION64_PATH=" + library.string());
  return variables;
}

std::string shell_export(std::string_view variable) {
  const size_t value = variable.find('=') + 1;
  std::string line = fmt::format("export {}'", variable.substr(0, value));
  for (const char c : variable.substr(value)) line += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return line + '\'';
}

std::string writable_folder(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (!error && access(path.c_str(), W_OK | X_OK) != 0) error.assign(errno, std::generic_category());
  if (error) throw Error("cannot write to the folder '{}': {}", path, error.message());
  return fs::absolute(path);
}

}  // namespace nanscope::cli
