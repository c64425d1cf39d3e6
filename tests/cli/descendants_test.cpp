#include "cli/process/descendants.h"

#include <gmock/gmock.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace nanscope::cli {
namespace {

class Descendants : public testing::Test {
 protected:
  // The script is also its own $0.
  void start(std::string script) {
    std::string shell = "/bin/sh";
    std::string option = "-c";
    const std::array<char*, 5> arguments{shell.data(), option.data(), script.data(), script.data()};
    const std::array<char*, 2> environment{variable.data()};
    ASSERT_EQ(posix_spawn(&pid, shell.c_str(), nullptr, nullptr, arguments.data(), environment.data()), 0);
  }

  void TearDown() override {
    if (pid == 0) return;
    kill(pid, SIGKILL);
    waitpid(pid, nullptr, 0);
  }

  std::string variable = "MARK=" + std::to_string(getpid());
  pid_t pid = 0;
};

TEST_F(Descendants, AreFoundInTheMiddleOfAnExec) {
  start(R"(exec /bin/sh -c "$0" "$0" $((${1:-0} + 1)))");
  for (int look = 0; look < 300; ++look) ASSERT_THAT(processes_with(variable), testing::ElementsAre(pid)) << look;
}

TEST_F(Descendants, NeedTheWholeVariable) {
  start("exec /bin/sleep 20");
  EXPECT_THAT(processes_with(variable), testing::ElementsAre(pid));
  EXPECT_THAT(processes_with(variable.substr(1)), testing::IsEmpty());
}

TEST_F(Descendants, AreGoneOnceTheyEnd) {
  start("true");
  siginfo_t zombie{};
  ASSERT_EQ(waitid(P_PID, static_cast<id_t>(pid), &zombie, WEXITED | WNOWAIT), 0);
  EXPECT_THAT(processes_with(variable), testing::IsEmpty());
}

}  // namespace
}  // namespace nanscope::cli
