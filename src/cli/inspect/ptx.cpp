#include "cli/inspect/ptx.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "cli/inspect/inspect.h"
#include "cubin/fatbin.h"
#include "support/error.h"
#include "support/names.h"
#include "support/subprocess.h"
#include "support/temporary_folder.h"
#include "tools/trace/file.h"

namespace nanscope::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kOldestTarget = 75;  // Of CUDA 13, and of nanscope.
constexpr std::string_view kBlanks = " \t\r\n";
constexpr size_t kLongestComplaint = 400;

void skip_blanks_and_comments(std::string_view& text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
    const std::string_view closing = text.starts_with("//") ? "\n" : text.starts_with("/*") ? "*/" : "";
    if (closing.empty()) return;
    const size_t end = text.find(closing, 2);
    text.remove_prefix(end == std::string_view::npos ? text.size() : end + closing.size());
  }
}

std::string_view take_word(std::string_view& text) {
  skip_blanks_and_comments(text);
  const std::string_view word = text.substr(0, text.find_first_of(" \t\r\n,/"));
  text.remove_prefix(word.size());
  return word;
}

// Every module opens with `.version 9.0`, and then `.target sm_90a` with any options.
std::string target_of(std::string_view ptx, std::optional<int> sm) {
  take_word(ptx);
  take_word(ptx);
  if (take_word(ptx) != ".target") throw Error("its PTX has no .target after its .version");
  const std::string_view own = take_word(ptx);
  const int own_number = parse_architecture(own.starts_with("compute_") ? own.substr(own.find('_') + 1) : own);
  const int number = sm.value_or(std::max(own_number, kOldestTarget));
  const bool keeps_suffix = number == own_number && (own.ends_with('a') || own.ends_with('f'));
  return fmt::format("sm_{}{}", number, keeps_suffix ? own.substr(own.size() - 1) : "");
}

std::string find_ptxas() {
  std::vector<fs::path> folders;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    const char* root = std::getenv(variable);
    if (root != nullptr && *root != '\0') folders.push_back(fs::path(root) / "bin");
  }
  const char* path = std::getenv("PATH");
  for (std::string_view rest = path == nullptr ? "" : path; !rest.empty();) {
    const std::string_view folder = rest.substr(0, rest.find(':'));
    if (!folder.empty()) folders.emplace_back(folder);
    rest.remove_prefix(std::min(folder.size() + 1, rest.size()));
  }
  folders.emplace_back("/usr/local/cuda/bin");
  for (const fs::path& folder : folders) {
    if (access((folder / "ptxas").c_str(), X_OK) == 0) return folder / "ptxas";
  }
  throw Error("PTX needs the CUDA toolkit's ptxas, which is not on PATH: put it there, or set CUDA_HOME");
}

// The first error, without the name of our copy of the input.
std::string complaint_in(const ToolResult& result, const std::string& input) {
  std::istringstream lines(result.errors + result.output);
  for (std::string line; std::getline(lines, line);) {
    if (line.find("error") == std::string::npos && line.find("fatal") == std::string::npos) continue;
    if (const size_t name = line.find(input); name != std::string::npos) line.erase(0, name + input.size());
    line.erase(0, line.find_first_not_of(", "));
    return cut(line, kLongestComplaint);
  }
  return "it gave no reason";
}

}  // namespace

std::optional<std::string_view> as_ptx(std::span<const std::byte> bytes) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  std::string_view rest = text;
  skip_blanks_and_comments(rest);
  return rest.starts_with(".version") ? std::optional(text.substr(0, text.find('\0'))) : std::nullopt;
}

std::vector<std::byte> compile_ptx(std::string_view ptx, std::optional<int> sm) {
  const std::string target = target_of(ptx, sm);
  const TemporaryFolder folder;
  const std::string input = folder.path() / "input.ptx";
  const std::string output = folder.path() / "output.cubin";
  trace::OutputFile file(input);
  file.write(ptx);
  file.close();

  std::vector<std::string> command{find_ptxas(), "-arch=" + target, "-lineinfo", input, "-o", output};
  ToolResult result = run_tool(command);
  if (result.status != 0 && complaint_in(result, input).find("Unresolved extern") != std::string::npos) {
    command.emplace_back("--compile-only");
    result = run_tool(command);
  }
  if (result.status != 0) throw Error("ptxas cannot compile its PTX for {}: {}", target, complaint_in(result, input));
  const cubin::MappedFile cubin(output);
  return {cubin.bytes().begin(), cubin.bytes().end()};
}

}  // namespace nanscope::cli
