// Where a report goes: the terminal, and the files that the user asked for.
#pragma once

#include <cstdint>
#include <cstdio>
#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/report_files.h"
#include "findings/reporter.h"
#include "report/text.h"

namespace nanscope::cli {

// The flags that `run` and `report` share.
struct OutputOptions {
  std::string json;
  std::string html;
  std::string sarif;
  std::string generated_suppressions;
  std::optional<int> error_exit_code;

  // Those of the files that were asked for.
  std::vector<std::string*> paths();
};

// For `run`, which a launcher may start once for each rank with the same flags.
OutputOptions for_this_rank(OutputOptions options);

bool wants_colour(std::FILE* stream);

// Prints an error of the command itself.
void print_failure(std::string_view message);
void print_warning(std::string_view message);
void print_note(std::string_view message);

class Output {
 public:
  // Checks the files at once, so that a bad path fails before the program starts. None may be among the `inputs`.
  Output(const OutputOptions& options, std::initializer_list<std::string> inputs, bool all, std::FILE* stream);

  // Prints the errors and warnings that are new, and whose launch has shown nothing new since `settled_ns`.
  // Returns whether it held one back.
  bool print_live(const findings::Report& report, uint64_t settled_ns);
  void print_live(const findings::Sections& sections) const;
  // For a program that never started: `finish` then replaces no file, and writes no rules.
  void spare_files();
  // Prints the rest and the summary, and writes the files. Throws Error, after trying all, if one cannot be written.
  void finish(const findings::Report& report, findings::Reporter& reporter);
  // Throws Error if some of the text could not be printed.
  void require_printed() const;

  // What --error-exitcode makes of the program's status.
  std::optional<int> exit_code(const findings::Report& report, bool program_succeeded) const;

 private:
  void print(std::string_view text) const;
  void write(const ReportFile& file, std::string_view text) const;
  bool is_new(const findings::Finding& finding) const;
  void print_finding(const findings::Report& report, const findings::Finding& finding);

  std::optional<int> error_exit_code_;
  std::optional<ReportFile> json_, html_, sarif_, rules_;
  findings::TextStyle style_;
  std::FILE* stream_;
  mutable int print_error_ = 0;
  std::set<std::pair<uint64_t, findings::Severity>> printed_;
};

}  // namespace nanscope::cli
