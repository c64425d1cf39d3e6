#include "cli/report_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <memory>
#include <random>
#include <system_error>
#include <utility>

#include "findings/generated_rules.h"
#include "records/reader.h"
#include "support/error.h"
#include "support/files.h"

namespace nanscope::cli {
namespace {

namespace fs = std::filesystem;
using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

constexpr size_t kTellingBytes = 1024;
constexpr int kMostLinks = 40;

// By how each release starts them, byte for byte: a file that an editor or jq has rewritten is someone's work.
bool is_own_report(std::string_view start) {
  const auto has = [&](std::string_view text) { return start.find(text) != std::string_view::npos; };
  return start.starts_with("{\n \"schema\": 1,\n \"complete\": ") ||
         (start.starts_with("{\n \"$schema\": ") && has("\"driver\": {\n     \"name\": \"nanscope\",\n")) ||
         (start.starts_with("<!DOCTYPE html>\n") && has("\n<title>nanscope report</title>\n<style>\n"));
}

[[noreturn]] void fail_to_write(const std::string& path, int error) {
  throw Error("cannot write '{}': {}", path, std::generic_category().message(error));
}

// The last link may lead to a file that is not there yet.
fs::path past_links(const std::string& path) {
  std::error_code error;
  fs::path target = fs::absolute(path);
  for (int links = 0; links < kMostLinks && fs::is_symlink(target, error); ++links) {
    target = target.parent_path() / fs::read_symlink(target);
  }
  target = fs::weakly_canonical(target, error);
  if (error) fail_to_write(path, error.value());
  return target;
}

// These three return the errno of a failure, or 0.
int put(File file, std::string_view text) {
  if (!file || std::fwrite(text.data(), 1, text.size(), file.get()) != text.size()) return errno;
  return std::fclose(file.release()) == 0 ? 0 : errno;
}

// A reader sees the old file or the new one, and two runs cannot interleave.
int replace_by_renaming(const fs::path& target, std::string_view text) {
  const fs::path partial = target.parent_path() / fmt::format(".nanscope-{:x}-{:x}", getpid(), std::random_device{}());
  File file(std::fopen(partial.c_str(), "wxe"), std::fclose);
  if (!file) return errno;
  if (struct stat before{}; stat(target.c_str(), &before) == 0)
    fchmod(fileno(file.get()), before.st_mode & ACCESSPERMS);
  int error = put(std::move(file), text);
  if (error == 0 && std::rename(partial.c_str(), target.c_str()) != 0) error = errno;
  if (error != 0) unlink(partial.c_str());
  return error;
}

// For a file that is mounted by itself, or whose folder is not ours. The room is claimed before a byte is lost.
int replace_in_place(const fs::path& target, std::string_view text) {
  File file(std::fopen(target.c_str(), "r+e"), std::fclose);
  if (!file) return errno;
  if (const int error = posix_fallocate(fileno(file.get()), 0, std::ssize(text)); error != 0) return error;
  return ftruncate(fileno(file.get()), std::ssize(text)) == 0 ? put(std::move(file), text) : errno;
}

}  // namespace

bool is_stream(const std::string& path) {
  std::error_code ignored;
  return path == "/dev/stdout" || path == "/dev/stderr" || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/self/fd/") || fs::is_other(path, ignored);
}

std::string path_for_rank(std::string path, const std::optional<LauncherRank>& place) {
  constexpr std::string_view kMark = "%r";
  std::string rank = std::to_string(place ? place->rank : 0);
  if (place && place->node != 0) rank = fmt::format("{}-{}", place->node, rank);
  if (const size_t mark = path.rfind(kMark); mark != std::string::npos) return path.replace(mark, kMark.size(), rank);
  if (!place || is_stream(path)) return path;
  return path.insert(path.size() - fs::path(path).extension().string().size(), ".rank" + rank);
}

std::string first_bytes(const std::string& path, size_t most) {
  std::string bytes(most, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file && errno != ENOENT) fail_to_write(path, errno);
  bytes.resize(file.read(bytes.data(), std::ssize(bytes)).gcount());
  if (file.bad()) fail_to_write(path, errno);
  return bytes;
}

ReportFile::ReportFile(std::string path, Content content, std::initializer_list<std::string> inputs)
    : path_(std::move(path)), content_(content) {
  if (is_stream(path_)) return;
  target_ = past_links(path_);
  first_stamp_ = stamp();
  if (path_.ends_with(records::kFileExtension)) {
    throw Error("the report would overwrite or pass for the records in '{}': name another file", path_);
  }
  for (const std::string& input : inputs) {
    std::error_code ignored;
    if (fs::equivalent(path_, input, ignored)) {
      throw Error("the report would overwrite the input '{}': name another file", path_);
    }
  }
  require_own_content();
  if (access((exists() ? target_ : target_.parent_path()).c_str(), W_OK) != 0) fail_to_write(path_, errno);
}

std::optional<fs::file_time_type> ReportFile::stamp() const {
  std::error_code error;
  const fs::file_time_type time = fs::last_write_time(target_, error);
  return error ? std::nullopt : std::optional(time);
}

void ReportFile::require_own_content() const {
  constexpr size_t kRoomForRulesAbove = size_t{1} << 20U;
  const std::string start = first_bytes(path_, kTellingBytes);
  if (start.empty() || is_own_report(start)) return;
  const bool holds_rules = findings::is_generated_rule_file(first_bytes(path_, kRoomForRulesAbove));
  if (holds_rules && content_ == Content::Rules) return;
  throw Error("the report would overwrite '{}', which {}: name another file, or remove it", path_,
              holds_rules ? "holds suppressions" : "is not a report that nanscope wrote");
}

void ReportFile::write(std::string_view text) const {
  std::string merged;
  if (!target_.empty()) {
    require_own_content();  // Again: the program may have made this file.
    if (content_ == Content::Rules && exists() && !is_own_report(first_bytes(path_, kTellingBytes))) {
      text = merged = findings::keeping_edits(text, read_small_file(path_, "the suppression file"));
    }
  }
  const auto on_size_limit = std::signal(SIGXFSZ, SIG_IGN);
  int error = target_.empty() ? put(File(std::fopen(path_.c_str(), "ae"), std::fclose), text)
                              : replace_by_renaming(target_, text);
  const bool cannot_rename = error == EACCES || error == EPERM || error == EBUSY || error == EROFS;
  if (cannot_rename && exists()) error = replace_in_place(target_, text);
  std::signal(SIGXFSZ, on_size_limit);
  if (error != 0) fail_to_write(path_, error);
}

}  // namespace nanscope::cli
