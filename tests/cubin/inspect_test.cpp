#include "cli/inspect/inspect.h"

#include "cubin/elf.h"
#include "fixtures.h"

namespace nanscope::cubin {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

std::string inspect(const cli::InspectOptions& options, int expected_status) {
  std::FILE* out = std::tmpfile();
  const int status = cli::inspect(options, out);
  std::rewind(out);
  std::string text = read_all(out);
  std::fclose(out);
  EXPECT_EQ(status, expected_status) << text;
  return text;
}

TEST(Inspect, CountsEachArchitectureOrOnlyTheChosenOne) {
  const std::string all = inspect({.file = built("state.size.fatbin"), .verify = true}, 0);
  EXPECT_THAT(all, HasSubstr("sm_75: rewrote and verified 9 of 9 kernels in 1 cubin"));
  EXPECT_THAT(all, HasSubstr("sm_90: rewrote and verified 9 of 9 kernels in 1 cubin"));
  const std::string one = inspect({.file = built("state.size.fatbin"), .sm = 90}, 0);
  EXPECT_THAT(one, HasSubstr("sm_90: analysed 9 of 9"));
  EXPECT_THAT(one, Not(HasSubstr("sm_75")));
}

TEST(Inspect, SaysWhatWouldGoUnchecked) {
  EXPECT_THAT(inspect({.file = built("state_linked.sm_90.cubin"), .verify = true}, 0),
              ContainsRegex("partly checked: [^\n]*launches kernels from the device[^\n]*\n    in parent\n"));
}

TEST(Inspect, FollowsCallsThroughPointers) {
  const std::string text = inspect({.file = built("state_debug.sm_80.cubin"), .verify = true, .sites = true}, 0);
  EXPECT_THAT(text, Not(HasSubstr("partly checked")));
  const std::string kernel = text.substr(text.find("pointers (sm_80)"));
  EXPECT_THAT(kernel.substr(0, kernel.find(" (sm_80)", kernel.find('\n'))), HasSubstr("in twice(float):"));
}

TEST(Inspect, ListsSitesWithLineAndInstruction) {
  const std::string text = inspect({.file = built("inlined.sm_90.cubin"), .sites = true}, 0);
  EXPECT_THAT(text, HasSubstr("first_kernel (sm_90): "));
  EXPECT_THAT(text, ContainsRegex("inlined.cu:6 +0x[0-9a-f]{4}  [a-z, ]*birth[a-z, ]* FADD R"));
}

TEST(Inspect, GroupsFailuresByReasonAndFails) {
  Image image = read_image("state.sm_90.cubin");
  const Cubin cubin(image);
  uint64_t offset = 0;
  for (const char* name : {"plain", "jumps"}) {
    offset += sass::kWordBytes;
    store(image, cubin.elf().section(cubin.find(name).value()).sh_offset + offset, sass::Word{}, "");
  }
  const TemporaryFile file(image);
  const std::string text = inspect({.file = file.path(), .verify = true}, 1);
  EXPECT_THAT(text, HasSubstr("verified 7 of 9 kernels"));
  EXPECT_THAT(text, HasSubstr("\n  2 failed: "));
}

TEST(Inspect, ADamagedCubinFailsAndTheOthersAreStillInspected) {
  Image fatbin = read_image("state.size.fatbin");
  fatbin[find_cubins(fatbin).front().file_offset] = {};
  const TemporaryFile file(fatbin);
  const std::string text = inspect({.file = file.path()}, 1);
  EXPECT_THAT(text, HasSubstr("damaged zstd data"));
  EXPECT_THAT(text, HasSubstr("analysed 9 of 9"));
}

TEST(Inspect, NothingToInspectIsAnError) {
  const TemporaryFile empty({});
  EXPECT_THAT([&] { cli::inspect({.file = empty.path()}); }, throws_error("holds no GPU machine code"));
  EXPECT_THAT([] { cli::inspect({.file = built("absent")}); }, throws_error("No such file"));
  EXPECT_THAT([] { cli::inspect({.file = "/dev/null"}); }, throws_error("not a regular file"));
  EXPECT_THAT([] { cli::inspect({.file = built("state.size.fatbin"), .sm = 80}); },
              throws_error("no code for sm_80, only for sm_75, sm_90"));
}

TEST(Inspect, ParsesArchitectures) {
  for (const char* text : {"sm_90", "sm_90a", "90"}) EXPECT_EQ(cli::parse_architecture(text), 90);
  for (const char* text : {"", "sm_", "hopper", "sm_90x", "sm_-1", "sm_99999999999"}) {
    EXPECT_THAT([&] { cli::parse_architecture(text); }, throws_error("not an architecture")) << text;
  }
}

}  // namespace
}  // namespace nanscope::cubin
