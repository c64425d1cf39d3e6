#include "probes/exceptions/publisher.h"

#include <array>
#include <bit>
#include <cstddef>
#include <optional>
#include <utility>

#include "arithmetic/semantics.h"
#include "probes/codegen/launch_key.h"
#include "probes/codegen/routine_code.h"
#include "records/channel.h"
#include "sass/logic_tables.h"

namespace nanscope::probes {
namespace {

using records::Channel;
using records::ChannelState;
using records::Event;
using records::SiteCounter;
using rewrite::Label;
using sass::imm;
using sass::pred;
using sass::reg;
using sass::SpecialRegister;

constexpr uint8_t kAlways = 1;  // The event is published even if it is a repeat.
constexpr uint8_t kFirst = 2;   // It is news in this launch, and no mere count.

constexpr uint32_t kSiteNumberMask = (1U << kTrailBitShift) - 1;
constexpr sass::Operand kNan = imm(static_cast<uint32_t>(records::ExceptionClass::Nan));

// An active lane speaks for its warp, and still has something to say.
class PublisherWriter : RoutineCode {
 public:
  PublisherWriter(const rewrite::SectionContext& context, const RoutineRegisters& registers, const Bindings& bindings,
                  const Watch& watch, uint64_t published, std::vector<TwinsOwnImmediate>& immediates)
      : RoutineCode(context, registers),
        bindings_(bindings),
        watch_(watch),
        published_(published),
        immediates_(immediates) {}

  Publisher write() {
    const Label start = code_.new_label();
    const Label publish = code_.new_label();
    const Label flagged = code_.new_label();
    std::optional<Label> counting;
    Publisher entries{.start = start, .fate = start, .trap = start};
    if (!watch_.chain_ends) {
      entries.fate = code_.new_label();
      entries.trap = code_.new_label();
      if (watch_.known_groups) {
        // A flooded start is in every trail anyway, and its bit would only make launches differ.
        entries.grouped_start = write_grouped_entry(counting.emplace(code_.new_label()));
        entries.grouped_fate = write_grouped_entry(entries.fate);
      }
      if (watch_.is_for_flood()) write_flooded_fate(entries);
      write_fate(entries);
      code_.jump(publish);
    }
    if (watch_.is_for_flood()) write_flooded_start(entries, flagged);
    code_.bind(start);
    write_start(flagged, counting);

    code_.bind(publish);
    leave_unless_active();
    reserve_slot();
    write_event();
    write_return();
    return entries;
  }

 private:
  enum class Bit : uint8_t { OfSite, OfGroup };

  // `write` emits one instruction with the immediate.
  void with_own_immediate(TwinsOwnImmediate::Kind kind, auto write) {
    TwinsOwnImmediate& immediate = immediates_.emplace_back(TwinsOwnImmediate{kind});
    write(imm(immediate.value_for(bindings_)));
    immediate.line = code_.context().assembly.mark().line - 1;
  }

  Label write_grouped_entry(Label publishing) {
    const Label entry = code_.new_label();
    code_.bind(entry);
    drop_all_but_nans();
    keep_first_nan_of_multiprocessor(Bit::OfGroup);
    leave_unless_exceptional();
    code_.jump(publishing);
    return entry;
  }

  void drop_all_but_nans() {
    compare(code_, kWork, Mod::EQ, class_, kNan);
    select(class_, kWork, class_, kNoException);
  }

  // The winner must not be flagged: one slow warp would hold up its whole launch.
  void write_flooded_start(Publisher& entries, Label flagged) {
    code_.bind(entries.flooded_start = code_.new_label());
    keep_first_nan_of_multiprocessor(Bit::OfSite);
    leave_unless_exceptional();
    compare(code_, kWork, Mod::NE, class_, kNan, Mod::AND, pred(kActive));
    code_.branch_if_none(kWork, flagged, kSpare);
  }

  // A flagged warp may have a start of its own to tell of. Any other has only NaNs from a flood.
  void write_flooded_fate(Publisher& entries) {
    code_.bind(entries.flooded_fate = code_.new_label());
    compare(code_, kWork, Mod::NE, kZero, sass::ureg(watch_.warp_flag.value()));
    code_.branch_if_any(kWork, entries.fate, kSpare);
    drop_all_but_nans();
    keep_first_nan_of_multiprocessor(Bit::OfSite);
    code_.jump(entries.fate);
  }

  void read_number(Operand result, Bit bit) {
    if (bit == Bit::OfGroup) return rewrite::load_from_stack(code_, result, stack_slots::kGroupBit);
    bit_and(code_, result, counter_, imm(kSiteNumberMask));
  }

  // Of its place in its word.
  void read_mask(Operand result, Bit bit) {
    read_number(result, bit);
    code_.emit(Op::SHF, {Mod::L, Mod::W, Mod::U32, Mod::HI}, {result, kZero, result, imm(1)});
  }

  // This warp is about to publish the group, or to find that another has taken it on.
  void note_group_as_known() {
    const Operand known = sass::ureg(watch_.known_groups.value());
    read_mask(y0_, Bit::OfGroup);
    bit_or(code_, y0_, y0_, known);
    code_.emit(Op::R2UR, {}, {known, y0_});
  }

  // Thousands of warps start together, and would queue at one counter.
  void keep_first_nan_of_multiprocessor(Bit bit) {
    using records::Claim;
    static_assert(offsetof(Claim, launch) == 0 && sizeof(Claim) == sizeof(uint64_t));
    const Label done = code_.new_label();
    compare(code_, kActive, Mod::NE, counter_, imm(kNoSite));
    keep_active_if(Mod::EQ, class_, kNan);
    code_.branch_if_none(kActive, done, kSpare);
    if (bit == Bit::OfGroup) note_group_as_known();
    code_.emit(Op::MOV, {}, {class_, imm(kNoException)}, rewrite::when(kActive));
    find_peers(y0_, kZero);
    elect_speakers(y0_, y0_, t1_);
    load_launch_key();

    read_number(t1_, bit);
    add(code_, t1_, t1_, imm(bindings_.first_site));
    point(registers_.x, bindings_.channel_state + offsetof(ChannelState, claims));
    read_special(code_, y0_, SpecialRegister::VIRTUALSMID);
    bit_and(code_, y0_, y0_, imm(records::kMostMultiprocessors - 1));
    advance(code_, registers_.x, y0_, sizeof(ChannelState::claims[0]));
    bit_and(code_, y0_, t1_, imm(records::kClaimsInMultiprocessor - 1));
    advance(code_, registers_.x, y0_, sizeof(Claim));
    atomic(Mod::EXCH, y_, field(registers_.x, 0), t_);
    compare(code_, kWork, Mod::NE, y1_, t1_);
    compare(code_, kWork, Mod::NE, y0_, launch_, Mod::OR, pred(kWork));
    narrow_active(kWork);
    code_.emit(Op::MOV, {}, {class_, kNan}, rewrite::when(kActive));
    mark_as_published(bit);
    code_.bind(done);
  }

  // A swap that fails brings the word's value, and drops this multiprocessor's stale copy of it.
  void mark_as_published(Bit bit) {
    using records::PublishedSites;
    const Label again = code_.new_label();
    const Operand word = field(registers_.x, 0);
    read_number(y0_, bit);
    shift_right(code_, y0_, y0_, imm(std::countr_zero(PublishedSites::kSites)));
    point(registers_.x, published_);
    advance(code_, registers_.x, y0_, sizeof(PublishedSites));

    load_cached(y_, word);
    code_.bind(again);
    read_mask(t1_, bit);
    compare(code_, kWork, Mod::NE, y0_, launch_);
    logic(code_, sass::kEither, t1_, t1_, y1_, rewrite::unless(kWork));
    compare(code_, kWork, Mod::NE, t1_, y1_, Mod::OR, pred(kWork));
    narrow_active(kWork);
    compare_and_swap(word, kActive);
    code_.branch_if_any(kActive, again, kSpare);
  }

  // From y to t.
  void compare_and_swap(Operand address, uint8_t guard) {
    code_.emit(Op::ATOMG, {Mod::E, Mod::CAS, Mod::k64, Mod::STRONG, Mod::GPU}, {kTrue, y_, address, y_, t_},
               rewrite::when(guard));
  }

  // From `counting` on, the launch's key must have been loaded.
  void write_start(Label flagged, std::optional<Label> counting) {
    leave_unless_exceptional();
    if (watch_.warp_flag) {
      const Operand warp_flag = sass::ureg(*watch_.warp_flag);
      const Operand no = sass::negated({.kind = sass::OperandKind::UniformPredicate, .index = sass::kPT});
      code_.emit(Op::ULOP3, {Mod::LUT},
                 {warp_flag, warp_flag, imm(kSawStart), sass::ureg(sass::kURZ), imm(sass::kEither), no});
    }
    code_.bind(flagged);
    begin_loads();
    if (!watch_.chain_ends) extend_trail();
    if (counting) code_.bind(*counting);
    load_counter();
    compare(code_, kWork, Mod::LT, y0_, imm(records::kLargestCount));
    drop_repeats(kWork);
    find_peers(y0_, counter_);
    elect_speakers(y0_, y0_, t1_);
    count();
  }

  // The epoch, the trail and the counter each take a trip to L2, so the three go together. Leaves the launch's key, and
  // the trail's address in x.
  void begin_loads() {
    number_counter(t0_);
    point_at_counter(t0_);
    prefetch(field(registers_.x, 0));
    if (!watch_.chain_ends) {
      point_at_trail();
      prefetch(field(registers_.x, 0));
    }
    load_launch_key();
  }
  // As a load with no result, since CCTL.PF1 gained nothing on an H200.
  void prefetch(Operand address) { load_cached(kZero, address); }

  void write_fate(const Publisher& entries) {
    const Label classified = code_.new_label();
    code_.bind(entries.trap);
    set(kAlways, true);
    code_.jump(classified);
    code_.bind(entries.fate);
    set(kAlways, false);

    code_.bind(classified);
    leave_unless_exceptional();
    begin_loads();
    load_trail();
    bit_or(code_, t1_, y0_, imm(records::kIsTrail));
    if (watch_.warp_flag) {
      code_.move(y0_.index, sass::ureg(*watch_.warp_flag));
      compare(code_, kWork, Mod::LT, y0_, imm(kSkippedStart));
      select(t1_, kWork, t1_, records::kAnyTrail);
    }
    load_counter();
    code_.move(count_.index, t1_);
    test_for_new_starts();
    drop_repeats(kWork);
    find_peers(y0_, counter_);
    find_peers(y1_, count_);
    bit_and(code_, y0_, y0_, y1_);
    elect_speakers(y0_, y0_, t1_);
    add_trail_to_counter();
    load_backlog();
  }

  void set(uint8_t predicate, bool value) { compare(code_, predicate, value ? Mod::EQ : Mod::NE, kZero, kZero); }
  void load_epoch(Operand result, uint8_t pair) {
    point(pair, bindings_.channel_state);
    load_cached(result, field(pair, offsetof(ChannelState, epoch)));
  }
  void load_grid_id(Operand result) { code_.move(result.index, grid_id(code_.sm())); }
  void load_launch_key() {
    load_grid_id(launch_);
    load_epoch(t1_, registers_.y);
    make_launch_key(code_, launch_, t1_);
  }

  void leave_unless_exceptional() {
    compare(code_, kActive, Mod::NE, reg(registers_.site()), imm(kNoSite), Mod::AND, kTrue);
    compare(code_, kActive, Mod::NE, reg(registers_.exception_class()), imm(kNoException), Mod::AND, pred(kActive));
    leave_unless_active();
  }

  void point_at_trail() {
    read_special(code_, t0_, SpecialRegister::LANEID);
    read_special(code_, y1_, SpecialRegister::VIRTUALSMID);
    read_warp_slot(y0_);
    multiply_add(code_, y0_, y1_, imm(records::kWarpsInMultiprocessor), y0_);
    bit_and(code_, y0_, y0_, imm(records::kMostResidentWarps - 1));
    point(registers_.x, bindings_.channel_state + offsetof(ChannelState, trails));
    advance(code_, registers_.x, y0_, sizeof(ChannelState::trails[0]));
    advance(code_, registers_.x, t0_, sizeof(records::Trail));
  }

  // From x. Leaves its starts in y0, and the thread's tag as its owner in t1.
  void load_trail() {
    constexpr std::array<uint32_t, 3> kBlockHash{0x85ebca6b, 0xc2b2ae35, 0x27d4eb2f};  // Any large odd ones would do.
    read_special(code_, t1_, SpecialRegister::CTAID_X);
    read_special(code_, y0_, SpecialRegister::CTAID_Y);
    read_special(code_, y1_, SpecialRegister::CTAID_Z);
    multiply_add(code_, t1_, t1_, imm(kBlockHash[0]), launch_);
    multiply_add(code_, t1_, y0_, imm(kBlockHash[1]), t1_);
    multiply_add(code_, t1_, y1_, imm(kBlockHash[2]), t1_);
    static_assert(offsetof(records::Trail, starts) == 0 && sizeof(records::Trail) == sizeof(uint64_t));
    load_cached(y_, field(registers_.x, 0));
    compare(code_, kWork, Mod::EQ, y1_, t1_);
    select(y0_, kWork, y0_, 0);
  }

  // As records::trail_bit has it. A site with no bit of its own gets the top one, which means nothing.
  void extend_trail() {
    load_trail();
    shift_right(code_, y1_, reg(registers_.site()), imm(kTrailBitShift));
    compare(code_, kWork, Mod::NE, class_, kNan);
    add(code_, y1_, sass::negated(y1_), imm(arithmetic::kTrailBits - 1), rewrite::when(kWork));
    code_.emit(Op::SHF, {Mod::L, Mod::W, Mod::U32, Mod::HI}, {y1_, kZero, y1_, imm(1)});
    bit_or(code_, y1_, y1_, y0_);
    compare(code_, kWork, Mod::NE, y1_, y0_, Mod::AND, pred(kActive));
    code_.move(y0_.index, y1_);
    code_.move(y1_.index, t1_);
    code_.emit(Op::STG, {Mod::E, Mod::k64}, {field(registers_.x, 0), y_}, rewrite::when(kWork));
  }

  void number_counter(Operand result) {
    bit_and(code_, result, reg(registers_.site()), imm(kSiteNumberMask));
    multiply_add(code_, result, result, imm(records::kExceptionClasses), reg(registers_.exception_class()));
  }
  void point_at_counter(Operand number) {
    with_own_immediate(TwinsOwnImmediate::Kind::CountersLow, [&](Operand low) { code_.move(registers_.x, low); });
    with_own_immediate(TwinsOwnImmediate::Kind::CountersHigh,
                       [&](Operand high) { code_.move(registers_.x + 1, high); });
    advance(code_, registers_.x, number, sizeof(SiteCounter));
  }

  // Leaves the counter's address in x, and what it holds in y. Once a run has diverged, every warp comes here all the
  // time. Cached loads can keep up with that; atomics cannot. A stale value only leads to the atomics.
  void load_counter() {
    static_assert(offsetof(SiteCounter, count) == 0 && sizeof(SiteCounter) == sizeof(uint64_t));
    number_counter(counter_);
    point_at_counter(counter_);
    load_cached(y_, field(registers_.x, 0));
  }

  // Keeps the lanes in which the predicate holds, or whose counter is from another launch.
  void drop_repeats(uint8_t has_news) {
    compare(code_, kWork, Mod::NE, y1_, launch_, Mod::OR, pred(has_news));
    narrow_active(kWork);
    leave_unless_active();
  }

  void test_for_new_starts() {
    logic(code_, sass::kFirstWithoutSecond, y0_, count_, y0_);
    compare(code_, kWork, Mod::NE, y0_, kZero, Mod::OR, pred(kAlways));
  }

  // Of the warps that find a counter from another launch, one swaps its own trail in. The others add theirs, and a lane
  // of those stays active only if that adds a start.
  void add_trail_to_counter() {
    const Operand counter = field(registers_.x, 0);
    const Operand key = t1_;
    load_cached(y_, counter);
    code_.move(key.index, launch_);
    code_.move(t0_.index, count_);
    // A stale copy only makes the swap fail, but would let us add to a counter that a concurrent launch has taken.
    compare(code_, kWork, Mod::EQ, y1_, key, Mod::AND, pred(kActive));
    load(y_, counter, Mod::GPU, kWork);
    compare(code_, kWork, Mod::NE, y1_, key, Mod::AND, pred(kActive));
    compare_and_swap(counter, kWork);
    compare(code_, kWork, Mod::EQ, y1_, key, Mod::AND, pred(kActive));
    code_.emit(Op::MOV, {}, {y0_, count_}, rewrite::when(kWork));
    code_.emit(Op::MOV, {}, {y1_, kZero}, rewrite::when(kWork));
    atomic(Mod::OR, y_, counter, y_, kWork);
    test_for_new_starts();
    compare(code_, kWork, Mod::NE, y1_, key, Mod::OR, pred(kWork));
    narrow_active(kWork);
    set(kFirst, true);
  }

  // Leaves the ring's head in y0, and its known tail in y1.
  void load_backlog() {
    static_assert(offsetof(ChannelState, head) == 0 && offsetof(ChannelState, known_tail) == sizeof(uint32_t));
    point(registers_.y, bindings_.channel_state);
    load(y_, field(registers_.y, 0), Mod::GPU);
  }

  // Leaves a lane active if its count is due, or its event is the launch's first. The backlog comes in the same wait.
  void count() {
    code_.move(count_.index, imm(1));
    load_backlog();
    atomic(Mod::EXCH, t1_, field(registers_.x, offsetof(SiteCounter, last_launch)), launch_);
    atomic(Mod::ADD, count_, field(registers_.x, offsetof(SiteCounter, count)), count_);
    compare(code_, kFirst, Mod::NE, t1_, launch_, Mod::AND, pred(kActive));
    code_.move(t1_.index, count_);
    add(code_, count_, count_, imm(1));
    bit_and(code_, t1_, t1_, count_);
    compare(code_, kWork, Mod::EQ, t1_, kZero, Mod::AND, kTrue);
    compare(code_, kWork, Mod::LE, count_, imm(records::kExactCounts), Mod::OR, pred(kWork));
    combine(kWork, kWork, kFirst, sass::kPT, sass::kEither);
    narrow_active(kWork);
  }

  void combine(uint8_t result, uint8_t a, uint8_t b, uint8_t c, uint32_t table) {
    code_.emit(Op::PLOP3, {Mod::LUT}, {pred(result), kTrue, pred(a), pred(b), pred(c), imm(table), imm(0)});
  }
  void narrow_active(uint8_t predicate) { combine(kActive, kActive, predicate, sass::kPT, sass::kBoth); }

  // With the backlog loaded. Leaves the slot's position in t0. Mere counts may fill only half the ring, so that they
  // never crowd out a sighting.
  void reserve_slot() {
    const Label has_room = code_.new_label();
    add(code_, t0_, y0_, sass::negated(y1_));
    point(registers_.x, bindings_.channel);
    point(registers_.y, bindings_.channel_state);
    compare(code_, kWork, Mod::GE, t0_, imm(records::kRingEvents / 4), Mod::AND, pred(kActive));
    code_.branch_if_none(kWork, has_room, kSpare);

    // The tail first: read the other way round, it could have passed the head.
    load(t1_, field(registers_.x, offsetof(Channel, tail)), Mod::SYS);
    store(field(registers_.y, offsetof(ChannelState, known_tail)), t1_);
    code_.finish();
    load(t0_, field(registers_.y, offsetof(ChannelState, head)), Mod::GPU);
    add(code_, t0_, t0_, sass::negated(t1_));
    code_.move(t1_.index, imm(records::kRingEvents - records::kMostResidentWarps));
    code_.emit(Op::SEL, {}, {t1_, t1_, imm(records::kRingEvents / 2), pred(kFirst)});
    compare(code_, kWork, Mod::GE, t0_, t1_, Mod::AND, pred(kActive));

    combine(kActive, kActive, kWork, sass::kPT, sass::kFirstWithoutSecond);
    code_.move(t1_.index, imm(1));
    store(field(registers_.x, offsetof(Channel, lost_counts)), t1_, kWork);
    combine(kWork, kWork, kFirst, sass::kPT, sass::kBoth);
    store(field(registers_.x, offsetof(Channel, lost_events)), t1_, kWork);

    code_.bind(has_room);
    code_.move(t1_.index, imm(1));
    atomic(Mod::ADD, t0_, field(registers_.y, offsetof(ChannelState, head)), t1_);
  }

  void write_event() {
    bit_and(code_, t1_, t0_, imm(records::kRingEvents - 1));
    point(registers_.x, bindings_.channel + offsetof(Channel, ring));
    advance(code_, registers_.x, t1_, sizeof(Event));
    // As records::seal_of has it, so the fields must go in their order. The sum takes the counter's register.
    const Operand sum = counter_;
    const auto put = [&](size_t offset, Operand data) {
      store(field(registers_.x, offset), data);
      for (int word = 0; word < data.count; ++word)
        multiply_add(code_, sum, sum, imm(records::kSealFactor), reg(data.index + word));
    };
    with_own_immediate(TwinsOwnImmediate::Kind::FirstCounter, [&](Operand first) { add(code_, t1_, counter_, first); });
    code_.move(sum.index, t0_);
    put(offsetof(Event, counter), t1_);
    code_.move(y0_.index, count_);
    load_grid_id(y1_);
    const Operand lap = count_;
    shift_right(code_, lap, t0_, imm(std::countr_zero(records::kRingEvents)));
    add(code_, lap, lap, imm(1));
    bit_and(code_, lap, lap, imm(records::kLapMask));

    // Two pairs are filled at a time, so that their reads share one wait.
    load_epoch(t0_, registers_.t);
    read_special(code_, t1_, SpecialRegister::CTAID_X);
    put(offsetof(Event, count), y_);
    put(offsetof(Event, epoch), t_);

    constexpr uint32_t kSecondField = 1U << 16U;
    constexpr uint32_t kThreadZField = 1U << 26U;
    read_special(code_, y0_, SpecialRegister::CTAID_Y);
    read_special(code_, t0_, SpecialRegister::CTAID_Z);
    read_special(code_, y1_, SpecialRegister::TID_X);
    read_special(code_, t1_, SpecialRegister::TID_Y);
    multiply_add(code_, y0_, t0_, imm(kSecondField), y0_);
    multiply_add(code_, y1_, t1_, imm(kSecondField), y1_);
    read_special(code_, t1_, SpecialRegister::TID_Z);
    multiply_add(code_, y1_, t1_, imm(kThreadZField), y1_);
    put(offsetof(Event, block_y), y_);

    static_assert(arithmetic::kMaxArguments == 3);
    const auto forward = [&](int first_slot, int second_slot, size_t offset) {
      rewrite::load_from_stack(code_, t_, first_slot);
      rewrite::load_from_stack(code_, y_, second_slot);
      put(offset, t_);
      put(offset + sizeof(uint64_t), y_);
    };
    forward(stack_slots::argument(0), stack_slots::argument(1), offsetof(Event, arguments));
    forward(stack_slots::argument(2), stack_slots::kResult, offsetof(Event, result) - sizeof(uint64_t));

    multiply_add(code_, sum, sum, imm(records::kSealFactor), kZero);
    bit_and(code_, sum, sum, imm(~records::kLapMask));
    bit_or(code_, sum, sum, lap);
    store(field(registers_.x, offsetof(Event, sequence)), sum);
  }

  const Bindings& bindings_;
  const Watch& watch_;
  uint64_t published_;
  std::vector<TwinsOwnImmediate>& immediates_;
  const Operand counter_ = reg(registers_.site());
  const Operand count_ = reg(registers_.exception_class());
  const Operand class_ = count_;  // Until the counter has been loaded.
  const Operand launch_ = t0_;
  const Operand t_ = reg(registers_.t, 2);
  const Operand y_ = reg(registers_.y, 2);
  const Operand y0_ = reg(registers_.y);
  const Operand y1_ = reg(registers_.y + 1);
};

}  // namespace

uint32_t TwinsOwnImmediate::value_for(const Bindings& bindings) const {
  if (kind == Kind::FirstCounter) return bindings.first_site * records::kExceptionClasses;
  return static_cast<uint32_t>(bindings.counters >> (kind == Kind::CountersHigh ? arithmetic::kWordBits : 0));
}

Publisher write_publisher(const rewrite::SectionContext& context, const RoutineRegisters& registers,
                          const Bindings& bindings, const Watch& watch, uint64_t published,
                          std::vector<TwinsOwnImmediate>& immediates) {
  return PublisherWriter(context, registers, bindings, watch, published, immediates).write();
}

}  // namespace nanscope::probes
