// The words here were read by nvdisasm as their comments say.
#include "sass/instruction.h"

#include <vector>

#include <gmock/gmock.h>

#include "sass/timing.h"
#include "support/error.h"

namespace nanscope::sass {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr Sm kHopper{90};

constexpr Word kFfma{0x3f80000003007423, 0x000fc80000000805};         // FFMA R0, R3, -R5, 1
constexpr Word kReusingHmma{0x000000484404723c, 0x040fe20000041804};  // HMMA.16816.F32.BF16 R4, R68.reuse, R72, R4
constexpr Word kBranch{0x0000000000241947, 0x000fea0003800000};       // @P1 BRA, 0x90 bytes on

RegisterSet registers(int first, int count) { return RegisterSet::range(register_slot(first), count); }
RegisterSet uniforms(int first, int count) { return RegisterSet::range(uniform_slot(first), count); }
RegisterSet predicates(int first, int count) { return RegisterSet::range(predicate_slot(first), count); }
std::string text(Word word) { return to_string(decode(word, kHopper), kHopper); }

TEST(Decode, ImmediateAddendMovesSecondSourceToTheUpperPlace) {
  const Instruction ffma = decode(kFfma, kHopper);

  EXPECT_EQ(ffma.source(1), negated(reg(5)));
  EXPECT_EQ(ffma.source(2), imm(0x3f800000));
  EXPECT_EQ(ffma.reads, registers(3, 1) | registers(5, 1));
  EXPECT_EQ(ffma.writes, registers(0, 1));
  EXPECT_EQ(ffma.control, (Control{.stall = 4, .yield = true}));
}

TEST(Decode, AmpereLoadReadsADescriptorThatIsNotPrinted) {
  const Instruction load = decode({0x000000080c0c7981, 0x000ea2000c1e1900}, Sm{80});

  EXPECT_EQ(to_string(load, Sm{80}), "LDG.E R12, [R12.64]");
  EXPECT_EQ(load.reads, registers(12, 2) | uniforms(8, 2));
}

TEST(Decode, MaskSelectsThePredicatesOfR2PAndP2R) {
  const Instruction r2p = decode({0x0000000600007804, 0x000fe20000000000}, kHopper);  // R2P PR, R0, 0x6
  const Instruction p2r = decode({0x0000000f0f0f7803, 0x000fe20000001000}, kHopper);  // P2R.B1 R15, PR, R15, 0xf

  EXPECT_EQ(r2p.writes, predicates(1, 2));
  EXPECT_FALSE(r2p.writes_partly);
  EXPECT_EQ(p2r.reads, registers(15, 1) | predicates(0, 4));
}

TEST(Decode, ReturnReadsARegisterPairAndPointsAtItsBase) {
  const Instruction ret = decode({0xffffff8414807950, 0x000fea0003c3ffff}, kHopper);

  EXPECT_EQ(to_string(ret, kHopper, 0x79f0), "RET.REL.NODEC R20 0x0");
  EXPECT_EQ(ret.reads, registers(20, 2));
  EXPECT_EQ(ret.operands.back().kind, OperandKind::Target);
}

TEST(Decode, TuringPacksHalvesAsAmpereDoes) {
  // From cuBLASLt's sm_75 code. nvdisasm reads it only as sm_80.
  EXPECT_EQ(to_string(decode({0x000000b8b9b8723e, 0x011fe400000000ff}, Sm{75}), Sm{75}),
            "F2FP.PACK_AB R184, R185, R184");
}

TEST(Decode, RefusesWhatItDoesNotKnow) {
  const auto refuses = [](const char* cause) { return ThrowsMessage<Error>(HasSubstr(cause)); };

  EXPECT_THAT([] { decode({0x7fff, kFfma.high}, kHopper); }, refuses("unknown sm_90 instruction"));
  EXPECT_THAT([] { decode({kFfma.low, kFfma.high | 1U << 30U}, kHopper); }, refuses("form of FFMA"));  // A stray bit.
  EXPECT_THAT([] { decode({kFfma.low, kFfma.high | 0x11000}, kHopper); }, refuses("form of FFMA"));    // FTZ with FMZ.
  EXPECT_THAT([] { decode(kFfma, Sm{70}); }, refuses("sm_70 is not a supported"));
}

TEST(Encode, RefusesWhatDoesNotFit) {
  const auto make = [](Sm sm, Op op, const std::vector<Mod>& modifiers, const std::vector<Operand>& operands,
                       Guard guard = {}) { return encode(sm, op, modifiers, operands, guard); };

  EXPECT_THROW(make(kHopper, Op::MOV, {Mod::FTZ}, {reg(0), reg(1)}), Error);
  EXPECT_THROW(make(kHopper, Op::MOV, {}, {reg(0), negated(reg(1))}), Error);
  EXPECT_THROW(make(kHopper, Op::MOV, {}, {reg(0), ureg(63)}), Error);
  EXPECT_THROW(make(kHopper, Op::MOV, {}, {reg(0), constant(0, 2)}), Error);
  EXPECT_THROW(make(Sm{100}, Op::MOV, {}, {reg(0), constant(0, 4)}), Error);
  EXPECT_THROW(make(kHopper, Op::LDL, {}, {reg(0), memory(reg(1), 1 << 23)}), Error);
  EXPECT_THROW(make(kHopper, Op::UMOV, {}, {ureg(4), imm(1)}, {.index = 0}), Error);
}

TEST(Change, TargetKeepsGuardAndControls) {
  const Instruction branch = decode(kBranch, kHopper);
  const Word moved = with_operand(branch, kHopper, branch.operands.size() - 1, target(-0x12340));

  EXPECT_EQ(to_string(decode(moved, kHopper), kHopper, 0x20000), "@P1 BRA 0xdcd0");
  EXPECT_EQ(control_of(moved), branch.control);
}

TEST(Change, OperandOfAnotherKindChangesTheForm) {
  EXPECT_EQ(text(with_operand(decode(kFfma, kHopper), kHopper, 3, reg(9))), "FFMA R0, R3, -R5, R9");
}

TEST(Change, ReuseGoesOnlyWhenAskedFor) {
  const Instruction hmma = decode(kReusingHmma, kHopper);

  EXPECT_EQ(text(without_reuse(hmma)), "HMMA.16816.F32.BF16 R4, R68, R72, R4");
  EXPECT_EQ(text(with_operand(hmma, kHopper, 0, reg(8))), "HMMA.16816.F32.BF16 R8, R68.reuse, R72, R4");
  EXPECT_THAT(decode(without_modifier(hmma, kHopper, Mod::BF16), kHopper).modifiers,
              ElementsAre(Mod::k16816, Mod::F32));
}

TEST(Timing, DoublePrecisionNeedsAScoreboardExceptOnHopper) {
  constexpr Word kDadd{0x00000000100c7229, 0x000fe20000000006};  // DADD R12, R16, R6
  for (const int sm : {75, 80, 86, 89, 90, 100, 103, 120}) {
    EXPECT_EQ(uses_scoreboard(decode(kDadd, Sm{sm})), sm != 90) << sm;
  }
}

TEST(Timing, NoFigureExceedsTheLongest) {
  constexpr int kPipes = static_cast<int>(Pipe::Warpgroup) + 1;
  for (const Sm sm : {Sm{75}, Sm{80}, kHopper, Sm{100}, Sm{120}}) {
    for (const Slot slot : {register_slot(0), uniform_slot(0), predicate_slot(0), uniform_predicate_slot(0)}) {
      for (int pair = 0; pair < kPipes * kPipes; ++pair) {
        const auto first = static_cast<Pipe>(pair / kPipes);
        const auto second = static_cast<Pipe>(pair % kPipes);
        EXPECT_LE(
            std::max({read_after_write(sm, first, second, slot, false), read_after_write(sm, first, second, slot, true),
                      write_after_write(sm, first, second, slot), write_after_read(sm, first, second, slot)}),
            longest_latency(sm));
      }
    }
  }
}

TEST(Timing, OnlyAProductThatNamesItsScoreboardCommitsAGroup) {
  constexpr Word kLast{0x01e00000141879f0, 0x000fe20008000818};     // HGMMA.64x128x16.F32 R24, gdesc[UR20], R24, gsb0
  constexpr Word kEarlier{0x01e00000141879f0, 0x000fe20008700818};  // The same without gsb0.

  EXPECT_TRUE(commits_group(decode(kLast, kHopper)));
  EXPECT_FALSE(commits_group(decode(kEarlier, kHopper)));
  EXPECT_EQ(decode(kLast, kHopper).writes, registers(24, 64));
}

}  // namespace
}  // namespace nanscope::sass
