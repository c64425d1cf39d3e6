// A tool's findings are treated like those of the exception checks.
#include <gmock/gmock.h>

#include "findings/fixture.h"
#include "report/sarif.h"

namespace nanscope::test {
namespace {

class FindsOne : public findings::Section {
 public:
  void add(const records::ProcessRecord& /*process*/, const records::ExtraRecord& /*record*/) override {}
  std::string text(const findings::TextStyle& /*style*/) const override { return ""; }
  void add_to(nlohmann::ordered_json& /*report*/) const override {}

  std::vector<findings::Finding> findings(const records::ProcessRecord& /*process*/) const override {
    return {{.id = 1,
             .severity = findings::Severity::Error,
             .fate = findings::Fate::Stored,
             .message = "a tool's own words",
             .place = {.kernel = "from_a_tool", .source = {.file = "/src/tool.cu", .line = 7}}}};
  }
};

class ToolFindings : public Diagnosis {
 protected:
  ToolFindings() {
    const uint32_t root = k.birth(Operation::Sqrt, 1, 10);
    const uint32_t compare = k.swallow(11, {root});
    run.write(k.record);
    for (const uint32_t site : {root, compare}) run.see(1, site, ExceptionClass::Nan, {-1});
  }

  const findings::Sections sections{std::make_shared<FindsOne>()};
};

TEST_F(ToolFindings, AreRankedCountedAndWritten) {
  EXPECT_THAT(briefs({.sections = sections}),
              testing::ElementsAre("error nan born stored :7", "warning nan born swallowed :10"));
  const findings::Report report = diagnose({.sections = sections});
  EXPECT_EQ(report.count(findings::Severity::Error), 1);
  EXPECT_THAT(report::to_sarif(report, false), testing::HasSubstr("a tool's own words"));
}

TEST_F(ToolFindings, CanBeSuppressed) {
  const findings::Report report =
      diagnose({.suppressions = scratch.write("rules", "nan:from_a_tool"), .sections = sections});
  EXPECT_EQ(report.count(findings::Severity::Error), 0);
  EXPECT_EQ(report.suppressed, 1);
}

}  // namespace
}  // namespace nanscope::test
