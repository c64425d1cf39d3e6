#include <gmock/gmock.h>
#include <unistd.h>

#include "records/command.h"
#include "records/reader.h"
#include "records/recording.h"
#include "records/scratch.h"
#include "support/error.h"
#include "support/names.h"

namespace nanscope::test {
namespace {

using namespace records;
using namespace std::string_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::vector<Record> read_all(Reader& reader) {
  std::vector<Record> all;
  while (auto record = reader.next()) all.push_back(std::move(*record));
  return all;
}

class RecordFile : public testing::Test {
 protected:
  void SetUp() override {
    Recording writer(Settings{.directory = scratch.path, .sample = 7});
    path = writer.path();
    KernelSketch kernel("_Z4normPf", 300);
    const uint32_t divide = kernel.birth(Operation::Divide, 2, 18);
    kernel[divide].arguments[1] = {.format = Format::BF16, .element = 1, .negated = true};
    kernel.bulk_store(kernel.store(19, {divide}));
    writer.write(DeviceRecord{0, "H100", 90, 13000});
    writer.write(kernel.record);
    for (const uint64_t launch : {5, 6}) {
      writer.launched(launch, {.stack = {python("/src/train.py", 40)}, .fused = {{"div", {}}}});
    }
    writer.see(5, divide, ExceptionClass::Pole, {1, 0});
    writer.write(ProblemRecord{Problem::LostEvents, "the ring was full"});
    writer.end(6);
    bytes = read_file(path);
  }

  Scratch scratch;
  std::string path;
  std::string bytes;
};

TEST_F(RecordFile, ReadsBackWhatWasWritten) {
  Reader reader(path);
  const auto all = read_all(reader);

  ASSERT_EQ(all.size(), 9);
  EXPECT_FALSE(reader.is_cut());
  EXPECT_EQ(std::get<ProcessRecord>(all[0]).pid, getpid());
  EXPECT_THAT(path, testing::EndsWith("-" + std::to_string(getpid()) + ".nsr"));
  EXPECT_EQ(settings_from(std::get<ProcessRecord>(all[0]).settings).sample, 7);
  EXPECT_EQ(std::get<DeviceRecord>(all[1]).driver_version, 13000);
  const KernelRecord kernel = reader.load(std::get<KernelEntry>(all[2]));
  EXPECT_EQ(kernel.first_site, 300);
  EXPECT_EQ(kernel.sm.number, 90);
  EXPECT_EQ(kernel.sites.at(0).arguments.at(1).format, Format::BF16);
  EXPECT_TRUE(kernel.sites[0].arguments[1].negated);
  EXPECT_EQ(kernel.sites.at(1).word.high, 0x000fc80000000805);
  EXPECT_EQ(kernel.flow.successors, (std::vector<std::vector<uint32_t>>{{1}, {2}, {}}));
  EXPECT_EQ(kernel.stacks.at(1).at(0).line, 19);
  EXPECT_EQ(std::get<LaunchRecord>(all[3]).context->stack.at(0).line, 40);
  EXPECT_EQ(std::get<LaunchRecord>(all[3]).context, std::get<LaunchRecord>(all[4]).context) << "stored once";
  EXPECT_EQ(std::get<std::vector<EventRecord>>(all[5]).at(0).event.counter, 1202);
  EXPECT_EQ(std::get<ProblemRecord>(all[6]).message, "the ring was full");
  EXPECT_EQ(std::get<CoverageRecord>(all[7]).launches_checked, 6);
}

TEST_F(RecordFile, BytesAreAsDocumented) {
  EXPECT_EQ(bytes.substr(0, 16), "NANSCOPE\1\0\0\0\1\0\0\0"s);
  EXPECT_THAT(bytes, HasSubstr("\2\0\0\0\x09\0\0\0\0\4H100\x5a\xc8\x65"s));
}

TEST_F(RecordFile, AGrowingFileGivesEachRecordOnceAndSaysWhenItIsCut) {
  Reader reader(scratch.write("growing", ""));
  size_t records = 0;
  size_t whole = 0;
  for (size_t size = 0; size <= bytes.size(); ++size) {
    scratch.write("growing", bytes.substr(0, size));
    records += read_all(reader).size();
    whole += reader.is_cut() ? 0 : 1;
  }
  EXPECT_EQ(records, 9);
  EXPECT_EQ(whole, 11);  // After the header, the context, and each of the nine.
}

TEST_F(RecordFile, UnknownRecordsAndAddedFieldsAreSkipped) {
  Reader reader(scratch.write("later", bytes + "\x63\0\0\0\3\0\0\0abc"s + "\x09\0\0\0\3\0\0\0\x2azz"s));
  const auto all = read_all(reader);
  ASSERT_EQ(all.size(), 10);
  EXPECT_EQ(std::get<ExitRecord>(all.back()).time_ns, 42);
}

TEST_F(RecordFile, RefusesWhatItCannotRead) {
  const auto opening = [&](const std::string& text) {
    return [this, text] { Reader(scratch.write("bad", text)).next(); };
  };
  EXPECT_THAT(opening("NANSCOPE\2\0\0\0"s), ThrowsMessage<Error>(HasSubstr("format version 2")));
  EXPECT_THAT(opening("{}"), ThrowsMessage<Error>(HasSubstr("not a nanscope record file")));
  EXPECT_THAT(opening("NANSCOPE\1\0\0\0\1\0\0\0\xff\xff\xff\xff"s),
              ThrowsMessage<Error>(HasSubstr("damaged at byte 12")));
  EXPECT_THAT([&] { Reader(scratch.path + "/none").next(); }, ThrowsMessage<Error>(HasSubstr("No such file")));
  EXPECT_THAT([&] { Writer(Settings{.directory = scratch.path + "/none"}); },
              ThrowsMessage<Error>(HasSubstr("cannot create")));
}

TEST_F(RecordFile, ASecondWriterInOneProcessGetsItsOwnFile) {
  EXPECT_NE(Writer(Settings{.directory = scratch.path}).path(), path);
  EXPECT_EQ(read_file(path), bytes);
}

TEST(Settings, SurviveTheEnvironment) {
  const Settings settings{.directory = "/tmp/a=b",
                          .run = "7",
                          .checks = {.nan = false, .subnormal = true},
                          .probe_none = true,
                          .dump_cubins = "/d",
                          .fast = true,
                          .memory = true,
                          .flow = true,
                          .all = true,
                          .break_on_error = true,
                          .suppressions = "/s",
                          .kernels = {"a*", "b"},
                          .skip_kernels = {"c"},
                          .first_launch = 3,
                          .last_launch = 9,
                          .sample = 4};
  EXPECT_EQ(settings_from(to_environment(settings)), settings);
  EXPECT_EQ(settings_from(to_environment({})), Settings{});
}

TEST(Settings, KindsMayHaveCapitals) {
  const std::string variable = "NANSCOPE_CHECK=NaN,INF";
  EXPECT_EQ(settings_from({&variable, 1}).checks, (Checks{.nan = true, .inf = true, .div0 = false}));
}

TEST(Settings, BadValuesNameTheVariable) {
  for (const std::string bad :
       {"NANSCOPE_CHECK=nans", "NANSCOPE_SAMPLE=0", "NANSCOPE_SAMPLE=-1", "NANSCOPE_LAUNCHES=9:3",
        "NANSCOPE_LAUNCHES=1-5", "NANSCOPE_FLOW=maybe", "NANSCOPE_KERNELS=,"}) {
    EXPECT_THAT([&] { settings_from({&bad, 1}); }, ThrowsMessage<Error>(HasSubstr(bad.substr(0, bad.find('=')))));
  }
}

TEST(Settings, KernelPatternsMatchAnywhereInTheDemangledName) {
  const Settings settings{.kernels = {"norm(float", "gemm*tn"}, .skip_kernels = {"slow"}};
  EXPECT_EQ(settings.reason_to_skip_kernel("_Z4normPf"), std::nullopt);
  EXPECT_EQ(settings.reason_to_skip_kernel("sgemm_128_tn_v2"), std::nullopt);
  EXPECT_EQ(settings.reason_to_skip_kernel("_Z4normPd"), "left out by --kernels");
  EXPECT_EQ(settings.reason_to_skip_kernel("slow_gemm_tn"), "left out by --skip-kernels");
}

TEST(Settings, PatternsSplitOnlyAtCommasBetweenNames) {
  using Patterns = std::vector<std::string>;
  for (const Patterns& patterns : {Patterns{"a", "b"},
                                   {"gemm<float, (bool)1>(float*, int)", "relu"},
                                   {"gemm<float,4>", "norm(float", "relu<half>"},
                                   {"each<4, Add<float, {lambda(int, int)#1}, std::arr...", "cut<a,...", "relu"}}) {
    const Settings settings{.skip_kernels = patterns};
    EXPECT_EQ(settings_from(to_environment(settings)).skip_kernels, patterns);
  }
  EXPECT_EQ(split_patterns("f(int), g"), (Patterns{"f(int)", "g"}));
}

TEST(Names, APastedNameSelectsItsKernelAndNoOverload) {
  EXPECT_TRUE(names_kernel("scale(float*)", "scale(float*)"));
  EXPECT_FALSE(names_kernel("scale(float*)", "scale(float*, int)"));
  EXPECT_FALSE(names_kernel("scale(float*)", "scale(float const*)"));
  EXPECT_TRUE(names_kernel("scale(*)", "scale(float*, int)"));
  EXPECT_TRUE(names_kernel("gemm<float*>", "void gemm<float, 4>(int)"));
  EXPECT_TRUE(names_kernel("gemm<float,4>", "void gemm<float, 4>(int)"));
  const std::string lengthy = "void at::native::each<4, at::native::(anonymous namespace)::Add<c10::Half, char*>, " +
                              std::string(90, 'T') + ">(int, char**)";
  for (const std::string& name : {lengthy, "__main__::angle[abi:v1](bool, float*)"s}) {
    ASSERT_EQ(name.find(short_name(name)), std::string::npos);
    EXPECT_EQ(split_patterns(short_name(name)).size(), 1);
    EXPECT_TRUE(names_kernel(short_name(name), name)) << name;
  }
}

TEST(Command, OnlyTheProgramAndItsScriptAreNamed) {
  using Words = std::vector<std::string>;
  for (const auto& [given, named] : std::vector<std::pair<Words, Words>>{
           {{"./solver", "secret.py"}, {"./solver"}},
           {{"python_tool", "secret.py"}, {"python_tool"}},
           {{"/bin/python3.13t", "-uB", "train", "secret.py"}, {"/bin/python3.13t", "train"}},
           {{"python", "-X", "secret.py", "-Wsecret", "-uW", "secret", "--", "a.py"}, {"python", "a.py"}},
           {{"python", "-c", "secret", "secret.py"}, {"python"}},
           {{"python", "-ucsecret", "secret.py"}, {"python"}},
           {{"python", "-", "secret.py"}, {"python"}},
           {{"python", "--new-option", "secret.py"}, {"python"}},
           {{"python", "-um", "pytest", "secret.py"}, {"python", "-m", "pytest"}},
           {{"python", "-mpytest", "-k", "secret"}, {"python", "-m", "pytest"}},
           {{"python", "/bin/torchrun", "--rdzv-id", "secret", "a.py"}, {"python", "/bin/torchrun"}},
           {{"julia", "run.jl", "secret"}, {"julia", "run.jl"}},
           {{"bash", "-c", "secret"}, {"bash"}},
           {{"worker --token secret"}, {"worker"}},
           {{"TOKEN=secret", "prog"}, {"TOKEN=..."}}}) {
    EXPECT_EQ(program_and_script(given), named);
    EXPECT_EQ(program_and_script(named), named) << "it is applied to records twice";
  }
}

TEST(Settings, LaunchRangeIsInclusiveAndSamplingStartsAtTheFirst) {
  const Settings settings{.first_launch = 3, .last_launch = 5, .sample = 10};
  EXPECT_EQ(settings.reason_to_skip_launch(2, 1), "left out by --launches");
  EXPECT_EQ(settings.reason_to_skip_launch(3, 1), std::nullopt);
  EXPECT_EQ(settings.reason_to_skip_launch(4, 10), "left out by --sample");
  EXPECT_EQ(settings.reason_to_skip_launch(5, 11), std::nullopt);
  EXPECT_EQ(settings.reason_to_skip_launch(6, 1), "left out by --launches");
}

TEST(Names, PatternsMatchTheWholeText) {
  EXPECT_TRUE(matches("a*b?d*", "axbxbcd"));
  EXPECT_FALSE(matches("a*b", "abc"));
  EXPECT_EQ(demangle("f"), "f");
}

}  // namespace
}  // namespace nanscope::test
