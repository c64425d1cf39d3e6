#include "cli/process/descendants.h"

#include <sys/wait.h>

#include <csignal>

#include <gmock/gmock.h>

#include "support/subprocess.h"

namespace nanscope::cli {
namespace {

class Orphans : public testing::Test {
 protected:
  // The script's shell has ended by then. Gives the last job that it started.
  static pid_t leave(const std::string& job) {
    return std::stoi(run_tool({"/bin/sh", "-c", job + " & echo $!"}).output);
  }

  void SetUp() override { descendants.adopt_from_now_on(); }
  void TearDown() override {
    for (const pid_t pid : descendants.running()) kill(pid, SIGKILL);
  }

  Descendants descendants;
};

TEST_F(Orphans, AreFoundWhateverTheirEnvironmentAndInTheMiddleOfAnExec) {
  const pid_t pid = leave(R"(script='exec /bin/sh -c "$0" "$0"'; env -i /bin/sh -c "$script" "$script")");
  for (int look = 0; look < 300; ++look) ASSERT_THAT(descendants.running(), testing::ElementsAre(pid)) << look;
}

TEST_F(Orphans, AreGoneOnceTheyEnd) {
  const pid_t pid = leave("/bin/sleep 0.1");
  siginfo_t zombie{};
  ASSERT_EQ(waitid(P_PID, static_cast<id_t>(pid), &zombie, WEXITED | WNOWAIT), 0);
  EXPECT_THAT(descendants.running(), testing::IsEmpty());
}

TEST_F(Orphans, FromBeforeTheProgramAreNotItsOwn) {
  const pid_t earlier = leave("/bin/sleep 20");
  descendants.adopt_from_now_on();
  EXPECT_THAT(descendants.running(), testing::IsEmpty());
  kill(earlier, SIGKILL);
}

}  // namespace
}  // namespace nanscope::cli
