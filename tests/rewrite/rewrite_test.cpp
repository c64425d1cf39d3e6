#include <functional>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "rewrite/handmade.h"
#include "rewrite/rewriter.h"
#include "rewrite/scratch.h"
#include "rewrite/verifier.h"
#include "sass/launch_constants.h"
#include "support/error.h"

namespace nanscope::rewrite {
namespace {

using sass::Mod;
using sass::Op;
using sass::reg;
using testing::HasSubstr;

Point point_at(const Analysis& analysis, Index index) {
  const BlockId block = analysis.program().block_of[index];
  return analysis.points(block)[index - analysis.program().blocks[block].first];
}

bool is_live(const Analysis& analysis, Index index, int number) {
  return point_at(analysis, index).live.contains(sass::register_slot(number));
}

TEST(Liveness, AGuardedWriteKeepsTheOldValueAlive) {
  const Analysis analysis(Handmade().fadd(4, 2, 3).fadd(4, 2, 2, when(0)).store(4).exit().program());
  EXPECT_FALSE(is_live(analysis, 0, 4));
  EXPECT_TRUE(is_live(analysis, 1, 4));
}

TEST(Liveness, AValueLivesRoundALoop) {
  const Analysis analysis(Handmade().store(5).fadd(4, 2, 3).branch(0, when(0)).exit().program());
  EXPECT_TRUE(is_live(analysis, 2, 5));
  EXPECT_FALSE(is_live(analysis, 3, 5));
}

TEST(Liveness, TheCallersValuesLiveThroughTheCallee) {
  const Analysis analysis(Handmade().call(3).store(7).exit().fadd(4, 2, 3).ret(8).program());
  EXPECT_TRUE(is_live(analysis, 3, 7));
  EXPECT_FALSE(is_live(analysis, 3, 6));
}

TEST(ControlFlow, ABranchOutOfTheSectionIsRefused) {
  EXPECT_THAT([] { Handmade().branch(9).exit().program(); }, testing::ThrowsMessage<Error>(HasSubstr("0x90")));
}

TEST(InFlight, ALoadWithoutABarrierSharesThatOfTheNextLoad) {
  const Analysis analysis(Handmade().load(4, {}).load(5, {.stall = 2, .write_barrier = 3}).exit().program());
  EXPECT_EQ(point_at(analysis, 1).scoreboards.blocking(sass::RegisterSet::range(4, 1), {}), 1U << 3U);
}

TEST(InFlight, ALoadThatItsReaderDoesNotWaitForStillDrains) {
  constexpr sass::Control kDrain{.stall = 0, .yield = true};
  const Analysis analysis(Handmade().load(4, kDrain).fadd(5, 4, 4).branch(1, {.index = 0}).exit().program());
  EXPECT_EQ(sass::control_of(analysis.program().instructions[0].word).stall, 0);
}

TEST(InFlight, AStoreWithoutABarrierStillHoldsItsDeadSource) {
  const Analysis analysis(Handmade().store(4).exit().program());
  ASSERT_FALSE(is_live(analysis, 1, 4));
  EXPECT_NE(point_at(analysis, 1).scoreboards.blocking({}, sass::RegisterSet::range(4, 1)), 0);
}

TEST(Analysis, TheTwinTakesOnlyRegistersThatCostNoOccupancy) {
  const auto count_for = [](int original) { return Analysis(Handmade().exit().program(original)).register_count(); };
  EXPECT_EQ(count_for(10), 32);
  EXPECT_EQ(count_for(33), 40);
  EXPECT_EQ(count_for(128), 128);
  EXPECT_EQ(count_for(254), 255);
}

// Runs one piece of code before one instruction.
class PieceProbe : public Probe {
 public:
  using Piece = std::function<void(Emitter&, Scratch&)>;
  PieceProbe(Index before, Piece piece) : before_(before), piece_(std::move(piece)) {}

  bool wants(const Block& block) const override { return block.first <= before_ && before_ < block.end; }
  void instrument(const Stretch& stretch) override {
    stretch.copy(stretch.first(), before_, Stream::Hot);
    Emitter emitter = stretch.before(before_, Stream::Hot);
    Scratch scratch(emitter, stretch.point(before_), {});
    piece_(emitter, scratch);
    emitter.finish();
    stretch.copy(before_, stretch.last(), Stream::Hot);
  }

 private:
  Index before_;
  Piece piece_;
};

std::vector<Listing> with_piece(const Analysis& analysis, Index before, PieceProbe::Piece piece) {
  PieceProbe probe(before, std::move(piece));
  return rewrite(analysis, probe);
}

std::string verdict(const Analysis& analysis, const std::vector<Listing>& listings) {
  try {
    verify(analysis, listings);
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

// The first line of the new code with this opcode.
Line& line_with(std::vector<Listing>& listings, Op op) {
  Listing& listing = listings.front();
  return *std::find_if(listing.lines.begin() + listing.block_starts.front(), listing.lines.end(),
                       [&](const Line& line) { return sass::decode(line.word, Handmade::kSm).op == op; });
}

void change_control(Line& line, const std::function<void(sass::Control&)>& change) {
  sass::Control control = sass::control_of(line.word);
  change(control);
  line.word = sass::with_control(line.word, control);
}

void square_r4(Emitter& emitter, Scratch& scratch) {
  emitter.emit(Op::FMUL, {}, {reg(scratch.take_register()), reg(4), reg(4)});
  scratch.restore(emitter);
}

// All 30 usable registers and all seven predicates are live before instruction 0.
Handmade crowded() {
  Handmade code;
  for (uint8_t number = 0; number < 30; ++number) {
    code.add(Op::FADD, {}, {reg(sass::kRZ), reg(number), reg(number)}, {.stall = 6}, when(number % sass::kPredicates));
  }
  return code;
}

TEST(Emitter, WaitsOutAFixedLatency) {
  const Analysis analysis(Handmade().add(Op::FADD, {}, {reg(4), reg(2), reg(3)}, {.stall = 1}).exit().program());
  auto listings = with_piece(analysis, 1, square_r4);
  EXPECT_EQ(verdict(analysis, listings), "accepted");
  EXPECT_EQ(sass::control_of(line_with(listings, Op::FADD).word).stall, 4);

  change_control(line_with(listings, Op::FADD), [](sass::Control& control) { control.stall = 3; });
  EXPECT_THAT(verdict(analysis, listings), HasSubstr("3 cycles after an instruction that it must follow by 4"));
}

TEST(Emitter, MayEndAPieceWithPaddingOnTuring) {
  const Analysis analysis(Handmade(sass::Sm{75}).fadd(4, 2, 3).fadd(5, 4, 4, when(0)).store(5).exit().program());
  const auto piece = [](Emitter& emitter, Scratch& scratch) {
    const uint8_t store = scratch.take_register();
    save_predicates(emitter, store);
    restore_predicates(emitter, store, kEveryPredicate);
  };
  const std::vector<Listing> listings = with_piece(analysis, 1, piece);
  const auto is_padding = [](const Line& line) { return sass::decode(line.word, sass::Sm{75}).op == Op::NOP; };
  EXPECT_TRUE(std::ranges::any_of(listings.front().lines, is_padding));
  EXPECT_EQ(verdict(analysis, listings), "accepted");
}

TEST(Emitter, WaitsForALoad) {
  const Analysis analysis(Handmade().load(4, {.stall = 1, .write_barrier = 2}).exit().program());
  auto listings = with_piece(analysis, 1, square_r4);
  EXPECT_EQ(verdict(analysis, listings), "accepted");
  EXPECT_EQ(sass::control_of(line_with(listings, Op::FMUL).word).wait_mask, 1U << 2U);

  change_control(line_with(listings, Op::FMUL), [](sass::Control& control) { control.wait_mask = 0; });
  EXPECT_THAT(verdict(analysis, listings), HasSubstr("still in flight"));
}

TEST(Emitter, DoesNotCountOnAWaitThatABranchSkips) {
  const Analysis analysis(Handmade().load(4, {.stall = 1, .write_barrier = 2}).exit().program());
  const auto piece = [](Emitter& emitter, Scratch& scratch) {
    const Label later = emitter.new_label();
    emitter.branch_if_any(0, later, 0);
    square_r4(emitter, scratch);
    emitter.bind(later);
    square_r4(emitter, scratch);
  };
  EXPECT_EQ(verdict(analysis, with_piece(analysis, 1, piece)), "accepted");
}

TEST(Scratch, SavesAndRestoresWhenNothingIsDead) {
  const Analysis analysis(crowded().exit().program(32));
  const auto piece = [](bool restores) {
    return [restores](Emitter& emitter, Scratch& scratch) {
      const sass::Operand predicate = sass::pred(scratch.take_predicate());
      const sass::Operand pair = reg(scratch.take_register(2), 2);
      emitter.emit(Op::DADD, {}, {pair, reg(4, 2), reg(4, 2)});
      emitter.emit(Op::DSETP, {Mod::LT, Mod::AND},
                   {predicate, sass::pred(sass::kPT), pair, pair, sass::pred(sass::kPT)});
      if (restores) scratch.restore(emitter);
    };
  };
  EXPECT_EQ(verdict(analysis, with_piece(analysis, 0, piece(true))), "accepted");
  EXPECT_THAT(verdict(analysis, with_piece(analysis, 0, piece(false))), HasSubstr("live register overwritten"));
}

TEST(Scratch, SavesThroughAUniformRegisterWhereR1IsNoStackPointer) {
  const Analysis analysis(crowded().fadd(kStackPointer, 2, 3).exit().program(32));
  auto listings = with_piece(analysis, 0, square_r4);
  EXPECT_EQ(verdict(analysis, listings), "accepted");
  EXPECT_THAT(sass::to_string(sass::decode(line_with(listings, Op::STL).word, Handmade::kSm), Handmade::kSm),
              testing::StartsWith("STL [UR62+-0x8]"));
}

TEST(Scratch, SavesBelowR1ExceptWhileTheProgramHasParkedIt) {
  const sass::Operand parked{.kind = sass::OperandKind::Other};
  const sass::Operand r1 = reg(kStackPointer);
  constexpr Index kParks = 31;
  Handmade code = crowded();
  code.add(Op::MOV, {}, {r1, sass::constant(0, sass::stack_top_offset(Handmade::kSm))});
  code.add(Op::RPCMOV, {sass::Mod::k32}, {parked, r1}, {.stall = 7});
  code.add(Op::MOV, {}, {r1, sass::imm(5)});
  code.add(Op::RPCMOV, {sass::Mod::k32}, {r1, parked}, {.stall = 7});
  code.add(Op::STL, {}, {sass::memory(r1, 0), reg(2)});
  const Analysis analysis(code.exit().program(32));

  EXPECT_EQ(analysis.stack_base(), sass::memory(r1, 0));
  for (const Index outside : {kParks, kParks + 3})
    EXPECT_EQ(verdict(analysis, with_piece(analysis, outside, square_r4)), "accepted");
  for (const Index inside : {kParks + 1, kParks + 2}) EXPECT_THROW(with_piece(analysis, inside, square_r4), Error);
}

TEST(Verifier, RejectsARegisterThatTheWarpDoesNotHave) {
  const Analysis analysis(Handmade().exit().program(32));
  const auto listings = with_piece(analysis, 0, [](Emitter& emitter, Scratch&) { emitter.move(30, sass::imm(1)); });
  EXPECT_THAT(verdict(analysis, listings), HasSubstr("R30 is beyond"));
}

TEST(Verifier, RejectsABranchThatWasNotMoved) {
  const Analysis analysis(Handmade().branch(2, when(0)).fadd(4, 2, 3).exit().program());
  auto listings = with_piece(analysis, 1, square_r4);
  EXPECT_EQ(verdict(analysis, listings), "accepted");

  line_with(listings, Op::BRA).word = analysis.program().instructions.front().word;
  EXPECT_THAT(verdict(analysis, listings), HasSubstr("leads somewhere else"));
}

TEST(Verifier, FollowsAWaitLoopAround) {
  const Analysis analysis(crowded().exit().program(32));
  // A save inside the loop stores, the second time round, what the loop has written.
  const auto piece = [](bool saves_inside) {
    return [saves_inside](Emitter& emitter, Scratch& scratch) {
      const uint8_t again = scratch.take_predicate();
      const Label top = emitter.new_label();
      if (saves_inside) emitter.bind(top);
      const uint8_t value = scratch.take_register();
      if (!saves_inside) emitter.bind(top);
      emitter.move(value, sass::imm(1));
      emitter.branch_if_any(again, top, again);
      scratch.restore(emitter);
    };
  };
  EXPECT_EQ(verdict(analysis, with_piece(analysis, 0, piece(false))), "accepted");
  EXPECT_THAT(verdict(analysis, with_piece(analysis, 0, piece(true))), HasSubstr("live register overwritten"));
}

TEST(Verifier, ChecksWhatAnObserverPutsAtTheEndOfABlock) {
  const Analysis analysis(Handmade().branch(2, when(0)).fadd(4, 2, 3).store(4).exit().program());
  struct Writing : Observer {
    void after(const Spot& spot) override {
      if (spot.instruction().op != Op::FADD) return;
      Emitter emitter = spot.open();
      emitter.move(target, sass::imm(1));
      emitter.finish();
    }
    uint8_t target = 0;
  } writing;
  const auto verdict_for = [&](uint8_t target) {
    Probe nothing;
    writing.target = target;
    return verdict(analysis, rewrite(analysis, nothing, std::array<Observer*, 1>{&writing}));
  };
  EXPECT_EQ(verdict_for(20), "accepted");
  EXPECT_THAT(verdict_for(4), HasSubstr("live register overwritten"));
}

// Calls a routine that may save R4, and then jumps to a tail that borrows it and loads it back.
PieceProbe::Piece call_with_tail(bool saves, uint32_t constant) {
  return [=](Emitter& emitter, Scratch& scratch) {
    constexpr int kSlot = kSpillBytes + 8;
    const uint8_t link = scratch.take_register(2);
    Emitter routines(emitter.context(), Stream::Routines);
    const Label tail = routines.new_label();
    const Label entry = routines.new_label();
    routines.bind(tail);
    routines.move(4, sass::imm(constant));
    load_from_stack(routines, reg(4), kSlot);
    routines.return_through(link);
    routines.bind(entry);
    if (saves) store_to_stack(routines, reg(4), kSlot);
    routines.jump(tail);
    emitter.call(entry, link);
  };
}

TEST(Verifier, TrustsATailThatItKnowsOnlyWithTheSameWordsAndTheSameSavedRegisters) {
  const Analysis analysis(Handmade().store(4).exit().program());
  EXPECT_EQ(verdict(analysis, with_piece(analysis, 0, call_with_tail(true, 1))), "accepted");
  EXPECT_EQ(verdict(analysis, with_piece(analysis, 0, call_with_tail(true, 2))), "accepted");
  EXPECT_THAT(verdict(analysis, with_piece(analysis, 0, call_with_tail(false, 1))), HasSubstr("register overwritten"));

  auto hasty = with_piece(analysis, 0, call_with_tail(true, 1));
  change_control(line_with(hasty, Op::RET), [](sass::Control& control) { control.wait_mask = 0; });
  EXPECT_THAT(verdict(analysis, hasty), HasSubstr("still in flight"));

  auto careless = with_piece(analysis, 0, call_with_tail(true, 1));
  Line& move = careless.front().lines[careless.front().first_routine];
  move.word = sass::with_operand(sass::decode(move.word, Handmade::kSm), Handmade::kSm, 0, reg(kStackPointer));
  EXPECT_NE(verdict(analysis, careless), "accepted");
}

TEST(Verifier, RejectsAPathThatSkipsAnInstruction) {
  const Analysis analysis(Handmade().fadd(4, 2, 3).store(4).exit().program());
  class Skipping : public Probe {
    bool wants(const Block& /*block*/) const override { return true; }
    void instrument(const Stretch& stretch) override { stretch.copy(1, stretch.last(), Stream::Hot); }
  } probe;
  EXPECT_THAT(verdict(analysis, rewrite(analysis, probe)), HasSubstr("out of order"));
}

}  // namespace
}  // namespace nanscope::rewrite
