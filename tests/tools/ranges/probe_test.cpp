// The exponent probe against a count of every operand, taken one instruction at a time as the original kernel runs.
#include <cmath>
#include <map>
#include <random>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "arithmetic/float_operands.h"
#include "arithmetic/semantics.h"
#include "interpreter/number.h"
#include "interpreter/warp.h"
#include "probes/twin_plan.h"
#include "records/channel.h"
#include "records/scratch.h"
#include "sass/launch_constants.h"
#include "tools/ranges/histogram.h"
#include "tools/ranges/probe.h"

namespace nanscope::ranges {
namespace {

constexpr bool kAlone = false;
constexpr bool kWithChecks = true;

using arithmetic::Format;

constexpr size_t kBufferBytes = 4096;
constexpr uint32_t kThreads = 45;

// By format, by whether it was converted, and by cell.
using Counts = std::map<std::tuple<int, bool, size_t>, uint64_t>;

size_t cell_of(const interpreter::Warp& warp, int lane, const arithmetic::Value& value) {
  const std::map<Format, interpreter::NumberFormat> formats{{Format::F16, interpreter::kF16},
                                                            {Format::BF16, interpreter::kBf16},
                                                            {Format::F32, interpreter::kF32},
                                                            {Format::F64, interpreter::kF64}};
  const interpreter::NumberFormat format = formats.at(value.format);
  uint64_t bits = warp.read(value.operand, lane) >> (value.element * format.bits());
  if (value.format == Format::F64) bits = value.operand.count == 2 ? warp.read_pair(value.operand, lane) : bits << 32U;
  const long double number = format.decode(bits & (format.sign() - 1));
  if (number == 0) return Histogram::kZeros;
  if (std::isnan(number)) return Histogram::kNans;
  if (std::isinf(number)) return Histogram::cell_count(value.format) - 1;
  return Histogram::kSubnormals + std::max(0, std::ilogb(number) + format.bias());
}

void count_operands(Counts& counts, const interpreter::Warp& warp, const sass::Instruction& instruction, uint32_t lanes,
                    bool is_done) {
  const std::optional<arithmetic::FloatOperands> operands = arithmetic::float_operands(instruction);
  if (!operands || operands->family == arithmetic::Family::Comparison) return;
  const bool converts = operands->family == arithmetic::Family::Conversion;
  if (converts && (!operands->result || operands->sources.empty())) return;
  const auto count = [&](const arithmetic::FloatOperand& operand) {
    if (instruction.operands[operand.position].kind == sass::OperandKind::Immediate) return;
    const Format other = is_done ? operands->sources[0].format : operands->result.value_or(operand).format;
    if (converts && arithmetic::bits_of(operand.format) >= arithmetic::bits_of(other)) return;
    interpreter::for_each_lane(lanes, [&](int lane) {
      for (const arithmetic::Value& value : operand.elements) {
        ++counts[{static_cast<int>(value.format), converts, cell_of(warp, lane, value)}];
      }
    });
  };
  if (!is_done) std::ranges::for_each(operands->sources, count);
  if (is_done && operands->result) count(*operands->result);
}

std::string image_for(int architecture) {
  return test::read_file(fmt::format("{}/ranges.sm_{}.cubin", NANSCOPE_TEST_CUBINS, architecture));
}

class Counting : public testing::TestWithParam<std::string> {
 protected:
  // Words near 1, which pass the exception probe's screens, or any words, which do not.
  std::vector<std::byte> run(interpreter::Module& module, bool is_tame, interpreter::Launch launch = {}) {
    std::mt19937 random(1);
    std::vector<uint32_t> words(kBufferBytes / sizeof(uint32_t));
    for (uint32_t& word : words) word = is_tame ? (random() & 0x83ff83ff) | 0x3c003c00 : random() << random() % 32;
    launch.blocks = 2;
    launch.threads = kThreads;
    launch.dynamic_shared_bytes = kThreads + 1;
    launch.parameters = {device.upload(std::as_bytes(std::span(words))), device.allocate(kBufferBytes),
                         0x3fe000003f403a00};
    interpreter::launch(module, GetParam(), launch);
    const std::span<std::byte> results = device.bytes(launch.parameters[1], kBufferBytes);
    return {results.begin(), results.end()};
  }

  std::vector<std::byte> build_twin(const cubin::Cubin& cubin, bool with_checks, InstructionRange range = {}) {
    probe = std::make_shared<ExponentProbe>(range, room);
    const probes::TwinPlan plan(cubin, cubin.find(GetParam()).value(),
                                {.check_exceptions = with_checks, .verify = true}, {probe});
    stripes = {.count = 4, .bytes = Stripes::bytes_for(probe->planned().cell_count)};
    EXPECT_TRUE(stripes.place_in(device.allocate(2 * stripes.size()), 2 * stripes.size()));
    probe->bind(stripes);
    return plan.build_twin({.channel = device.allocate(sizeof(records::Channel)),
                            .channel_state = device.allocate(sizeof(records::ChannelState)),
                            .counters = device.allocate(plan.counter_bytes()),
                            .has_wanted_shared_memory = true});
  }

  void add_counted(Counts& counts) {
    for (const CounterTable& table : probe->planned().tables) {
      for (size_t cell = 0; cell < Histogram::cell_count(table.format); ++cell) {
        for (uint64_t stripe = stripes.address; stripe < stripes.address + stripes.size(); stripe += stripes.bytes) {
          const auto count = device.at<uint64_t>(stripe + (table.first_cell + cell) * sizeof(uint64_t));
          if (count != 0) counts[{static_cast<int>(table.format), table.converted, cell}] += count;
        }
      }
    }
  }

  void expect_exact_counts(bool is_tame, bool with_checks, const std::vector<InstructionRange>& parts = {{}}) {
    Counts expected;
    const auto results = run(original, is_tame, {.watch = [&](auto&&... step) { count_operands(expected, step...); }});
    Counts counted;
    for (const InstructionRange range : parts) {
      interpreter::Module twin(device, build_twin(original.cubin(), with_checks, range));
      EXPECT_EQ(run(twin, is_tame), results);
      add_counted(counted);
    }
    EXPECT_GT(expected.size(), 2);
    EXPECT_EQ(counted, expected);
  }

  interpreter::Device device;
  std::string image = image_for(90);
  interpreter::Module original{device, std::as_bytes(std::span(image))};
  std::shared_ptr<ExponentProbe> probe;
  Stripes stripes;
  SharedRoom room;
};

class CountingInBlocks : public Counting {
 protected:
  void SetUp() override {
    const size_t bytes = std::max<size_t>(original.shared_bytes(GetParam()), sass::kReservedSharedBytes);
    room = {.static_bytes = static_cast<uint32_t>(bytes - sass::kReservedSharedBytes), .spare_bytes = 1U << 15U};
  }
  void TearDown() override {
    EXPECT_THAT(probe->shared_bytes(), testing::AllOf(testing::Gt(0), testing::Le(room.spare_bytes)));
  }
};

TEST_P(CountingInBlocks, IsExactAlone) { expect_exact_counts(false, kAlone); }
TEST_P(CountingInBlocks, IsExactBehindScreens) { expect_exact_counts(true, kWithChecks); }
TEST_P(CountingInBlocks, IsExactInTheCheckedCopy) { expect_exact_counts(false, kWithChecks); }

TEST_P(CountingInBlocks, IsExactWithRoomForFewTables) {
  room.spare_bytes = GetParam() == "double_loop" ? 9000 : 1400;
  expect_exact_counts(false, kAlone);
}

TEST_P(CountingInBlocks, IsExactWhenTablesAreEmptiedOnTheWay) {
  room.most_in_cell = 100;
  expect_exact_counts(true, kAlone);
}

TEST_P(CountingInBlocks, PassesTheVerifierOnOtherTargets) {
  for (const int architecture : {80, 120}) {
    const std::string other = image_for(architecture);
    EXPECT_NO_THROW(build_twin(cubin::Cubin(std::as_bytes(std::span(other))), kWithChecks)) << architecture;
  }
}

INSTANTIATE_TEST_SUITE_P(, CountingInBlocks,
                         testing::Values("outer_product", "routines", "predicates", "leavers", "double_loop"),
                         [](const auto& kernel) { return kernel.param; });

TEST_P(Counting, IsExactAlone) { expect_exact_counts(false, kAlone); }
TEST_P(Counting, IsExactBehindScreens) { expect_exact_counts(true, kWithChecks); }
TEST_P(Counting, IsExactInTheCheckedCopy) { expect_exact_counts(false, kWithChecks); }
TEST_P(Counting, RangesOfInstructionsAddUp) { expect_exact_counts(false, kAlone, {{.end = 17}, {.begin = 17}}); }

TEST_P(Counting, PassesTheVerifierOnOtherTargets) {
  for (const int architecture : {75, 80, 120}) {
    const std::string other = image_for(architecture);
    EXPECT_NO_THROW(build_twin(cubin::Cubin(std::as_bytes(std::span(other))), kWithChecks)) << architecture;
    EXPECT_THAT(probe->planned().tables, testing::Not(testing::IsEmpty()));
  }
}

INSTANTIATE_TEST_SUITE_P(, Counting,
                         testing::Values("outer_product", "routines", "doubles", "halves", "bfloats", "predicates"),
                         [](const auto& kernel) { return kernel.param; });

// Each operand as FORMAT:REGISTER.ELEMENT,..., the result first.
std::string operands_of(sass::Op op, std::vector<sass::Mod> modifiers, std::vector<sass::Operand> listed) {
  const sass::Sm sm{90};
  const auto operands = arithmetic::float_operands(sass::decode(sass::encode(sm, op, modifiers, listed), sm));
  if (!operands) return "none";
  std::string text;
  const auto describe = [&](const arithmetic::FloatOperand& operand) {
    text += fmt::format(" {}:", encoding_of(operand.format).name);
    for (const auto& value : operand.elements) text += fmt::format("{}.{},", value.operand.index, value.element);
    text.pop_back();
  };
  if (operands->result) describe(*operands->result);
  std::ranges::for_each(operands->sources, describe);
  return text.substr(1);
}

TEST(Operands, FollowSelectorsPairsAndFragments) {
  using enum sass::Op;
  using sass::Mod;
  using sass::reg;
  const sass::Operand zero = reg(sass::kRZ);
  const sass::Operand high{.index = 2, .swizzle = sass::Swizzle::H1H1};
  const sass::Operand selected{.index = 2, .selector = 1};
  EXPECT_EQ(operands_of(HMUL2, {}, {reg(0), high, reg(3)}), "f16:0.0,0.1 f16:2.1,2.1 f16:3.0,3.1");
  EXPECT_EQ(operands_of(HADD2, {Mod::F32}, {reg(0), negated(zero), high}), "f32:0.0 f16:2.1");
  EXPECT_EQ(operands_of(F2F, {Mod::F64, Mod::F16}, {reg(4), selected}), "f64:4.0 f16:2.1");
  EXPECT_EQ(operands_of(F2FP, {Mod::F16, Mod::E4M3, Mod::UNPACK_B}, {reg(0), zero, selected, zero}),
            "f16:0.0,0.1 e4m3:2.2,2.3");
  EXPECT_EQ(operands_of(F2FP, {Mod::BF16, Mod::F32, Mod::PACK_AB}, {reg(0), reg(2), reg(3), zero}),
            "bf16:0.0,0.1 f32:2.0 f32:3.0");
  EXPECT_EQ(operands_of(FADD, {}, {reg(0), negated(reg(2)), negated(zero)}), "f32:0.0 f32:2.0 f32:255.0");
  EXPECT_EQ(operands_of(HMMA, {Mod::k1688, Mod::F32, Mod::BF16}, {reg(4), reg(8), reg(10), zero}),
            "f32:4.0,5.0,6.0,7.0 bf16:8.0,8.1,9.0,9.1 bf16:10.0,10.1 f32:255.0,255.0,255.0,255.0");
  EXPECT_EQ(operands_of(DMMA, {Mod::k8x8x4}, {reg(4), reg(8), reg(10), reg(12)}),
            "f64:4.0,6.0 f64:8.0 f64:10.0 f64:12.0,14.0");
  EXPECT_EQ(operands_of(HFMA2, {Mod::MMA}, {reg(0), negated(zero), zero, sass::imm(0x3c00)}), "none");
}

}  // namespace
}  // namespace nanscope::ranges
