#include <dlfcn.h>
#include <link.h>

#include "findings/fixture.h"
#include "findings/generated_rules.h"
#include "findings/source/symbolizer.h"
#include "findings/suppressions.h"
#include "report/text.h"
#include "support/error.h"
#include "support/names.h"
#include "support/printable.h"

namespace nanscope::test {
namespace {

using namespace report;
using namespace std::string_literals;
using testing::HasSubstr;

TEST(Scalar, ReadsEachFormat) {
  EXPECT_EQ(findings::read_scalar(0x7bff'0000, {.format = Format::F16, .element = 1}).value, 65504);
  EXPECT_EQ(findings::read_scalar(0x0001, {.format = Format::F16}).value, 0x1p-24);
  EXPECT_EQ(findings::read_scalar(0xc040, {.format = Format::BF16, .negated = true, .absolute = true}).value, -3);
  EXPECT_EQ(findings::read_scalar(0xdead'0000'3fc0'0000, {.format = Format::F32}).value, 1.5);
  EXPECT_EQ(findings::read_scalar(0xfff0'0000'0000'0000, {.format = Format::F64}).value, -kInf);
  EXPECT_EQ(findings::read_scalar(0x78, {.format = Format::E4M3}).value, 256);
  EXPECT_EQ(findings::read_scalar(0x7f00, {.format = Format::E4M3, .element = 1}).type, findings::Class::Nan);
  EXPECT_EQ(findings::read_scalar(0x7c, {.format = Format::E5M2}).type, findings::Class::Infinity);
}

TEST(Scalar, JustAboveOneIsNotPrintedAsOne) {
  EXPECT_EQ(findings::number_text(1 + 0x1p-52), "1.0000000000000002");
  EXPECT_EQ(findings::number_text(1 + 0x1p-23), "1.0000001");
  EXPECT_EQ(findings::number_text(93.1F), "93.1");
}

TEST(PlainText, NamesCannotDriveATerminal) {
  EXPECT_EQ(printable("a\x1b[2J\n\xc2\x9b\xff"), "a\\x1b[2J\\x0a\\xc2\\x9b\\xff");
  EXPECT_EQ(printable("größe 日本"), "größe 日本");
  EXPECT_EQ(printable("\xe2\x80"), "\\xe2\\x80");
}

TEST(PlainText, BareNamesDropTypes) {
  EXPECT_EQ(bare_name("void at::(anonymous namespace)::softmax<float, (bool)1>(float*, int)"),
            "at::(anonymous namespace)::softmax");
  EXPECT_EQ(bare_name("std::enable_if<true, void>::type gemv<int>(int)"), "gemv");
  EXPECT_EQ(short_name("__main__::angle[abi:v1][abi:cw51](bool)"), "__main__::angle(bool)");
  EXPECT_EQ(bare_name("__main__::angle[abi:v1](bool)"), "__main__::angle");
  EXPECT_EQ(bare_name("triton_poi_0"), "triton_poi_0");
}

TEST_F(Diagnosis, ReadsLikeACompilersDiagnostic) {
  const std::string source = scratch.write("dot.cu", "// dot\r\n\tout[i] = sum / norm;  // mean\r\n");
  KernelSketch dot("_Z3dotPf", 0, source);
  const uint32_t divide = dot.birth(Operation::Divide, 2, 2);
  const uint32_t store = dot.store(2, {divide});
  run.write(dot.record);
  run.launched(12, {.stack = {python("/usr/lib/python3.12/runpy.py", 1), python("/src/train.py", 40)},
                    .framework_operator = "aten::div"});
  records::EventRecord birth = event(12, divide, ExceptionClass::Nan, {0, 0}, 96);
  birth.event.block_x = 3;
  birth.event.thread = 0x0402'0005;
  run.write({&birth, 1});
  run.see(12, store, ExceptionClass::Nan);
  run.end(30);

  findings::Report report = diagnose();
  report.findings.at(0).flow.clear();
  EXPECT_EQ(diagnostic_text(report, report.findings[0], {}),
            fmt::format(R"(nanscope: error: NaN from 0 / 0 [nan, f32, stored]
  --> {0}:2
   |
 2 |     out[i] = sum / norm;  // mean
   |     ^^^^^^^^^^^^^^^^^^^^
   = kernel:   dot(float*)
   = where:    launch 12, block (3, 0, 0), thread (5, 2, 1)
   = count:    96 warp executions
   = code:     FFMA R0, R3, -R5, 1 at 0x0, for a division
   = operands: 0 (0x00000000), 0 (0x00000000)
   = operator: aten::div
   = host:     /src/train.py:40 in step
   = then:     stored to global memory at line 2
   = hint:     both sides are zero: look for an empty row, a zero norm or a count of zero

)",
                        source));
  EXPECT_EQ(summary_text(report, {}), fmt::format(R"(nanscope: 1 error
  1. {}:2: error: NaN from 0 / 0 (launch 12, aten::div)
nanscope: checked 30 of 30 launches
)",
                                                  source));
  EXPECT_THAT(summary_text(report, {.colour = true}), HasSubstr("\x1b[1;31merror:\x1b[0m"));
}

TEST_F(Diagnosis, OnlyAWholeRunLooksClean) {
  run.write(records::CoverageRecord{.launches = 3, .launches_checked = 3});
  EXPECT_THAT(summary_text(diagnose(), {}), testing::AllOf(HasSubstr("did not exit cleanly"), HasSubstr("incomplete")));
  run.end(4);
  EXPECT_EQ(summary_text(diagnose(), {}), "nanscope: no errors or warnings\nnanscope: checked 4 of 4 launches\n");

  run.write(records::CoverageRecord{
      .launches = 4, .launches_checked = 2, .unchecked = {{"_Z1fv", "left out by --sample", 2}}});
  EXPECT_THAT(summary_text(diagnose(), {}),
              HasSubstr("checked 2 of 4 launches\n  not checked: left out by --sample\n    f() (2 launches)"));
  EXPECT_FALSE(diagnose().is_complete());

  run.end(4);
  run.see(1, 12345, ExceptionClass::Nan);
  EXPECT_THAT(diagnose().gaps, testing::ElementsAre(HasSubstr("kernel that was not recorded")));
}

[[gnu::noinline]] findings::Frame callers_frame() {
  void* address = __builtin_return_address(0);
  Dl_info info{};
  link_map* map = nullptr;
  dladdr1(address, &info, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP);
  return {.module = std::filesystem::read_symlink("/proc/self/exe"),
          .offset = reinterpret_cast<uintptr_t>(address) - map->l_addr};
}

TEST(Symbolizer, FindsTheLineOfACall) {
  const auto [frame, line] = std::pair(callers_frame(), __LINE__);
  const findings::Stack stack = findings::Symbolizer().resolve({frame, {.module = "/gone/a.out", .offset = 16}});
  ASSERT_EQ(stack.size(), 2);
  EXPECT_THAT(stack[0].file, testing::EndsWith("presentation_test.cpp"));
  EXPECT_EQ(stack[0].line, line);
  EXPECT_EQ(stack[1].module, "/gone/a.out");
}

findings::Finding overflow() {
  return {.severity = findings::Severity::Error,
          .kind = findings::Kind::Inf,
          .place = {.kernel = "void ns::gemm<{lambda()#1}>(float*)", .source = python("/src/my model/net.py", 12)},
          .host_stack = {python("/src/train.py", 40)}};
}

bool covers(const std::string& text) { return findings::Suppressions(text, "rules").cover(overflow()); }

TEST(Suppressions, MatchKindKernelAndAnyFrame) {
  for (const char* rule : {"inf:*", "*:gemm", "inf:ns::g?mm<{lambda()#1}", "inf:*@net.py", "inf:*@my model/*.py:12",
                           "inf:*@train.py:40", "inf:*@./net.py:12", "inf:*@src/./my model//net.py",
                           "inf:*@/src/x/../train.py", "inf:ns::gemm<{lambda()#1}>(float*)"}) {
    EXPECT_TRUE(covers(rule)) << rule;
  }
  for (const char* rule : {"", "# inf:*", "nan:*", "inf:softmax", "inf:*@et.py", "inf:*@net.py:1", "inf:*@train.py:12",
                           "inf:*@./et.py", "inf:*@../net.py"}) {
    EXPECT_FALSE(covers(rule)) << rule;
  }
}

findings::Finding bucket() {
  const findings::Frame library{.file = "/env/site-packages/t5.py", .line = 200, .function = "position_bucket"};
  return {.severity = findings::Severity::Error,
          .kind = findings::Kind::Inf,
          .place = {.kernel = "log_kernel",
                    .framework_operator = "aten::log",
                    .source = python("/src/train.py", 40),
                    .module_path = "T5.block.0.SelfAttention.inner"},
          .library_frame = library,
          .device_stack = {{.function = "float ns::helper<int>(float)"}},
          .host_stack = {library, python("/src/train.py", 40)}};
}

TEST(Suppressions, MatchOperatorModuleAndFunction) {
  const auto covers_it = [](const char* rule) { return findings::Suppressions(rule, "rules").cover(bucket()); };
  for (const char* rule :
       {"inf:* operator=aten::log module=*.SelfAttention", "inf:*@train.py:40\tmodule=block.0  operator=aten::*",
        "inf:log function=position_bucket # why", "inf:* function=helper", "inf:* function=ns::helper"}) {
    EXPECT_TRUE(covers_it(rule)) << rule;
  }
  for (const char* rule :
       {"inf:* operator=aten::lo", "inf:* module=Attention", "inf:* module=block.1", "inf:* function=bucket",
        "inf:*@train.py:41 operator=aten::log", "inf:*@runs lr=3/train.py"}) {
    EXPECT_FALSE(covers_it(rule)) << rule;
  }
  EXPECT_FALSE(covers("inf:* operator=*"));
  EXPECT_FALSE(covers("inf:* module=*"));
}

TEST(Suppressions, AGeneratedRuleIsNarrowerThanTheCallOfAModel) {
  const std::string text = findings::suppressions_for({.findings = {bucket()}});
  findings::Finding elsewhere = bucket();
  elsewhere.place.module_path = "T5.block.1.SelfAttention.inner";

  EXPECT_THAT(text, HasSubstr("\ninf:log_kernel@train.py:40 operator=aten::log module=T5.block.0.SelfAttention.inner "
                              "function=position_bucket\n"));
  EXPECT_TRUE(findings::Suppressions(text, "rules").cover(bucket()));
  EXPECT_FALSE(findings::Suppressions(text, "rules").cover(elsewhere));
}

TEST(Summary, GroupsALongListByFunction) {
  findings::Report report;
  for (uint32_t line = 1; line <= 100; ++line) {
    report.findings.push_back({.id = line,
                               .story = line,
                               .severity = line <= 90 ? findings::Severity::Error : findings::Severity::Warning,
                               .place = {.kernel = line % 2 == 0 ? "solve(float*)" : "react(float*)",
                                         .source = python("/src/cell.cu", line)}});
    report.findings.back().place.source.function.clear();
  }
  EXPECT_THAT(summary_text(report, {}),
              HasSubstr("     ... and 90 more, by function (see --all):\n"
                        "       react: 40 errors, 5 warnings, the first at /src/cell.cu:11\n"
                        "       solve: 40 errors, 5 warnings, the first at /src/cell.cu:12\n"));
}

TEST_F(Diagnosis, NamesTheLibrarysLineAndGivesAHintOfItsField) {
  KernelSketch loss("nll_loss_forward_reduce", 0, "/env/site-packages/torch/loss.cu");
  const uint32_t divide = loss.birth(Operation::Divide, 2, 2);
  const uint32_t store = loss.store(2, {divide});
  run.write(loss.record);
  run.launched(1, {.stack = {python("/env/site-packages/torch/nn/functional.py", 9),
                             python("/env/site-packages/models/bert.py", 271),
                             python("/env/site-packages/models/trainer.py", 3), python("/src/train.py", 40)},
                   .framework_operator = "aten::cross_entropy_loss"});
  const records::EventRecord birth = event(1, divide, ExceptionClass::Nan, {0, 0});
  run.write({&birth, 1});
  run.see(1, store, ExceptionClass::Nan);
  run.end(1);

  const findings::Report report = diagnose();
  const std::string text = diagnostic_text(report, report.findings.at(0), {});
  EXPECT_THAT(text, HasSubstr("--> /src/train.py:40"));
  EXPECT_THAT(text, HasSubstr("= library:  bert.py:271"));
  EXPECT_THAT(text, HasSubstr("every one is ignore_index"));
}

TEST_F(Diagnosis, BlamesAdamsEpsilonOnlyInHalfPrecision) {
  for (const uint32_t number : {0U, 1U}) {
    KernelSketch update(number == 0 ? "divides<c10::Half>" : "divides<float>", 2 * number, "/src/train.py");
    const uint32_t divide = update.birth(Operation::Divide, 2, 2);
    const uint32_t store = update.store(2, {divide});
    run.write(update.record);
    run.launched(1 + number, {.framework_operator = "aten::_foreach_addcdiv_"});
    const records::EventRecord birth = event(1 + number, divide, ExceptionClass::Nan, {0, 0});
    run.write({&birth, 1});
    run.see(1 + number, store, ExceptionClass::Nan);
  }
  run.end(2);

  const findings::Report report = diagnose();
  EXPECT_THAT(report.findings.at(0).hint, HasSubstr("eps"));
  EXPECT_THAT(report.findings.at(1).hint, HasSubstr("both sides are zero"));
}

TEST(Suppressions, ReadTheSameHoweverTheyWereSaved) {
  for (const std::string& text :
       {"\xef\xbb\xbfinf:gemm@net.py:12\r\n"s, "# why\rinf:gemm@net.py:12\r"s,
        "\n\t Inf : gemm @ net.py : 12 \u00a0# loss scaling"s, "\xff\xfei\0n\0f\0:\0*\0\r\0\n\0"s}) {
    EXPECT_TRUE(covers(text)) << printable(text);
  }
}

TEST(Suppressions, ErrorsNameFileLineAndCause) {
  const auto says = [](const char* message) { return testing::ThrowsMessage<Error>(HasSubstr(message)); };
  EXPECT_THAT([] { covers("inf:*\r\n\r\noverflow:*"); },
              says("rules:3: unknown kind 'overflow': choose from nan, inf"));
  EXPECT_THAT([] { covers("inf gemm"); }, says("rules:1: 'inf gemm' is not a rule"));
  EXPECT_THAT([] { covers("inf:* module="); }, says("nothing follows 'module='"));
  EXPECT_THAT([] { covers("inf:* module=a module=b"); }, says("'module' is given twice"));
  EXPECT_THAT([] { covers("inf:@a.py"); }, says("no kernel"));
  EXPECT_THAT([] { covers("inf:*@a.py:1x"); }, says("'1x' is not a line number"));
  EXPECT_THAT([] { findings::Suppressions::read("/"); }, says("cannot read the suppression file '/'"));
}

TEST(Suppressions, GeneratedRulesCoverTheirFindings) {
  const std::string text = findings::suppressions_for({.findings = {overflow()}});
  EXPECT_THAT(text, HasSubstr("\ninf:ns::gemm@net.py:12\n"));
  EXPECT_TRUE(covers(text));
}

}  // namespace
}  // namespace nanscope::test
