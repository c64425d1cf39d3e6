// The command line, and nothing else.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <map>
#include <system_error>

#include <fmt/ranges.h>
#include <CLI/CLI.hpp>

#include "cli/completion.h"
#include "cli/diff.h"
#include "cli/doctor.h"
#include "cli/inspect/inspect.h"
#include "cli/repeat.h"
#include "cli/report.h"
#include "cli/run.h"
#include "cli/trace.h"
#include "records/command.h"
#include "records/reader.h"
#include "support/error.h"

namespace nanscope::cli {
namespace {

constexpr int kOwnFailure = 2;
constexpr int kLargestExitCode = 255;

// By command, and first for nanscope itself.
const std::map<std::string, std::vector<std::string_view>> kExamples{
    {"nanscope", {"run ./solver input.dat", "run --stop python train.py", "inspect ./solver", "run --help"}},
    {"run",
     {"run ./solver input.dat", "run --fast --stop python train.py", "run --ranges --html report.html ./solver",
      "run --json report.json --error-exitcode 1 -- ctest", "run -- torchrun --nproc-per-node 8 train.py"}},
    {"report", {"report records --all", "report records --html report.html --sarif report.sarif"}},
    {"inspect", {"inspect ./solver", "inspect --require fast-math,no-fp64 --arch sm_90 libkernels.so"}},
    {"repeat", {"repeat python train.py", "repeat --runs 5 --error-exitcode 1 ./solver"}},
    {"diff", {"diff accurate.json fast.json", "diff records-of-monday records-of-tuesday"}},
    {"trace",
     {"trace --out traces --kernels saxpy --launches 1 ./solver", "trace --out traces --format accel-sim ./solver",
      "trace --counts ./solver"}},
    {"env", {"env --out records --fast > nanscope.env"}},
    {"doctor", {"doctor"}},
    {"completion", {"completion bash > ~/.local/share/bash-completion/completions/nanscope"}}};

void add_examples(CLI::App& command) {
  command.footer(fmt::format("Examples:\n  nanscope {}", fmt::join(kExamples.at(command.get_name()), "\n  nanscope ")));
}

// CLI11 gives a flag the next word, whatever that is: `--json --stop` would write a file and not stop.
void refuse_flags_as_values(CLI::App& command) {
  for (CLI::Option* option : command.get_options()) {
    if (!option->nonpositional() || option->get_items_expected_min() == 0) continue;
    const bool is_file = option->get_type_name() == "FILE";
    option->check([&command, is_file](const std::string& value) -> std::string {
      if (is_file && value == "-") return "'-' is not a file: for standard output, write /dev/stdout";
      const bool is_flag = value.starts_with("--") && (value == "--" || command.get_option_no_throw(value) != nullptr);
      return is_flag ? fmt::format("its value is missing before {}", value) : "";
    });
  }
}

// The flags that stand for records::Settings. A flag wins over its variable.
class SettingFlags {
 public:
  // With no `only`, it adds them all.
  SettingFlags(CLI::App& command, std::initializer_list<std::string_view> only) {
    for (const Setting& setting : all_settings()) {
      if (setting.flag.empty() || (only.size() != 0 && std::ranges::count(only, setting.flag) == 0)) continue;
      const std::string flag(setting.flag);
      const std::string help(setting.help);
      CLI::Option* option = setting.value_name.empty() ? command.add_flag(flag, help)->disable_flag_override()
                                                       : command.add_option(flag, CLI::callback_t(), help);
      option->type_name(std::string(setting.value_name));
      const bool is_list = setting.value_name == "KINDS" || setting.value_name == "PATTERNS";
      options_[&setting] = is_list ? option->join(',') : option->take_last();
    }
  }

  Settings read() const {
    Settings settings = settings_from_environment();
    for (const auto& [setting, option] : options_) {
      try {
        if (option->count() > 0)
          setting->parse(settings, setting->value_name.empty() ? "1" : option->as<std::string>());
      } catch (const Error& error) {
        throw Error("{}: {}", setting->flag, error.what());
      }
    }
    return settings;
  }

 private:
  std::map<const Setting*, const CLI::Option*> options_;
};

void add_output_flags(CLI::App& command, OutputOptions& output) {
  command.add_option("--json", output.json, "Also write the report to FILE, as JSON")->type_name("FILE");
  command.add_option("--html", output.html, "Also write the report to FILE, as a page for a browser")
      ->type_name("FILE");
  command.add_option("--sarif", output.sarif, "Also write the findings to FILE, as SARIF")->type_name("FILE");
  command
      .add_option_function<int>(
          "--error-exitcode", [&output](int code) { output.error_exit_code = code; },
          "Exit with N if there is an error, or if the check itself failed")
      ->type_name("N")
      ->check(CLI::Range(1, kLargestExitCode).description(""));
  command
      .add_option("--gen-suppressions", output.generated_suppressions, "Write rules for this run's findings to FILE")
      ->type_name("FILE");
}

// Takes the program and its arguments off the command line. CLI11 must not see them: it reads `[a,b]` as two words.
std::vector<std::string> take_program(const CLI::App& run, std::vector<std::string>& words) {
  size_t end = 1;
  while (end < words.size() && words[end].starts_with('-') && words[end] != "--") {
    const CLI::Option* option = run.get_option_no_throw(words[end]);
    end += option != nullptr && option->get_items_expected_min() > 0 ? 2 : 1;
  }
  if (end >= words.size()) return {};
  std::vector<std::string> program(words.begin() + static_cast<ptrdiff_t>(words[end] == "--" ? end + 1 : end),
                                   words.end());
  words.resize(end);
  return program;
}

void add_run(CLI::App& app, std::vector<std::string>& words) {
  CLI::App& command = *app.add_subcommand("run", "Run a program, and report its floating-point exceptions");
  const auto options = std::make_shared<RunOptions>();
  add_output_flags(command, options->output);
  command.add_flag("--stop", options->stop, "End the program at the first error");
  const SettingFlags flags(command, {});
  command.add_option("program", "The program, and its arguments")->type_name("...");
  if (!words.empty() && words.front() == "run") options->command = take_program(command, words);
  command.callback([options, flags] {
    if (options->command.empty()) throw Error("no program is given: write `nanscope run [OPTIONS] PROGRAM [ARGS]`");
    options->settings = flags.read();
    end_like(run(*options));
  });
}

void add_repeat(CLI::App& app, std::vector<std::string>& words) {
  constexpr int kMostRuns = 1000;
  CLI::App& command =
      *app.add_subcommand("repeat", "Run a program twice, and name the first launch whose results differ");
  const auto options = std::make_shared<RepeatOptions>();
  command.add_option("--runs", options->runs, "Run it up to N times, until a run differs from the first [2]")
      ->type_name("N")
      ->check(CLI::Range(2, kMostRuns).description(""));
  add_output_flags(command, options->run.output);
  const SettingFlags flags(command, {"--all", "--suppressions", "--allow-unchecked", "--skip-kernels", "--out"});
  command.add_option("program", "The program, and its arguments")->type_name("...");
  if (!words.empty() && words.front() == "repeat") options->run.command = take_program(command, words);
  command.callback([options, flags] {
    if (options->run.command.empty()) throw Error("no program is given: write `nanscope repeat PROGRAM [ARGS]`");
    options->run.settings = flags.read();
    end_like(run_repeatedly(*options));
  });
}

void add_env(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("env", "Print the variables that check a program which `run` cannot start");
  const SettingFlags flags(command, {});
  command.callback([flags] { print_environment(flags.read()); });
}

void add_trace(CLI::App& app, std::vector<std::string>& words) {
  CLI::App& command = *app.add_subcommand("trace", "Run a program, and write down each instruction that it executes");
  const auto options = std::make_shared<TraceOptions>();
  command.add_option("--out", options->directory, "Write the traces into DIR")->type_name("DIR");
  command.add_option("--format", options->format, "text or accel-sim [text]")
      ->type_name("NAME")
      ->check(CLI::IsMember({"text", "accel-sim"}).description(""));
  command.add_option("--accel-sim-version", options->accel_sim_version, "3, or 5 to add immediates [3]")
      ->type_name("N")
      ->check(CLI::IsMember({3, 5}).description(""));
  command.add_flag("--counts", options->counts, "Only count instructions, by opcode and by source line");
  command.add_option("--json", options->run.output.json, "Also write the summary to FILE, as JSON")->type_name("FILE");
  const SettingFlags flags(command, {"--kernels", "--skip-kernels", "--launches", "--sample"});
  command.add_option("program", "The program, and its arguments")->type_name("...");
  if (!words.empty() && words.front() == "trace") options->run.command = take_program(command, words);
  command.callback([options, flags] {
    if (options->run.command.empty())
      throw Error("no program is given: write `nanscope trace --out DIR PROGRAM [ARGS]`");
    options->run.settings = flags.read();
    end_like(trace(*options));
  });
}

void add_report(CLI::App& app, int& status) {
  CLI::App& command = *app.add_subcommand("report", "Report on the records that `run --out` kept");
  const auto options = std::make_shared<ReplayOptions>();
  command.add_option("records", options->path, "A record file, or a folder of them")->type_name("PATH")->required();
  add_output_flags(command, options->output);
  const SettingFlags flags(command, {"--all", "--suppressions", "--allow-unchecked"});
  command.callback([options, flags, &status] {
    options->report = report_options(flags.read());
    status = replay(*options);
  });
}

void add_inspect(CLI::App& app, int& status) {
  CLI::App& command = *app.add_subcommand("inspect", "Audit the math in a file's kernels, without a GPU");
  const auto options = std::make_shared<InspectOptions>();
  command.add_option("file", options->file, "A cubin, fatbin, PTX file, executable, library or folder")
      ->type_name("FILE")
      ->required();
  command.add_option("--json", options->json, "Also write the audit to FILE, as JSON")->type_name("FILE");
  command.add_flag("--sass", options->sass, "List each kernel's instructions, with what they belong to");
  command.add_option("--require", options->require, "Exit with 1 unless this holds: fast-math or no-fp64")
      ->type_name("RULE")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember({"fast-math", "no-fp64"}).description(""));
  command.add_flag("--verify", options->verify, "Rewrite every kernel, and verify the result");
  command.add_flag("--sites", options->sites, "List the places that would be checked");
  command
      .add_option_function<std::string>(
          "--arch", [options](const std::string& name) { options->sm = parse_architecture(name); },
          "Only this architecture, such as sm_90")
      ->type_name("NAME");
  command.callback([options, &status] { status = inspect(*options); });
}

void add_diff(CLI::App& app, int& status) {
  CLI::App& command = *app.add_subcommand("diff", "Compare two audits, or two runs");
  const auto options = std::make_shared<DiffOptions>();
  command.add_option("before", options->before, "What `inspect --json`, `run --json` or `run --digest --out` wrote")
      ->type_name("PATH")
      ->required();
  command.add_option("after", options->after, "The same, from the other build")->type_name("PATH")->required();
  command.add_flag("--exit-code", options->exit_code, "Exit with 1 if they differ");
  const auto output = std::make_shared<OutputOptions>();
  add_output_flags(command, *output);
  const SettingFlags flags(command, {"--all", "--suppressions", "--allow-unchecked"});
  command.callback([options, output, flags, &status] {
    if (std::filesystem::is_directory(options->before) && std::filesystem::is_directory(options->after)) {
      status =
          diff_digests({options->before, report_options(flags.read()), *output}, options->after, options->exit_code);
    } else if (options->before.ends_with(records::kFileExtension) ||
               options->after.ends_with(records::kFileExtension)) {
      throw Error("to compare two runs, give the folders that hold their record files");
    } else if (output->paths().empty() && !output->error_exit_code) {
      status = diff(*options);
    } else {
      throw Error("only two folders of records give a report: for two JSON files, use --exit-code");
    }
  });
}

std::vector<CommandOutline> outline_of(const CLI::App& app) {
  std::vector<CommandOutline> commands;
  for (const CLI::App* command : app.get_subcommands({})) {
    CommandOutline& outline = commands.emplace_back(CommandOutline{command->get_name(), command->get_description()});
    for (const CLI::Option* option : command->get_options()) {
      const std::string value = option->get_items_expected_min() > 0 ? option->get_type_name() : "";
      if (option->nonpositional()) outline.flags.push_back({option->get_name(), option->get_description(), value});
      outline.runs_program |= option->get_name() == "program";
    }
  }
  return commands;
}

void add_completion(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("completion", "Print a script that completes nanscope's words in a shell");
  const auto shell = std::make_shared<std::string>();
  command.add_option("shell", *shell, "bash, zsh or fish")
      ->type_name("NAME")
      ->required()
      ->check(CLI::IsMember({"bash", "zsh", "fish"}).description(""));
  command.callback([shell, &app] { fmt::print("{}", completion_script(*shell, outline_of(app))); });
}

int dispatch(std::vector<std::string> words) {
  CLI::App app("nanscope finds where a NaN, an infinity or a division by zero is born in a CUDA program.", "nanscope");
  app.set_version_flag("--version", "nanscope " NANSCOPE_VERSION);
  app.require_subcommand(0, 1);
  int status = 0;
  add_run(app, words);
  add_repeat(app, words);
  add_report(app, status);
  add_inspect(app, status);
  add_diff(app, status);
  add_trace(app, words);
  add_env(app);
  app.add_subcommand("doctor", "Check the driver and the GPU, and run a self-test")->callback([&] {
    status = doctor();
  });
  add_completion(app);
  add_examples(app);
  for (CLI::App* command : app.get_subcommands({})) {
    add_examples(*command);
    refuse_flags_as_values(*command);
  }
  const auto is_named = [&](const CLI::App* command) { return command->check_name(words.front()); };
  if (!words.empty() && !words.front().starts_with('-') && app.get_subcommands(is_named).empty()) {
    throw Error("unknown command '{0}': to check a program, write `nanscope run {0}`",
                records::program_name(words.front()));
  }
  try {
    std::ranges::reverse(words);  // As CLI11 wants them.
    app.parse(words);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw Error("{} (see --help)", error.what());
  }
  if (!app.get_subcommands().empty()) return status;
  std::fputs(app.help().c_str(), stderr);
  return kOwnFailure;
}

// Or the next file that we open would take a closed stream's number, and get its output. A folder accepts no write, and
// the program still finds the stream closed.
void hold_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/", O_RDONLY | O_CLOEXEC);
  }
}

void require_stdout_written() {
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return;
  throw Error("cannot write to standard output: {}", std::generic_category().message(errno));
}

}  // namespace
}  // namespace nanscope::cli

int main(int argc, char** argv) {
  try {
    nanscope::cli::hold_closed_streams();
    const int status = nanscope::cli::dispatch({argv + 1, argv + argc});
    nanscope::cli::require_stdout_written();
    return status;
  } catch (const std::exception& error) {
    nanscope::cli::print_failure(error.what());
    return nanscope::cli::kOwnFailure;
  }
}
