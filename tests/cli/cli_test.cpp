// Runs the command as a user would, from a copy of an installation, on a program that fakes its records.

#include <gmock/gmock.h>
#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "records/scratch.h"

namespace nanscope::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

class Command : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* folder : {"bin", "lib/nanscope/cu13", "tmp"}) fs::create_directories(root / folder);
    fs::copy_file(NANSCOPE_COMMAND, root / "bin/nanscope");
    fs::create_symlink(NANSCOPE_FAKE_PROGRAM, root / "bin/fake");
    scratch.write("lib/nanscope/libnanscope_inject.so", "");
    scratch.write("lib/nanscope/cu13/libsanitizer-public.so", "");
  }

  // Returns the status as a shell gives it, or minus the signal that ended an `exec`.
  int shell(const std::string& script) {
    scratch.write("script",
                  "export PATH=$PWD/bin:$PATH TMPDIR=$PWD/tmp NANSCOPE_SELF_TEST=0\n"
                  "await() { until grep -qs \"$1\" \"$2\"; do sleep 0.02; done; }\n" +
                      script);
    const int status =
        std::system(("cd " + scratch.path + " && exec timeout -s KILL 30 bash script >out 2>err").c_str());
    out = read_file(root / "out");
    err = read_file(root / "err");
    return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
  }

  nlohmann::json json(const std::string& name = "r.json") const {
    return nlohmann::json::parse(read_file(root / name));
  }

  void expect_incomplete(const std::string& why) const {
    EXPECT_THAT(err, HasSubstr(why));
    EXPECT_THAT(err, Not(HasSubstr("no errors")));
    EXPECT_EQ(json()["complete"], false);
    EXPECT_THAT(json()["coverage"]["unchecked"].dump(), HasSubstr(why));
  }

  Scratch scratch;
  fs::path root = scratch.path;
  std::string out;
  std::string err;
};

TEST_F(Command, ReportsAFindingInTextAndJson) {
  EXPECT_EQ(shell("nanscope run --json r.json -- fake launch launch nan store"), 0);
  EXPECT_EQ(out, "");
  EXPECT_THAT(err, testing::StartsWith("nanscope: error: NaN from 0 / 0"));
  EXPECT_THAT(err, testing::EndsWith("nanscope: checked 2 of 2 launches\n"));
  const auto expected = nlohmann::json::parse(R"x({"severity": "error", "kind": "nan", "format": "f32",
    "kernel": "mean(float*)", "launch": 2, "offset": 0, "origin": "born", "fate": "stored", "count": 1,
    "instruction": "FFMA R0, R3, -R5, 1", "file": "/src/kernel.cu", "line": 18, "host_stack": [],
    "device_stack": [{"file": "/src/kernel.cu", "line": 18, "function": "mean(float*)"}]})x");
  for (const auto& [key, value] : expected.items()) EXPECT_EQ(json()["findings"][0][key], value) << key;
  EXPECT_EQ(json()["schema"], 1);
  EXPECT_EQ(json()["coverage"].dump(),
            R"({"launches":2,"launches_checked":2,"sites":0,"sites_checked":0,"unchecked":[]})");
  EXPECT_TRUE(fs::is_empty(root / "tmp"));
}

TEST_F(Command, LeavesStreamsArgumentsAndStatusAlone) {
  EXPECT_EQ(
      shell(R"(echo in | nanscope run sh -c 'cat; printf "[%s]" "$@"; exit 7' sh --json '' -- '[a,b]' run report -h)"),
      7);
  EXPECT_EQ(out, "in\n[--json][][--][[a,b]][run][report][-h]");
  shell(R"(nanscope run -- printf "[%s]" -- --all; trap '' HUP; grep ^Sig[BI] /proc/self/status >plain
           nanscope run grep ^Sig[BI] /proc/self/status | cmp - plain)");
  EXPECT_EQ(out, "[--][--all]");
  EXPECT_THAT(err, Not(HasSubstr("cmp")));
}

TEST_F(Command, PassesItsSettingsOn) {
  shell(
      "PYTHONPATH=/mine NANSCOPE_SAMPLE=3 NANSCOPE_LAUNCHES=1:2 nanscope run --launches 5: --kernels a --kernels b,c "
      "--check all --flow env");
  const std::string library = fs::canonical(root) / "lib/nanscope";
  for (const std::string& variable : std::vector<std::string>{
           "CUDA_INJECTION64_PATH=" + library + "/libnanscope_inject.so", "PYTHONPATH=" + library + "/python:/mine",
           "NANSCOPE_SAMPLE=3", "NANSCOPE_LAUNCHES=5:", "NANSCOPE_KERNELS=a,b,c", "NANSCOPE_FLOW=1",
           "NANSCOPE_CHECK=nan,inf,div0,subnormal,underflow"}) {
    EXPECT_THAT(out, HasSubstr(variable + "\n"));
  }
}

TEST_F(Command, ErrorExitcodeIsForErrorsAndForBlindRuns) {
  EXPECT_EQ(shell("nanscope run --error-exitcode 9 fake launch nan store"), 9);
  EXPECT_EQ(shell("nanscope run --error-exitcode 9 fake launch nan"), 0);
  EXPECT_THAT(err, HasSubstr("no errors or warnings, 1 note hidden"));
  EXPECT_EQ(shell("nanscope run --error-exitcode 9 true"), 9);
  EXPECT_EQ(shell("nanscope run --error-exitcode 9 false"), 1);
}

TEST_F(Command, NoBrokenRunLooksClean) {
  EXPECT_EQ(shell("nanscope run --json r.json ./missing"), 127);
  expect_incomplete("cannot run './missing': No such file");
  EXPECT_EQ(shell("nanscope run --json r.json true"), 0);
  expect_incomplete("so nothing was checked");
  shell("nanscope run --json r.json fake");
  expect_incomplete("launched no kernel");
  shell("nanscope run --json r.json fake launch lose");
  expect_incomplete("events were lost");
  EXPECT_EQ(shell("exec nanscope run --json r.json fake launch nan store crash"), -SIGKILL);
  expect_incomplete("killed by signal 9");
  EXPECT_EQ(json()["findings"].size(), 1);
}

TEST_F(Command, PrintsWhileTheProgramRunsAndPassesSignalsOn) {
  EXPECT_EQ(shell("nanscope run fake launch nan store hang 2>live & await '0 / 0' live; kill -TERM $!; wait $!; s=$?; "
                  "cat live; exit $s"),
            128 + SIGTERM);
  EXPECT_THAT(out, HasSubstr("killed by signal 15"));
  EXPECT_EQ(out.find("nanscope: error:"), out.rfind("nanscope: error:")) << "printed once";
}

TEST_F(Command, StopEndsTheProgramAndItsChildren) {
  // `cat` ends only when nothing holds the pipe.
  EXPECT_EQ(
      shell("set -o pipefail; nanscope run --stop --json r.json sh -c 'fake launch nan store hang; echo on' | cat"), 1);
  EXPECT_EQ(out, "");
  expect_incomplete("stopped at its first error");
}

TEST_F(Command, StopFailsEvenIfTheProgramEndsFirst) {
  EXPECT_EQ(shell("nanscope run --stop fake launch nan store"), 1);
  EXPECT_EQ(shell("nanscope run --stop fake launch"), 0);
}

TEST_F(Command, ASignalArrivesOnceWhetherSentToUsOrToTheGroup) {
  for (const std::string target : {"$!", "-$!"}) {
    shell("rm -f live; set -m; nanscope run fake count-signals 2>live & await ready live; kill -USR1 -- " + target +
          "; wait");
    EXPECT_EQ(out, "1\n") << target;
  }
}

TEST_F(Command, WaitsAMomentForDescendantsAndThenSaysThatTheyRemain) {
  shell("nanscope run --json r.json sh -c 'fake launch; (sleep 0.3; fake launch nan store) &'");
  EXPECT_EQ(json()["findings"].size(), 1);
  shell("nanscope run --json r.json sh -c 'fake launch; sleep 20 & echo $! >pid'; kill $(cat pid)");
  expect_incomplete("left 1 process running");
}

TEST_F(Command, ColourIsForTerminalsThatWantIt) {
  const std::string on_a_terminal = " TERM=xterm script -qec 'nanscope run fake launch nan store' /dev/null </dev/null";
  shell("NO_COLOR=" + on_a_terminal);
  EXPECT_THAT(out, HasSubstr("\x1b[1;31merror:"));
  shell("NO_COLOR=1" + on_a_terminal);
  EXPECT_THAT(out, testing::AllOf(HasSubstr("error:"), Not(HasSubstr("\x1b"))));
}

TEST_F(Command, BadOptionsFailBeforeTheProgramStarts) {
  scratch.write("rules", "nan:*\nnans:*\n");
  for (const auto& [options, message] :
       std::vector<std::pair<std::string, std::string>>{{"--check nans", "--check: unknown kind 'nans'"},
                                                        {"--launches 5:2", "ends before it starts"},
                                                        {"--suppressions rules", "rules:2: unknown kind"},
                                                        {"--json no/r.json", "cannot write 'no/r.json'"},
                                                        {"--out rules/sub", "cannot write to the folder"},
                                                        {"--fast --check all", "--fast checks only"},
                                                        {"--json --stop", "--json: its value is missing"},
                                                        {"--kernels --", "--kernels: its value is missing"},
                                                        {"--html -", "write /dev/stdout"},
                                                        {"--jsno", "--jsno"}}) {
    EXPECT_EQ(shell("nanscope run " + options + " echo started"), 2) << options;
    EXPECT_THAT(err, HasSubstr(message));
    EXPECT_EQ(out, "");
  }
}

TEST_F(Command, AReportReplacesNoInputProgramOrRecords) {
  shell(R"(echo 'inf:*' >rules; echo '{"count": 1}' >bins; cp /bin/true binary; echo '#!/bin/sh' >script.sh
           nanscope run --out kept fake launch; cp kept/* renamed; echo earlier >r.html
           cksum rules bins binary script.sh renamed r.html kept/* >sums)");
  for (const std::string command :
       {"run --html r.html --suppressions rules --json rules true", "run --bins bins --sarif ./bins true",
        "run --suppressions rules --gen-suppressions rules true", "run --json ./binary input.dat",
        "run --html script.sh input.dat", "run --json renamed true", "trace --counts --json binary input.dat",
        "report kept --suppressions rules --html rules", "report kept --json kept/*", "inspect --json binary rules"}) {
    EXPECT_EQ(shell("nanscope " + command), 2) << command;
    EXPECT_THAT(err, HasSubstr("would overwrite")) << command;
    EXPECT_EQ(shell("cksum rules bins binary script.sh renamed r.html kept/* | cmp - sums"), 0) << command;
  }
}

TEST_F(Command, AMissingTemporaryFolderIsNamed) {
  scratch.write("empty.ptx", ".version 7.0\n.target sm_75\n");
  for (const std::string command : {"run true", "trace --counts true", "inspect empty.ptx"}) {
    EXPECT_NE(shell("TMPDIR=/no/such nanscope " + command), 0) << command;
    EXPECT_THAT(out + err, testing::AllOf(HasSubstr("'/no/such'"), HasSubstr("set TMPDIR"))) << command;
  }
}

TEST_F(Command, KindsThatWereNotLookedForAreNamed) {
  EXPECT_EQ(shell("nanscope run --check inf --error-exitcode 9 fake launch nan store"), 0);
  EXPECT_THAT(err, HasSubstr("note: --check left out nan and div0\n"));
  shell("nanscope run --check all fake launch");
  EXPECT_THAT(err, testing::Not(HasSubstr("left out")));
}

TEST_F(Command, GeneratedSuppressionsSilenceTheNextRun) {
  shell("nanscope run --gen-suppressions rules fake launch nan store");
  EXPECT_EQ(shell("nanscope run --suppressions rules --error-exitcode 9 --json r.json fake launch nan store"), 0);
  EXPECT_THAT(err, HasSubstr("1 suppressed"));
  EXPECT_EQ(json()["suppressed"], 1);
  EXPECT_EQ(json()["findings"].size(), 0);
}

TEST_F(Command, ReportReplaysKeptRecordsAndARunSeesOnlyItsOwn) {
  EXPECT_EQ(
      shell("nanscope run --out kept --json live.json fake launch nan store && nanscope report kept --json r.json"), 0);
  EXPECT_EQ(out, err);
  EXPECT_EQ(json(), json("live.json"));

  shell("nanscope run --out kept fake launch; nanscope report kept");
  EXPECT_EQ(err, "nanscope: no errors or warnings\nnanscope: checked 1 of 1 launches\n");
  EXPECT_THAT(out, testing::AllOf(HasSubstr("checked 2 of 2 launches in 2 processes"), HasSubstr("holds 2 runs")));

  shell("truncate -s -1 kept/*; nanscope report kept");
  EXPECT_THAT(out, testing::AllOf(HasSubstr("0 / 0"), HasSubstr("is cut short")));
  EXPECT_EQ(shell("nanscope report tmp"), 2);
  EXPECT_THAT(err, HasSubstr("holds no record files"));
  EXPECT_EQ(shell("nanscope report script"), 2);
  EXPECT_THAT(err, HasSubstr("not a nanscope record file"));
}

}  // namespace
}  // namespace nanscope::test
