#include "probes/exceptions/atomic_sums.h"

#include <utility>

#include "arithmetic/format_limits.h"
#include "probes/codegen/failure_flag.h"

namespace nanscope::probes {
namespace {

using rewrite::Emitter;
using sass::Mod;
using sass::Op;
using sass::Operand;

// Slots of 64 bits. An atomic adds up to four words, and each has a slot for its addend and one for the old sum.
constexpr int kFlagSlot = 0;
constexpr int kAddressSlot = 1;
constexpr int kMostWords = 4;
constexpr int addend_slot(int word) { return 2 + word; }
constexpr int old_sum_slot(int word) { return 2 + kMostWords + word; }
constexpr int kSlots = old_sum_slot(kMostWords);

Condition at_most(const Value& value, double limit) {
  return {.kind = Condition::Kind::MagnitudeAtMost, .value = value, .limit = limit, .nan_passes = true};
}

// One piece, before or after an atomic. Its hot part only asks whether an addend is large.
class PieceWriter {
 public:
  PieceWriter(const rewrite::Spot& spot, const AtomicSums::Sums& sums, int shared_bytes,
              const RoutineRegisters& registers)
      : atomic_(spot.instruction()),
        sums_(sums),
        first_byte_(rewrite::kSpillBytes + shared_bytes),
        link_(sass::reg(registers.link, 2)),
        hot_(spot.open()),
        scratch_(hot_, spot.point, atomic_.reads | atomic_.writes | registers_of(Value{link_})),
        large_(hot_, scratch_, scratch_.take_predicate()),
        other_(scratch_.take_predicate()),
        pair_(scratch_.take_register(2)) {
    registers.require_room(spot.point);
    // A stub cannot save registers, so whatever its tests need is saved now.
    const rewrite::Scratch::Loan for_later(scratch_);
    scratch_.take_register();
  }

  void write_before() {
    test_addends();
    if (loses_addends()) {
      hot_.emit(Op::SEL, {}, {sass::reg(pair_), sass::reg(sass::kRZ), sass::imm(1), sass::negated(large_.so_far())});
      rewrite::store_to_stack(hot_, sass::reg(pair_), slot(kFlagSlot));
    }
    if_large([&](Emitter& stub) {
      if (loses_address()) rewrite::store_to_stack(stub, base(), slot(kAddressSlot));
      for (int last = -1; const auto& [site, name] : sums_) {
        if (std::exchange(last, word_of(site)) == word_of(site)) continue;
        rewrite::store_to_stack(stub, site.arguments.front().operand, slot(addend_slot(last)));
        load_sum(stub, site, address());
        rewrite::store_to_stack(stub, held(site).operand, slot(old_sum_slot(last)));
      }
    });
  }

  void write_after(Classifiers& classifiers) {
    if (loses_addends()) {
      rewrite::load_from_stack(hot_, sass::reg(pair_), slot(kFlagSlot));
      large_.test_zero(sass::reg(pair_));
    } else {
      test_addends();
    }
    if_large([&](Emitter& stub) {
      for (const auto& [site, name] : sums_) classify(stub, site, name, classifiers);
    });
  }

 private:
  int slot(int number) const { return first_byte_ + (number + 1) * stack_slots::kSlotBytes; }
  const Operand& address() const { return atomic_.source(0); }
  Operand base() const { return sass::reg(address().index, address().count); }
  int word_of(const Site& site) const { return site.arguments.front().operand.index - atomic_.source(1).index; }
  // The site's scalar, once its word is in the scratch pair.
  Value held(const Site& site) const {
    return {sass::reg(pair_, site.arguments.front().operand.count), site.format, site.element};
  }

  bool loses_address() const { return atomic_.writes.intersects(registers_of(Value{base()})); }
  bool loses_addends() const {
    return atomic_.writes.intersects(registers_of(Value{atomic_.source(1)})) ||
           (!atomic_.guard.always() && atomic_.writes.contains(sass::predicate_slot(atomic_.guard.index)));
  }

  void test_addends() {
    constexpr double kJustUnderHalf = 0.499;
    for (const auto& [site, name] : sums_)
      large_.test(at_most(site.arguments.front(), arithmetic::limits_of(site.format).last_step() * kJustUnderHalf));
    large_.keep_if(atomic_.guard);
  }

  void if_large(const auto& write_stub) {
    const rewrite::Label start = hot_.new_label();
    const rewrite::Label back = hot_.new_label();
    hot_.branch_if_any(large_.predicate(), start, other_);
    Emitter stub = hot_.fork(rewrite::Stream::Stubs, start);
    write_stub(stub);
    stub.jump(back);
    hot_.bind(back);
    scratch_.restore(hot_);
    hot_.finish();
  }

  void load_sum(Emitter& stub, const Site& site, Operand from) const {
    from.value += word_of(site) * int64_t{sizeof(uint32_t)};
    const Operand sum = held(site).operand;
    const Op op = atomic_.op == Op::ATOM ? Op::LD : Op::LDG;
    const sass::Guard guard = rewrite::when(large_.predicate());
    if (sum.count == 2) return stub.emit(op, {Mod::E, Mod::k64, Mod::STRONG, Mod::GPU}, {sum, from}, guard);
    stub.emit(op, {Mod::E, Mod::STRONG, Mod::GPU}, {sum, from}, guard);
  }

  // A sum that has turned NaN is this lane's doing only if it added an infinity.
  void classify(Emitter& stub, const Site& site, SiteName name, Classifiers& classifiers) {
    const Value value = held(site);
    const Condition is_not_infinite = at_most(value, arithmetic::limits_of(site.format).largest());
    FailureFlag infinite(stub, scratch_, other_);
    rewrite::load_from_stack(stub, value.operand, slot(addend_slot(word_of(site))));
    rewrite::store_to_stack(stub, value.operand, stack_slots::argument(1));
    infinite.test(is_not_infinite);

    Operand from = address();
    if (loses_address()) {
      from.index = pair_;
      rewrite::load_from_stack(stub, sass::reg(pair_, from.count), slot(kAddressSlot));
    }
    load_sum(stub, site, from);
    rewrite::store_to_stack(stub, value.operand, stack_slots::kResult);
    infinite.test(is_not_infinite);
    infinite.keep_if(rewrite::when(large_.predicate()));

    // Where a branch needs a vote, that overwrites the predicate, so a register keeps it meanwhile.
    const rewrite::Label done = stub.new_label();
    const Operand lanes = sass::reg(pair_ + 1);
    stub.emit(Op::SEL, {}, {lanes, sass::reg(sass::kRZ), sass::imm(1), sass::negated(infinite.so_far())});
    stub.branch_if_none(other_, done, other_);
    FailureFlag(stub, scratch_, other_).test_zero(lanes);
    rewrite::load_from_stack(stub, value.operand, slot(old_sum_slot(word_of(site))));
    rewrite::store_to_stack(stub, value.operand, stack_slots::argument(0));
    rewrite::store_to_stack(stub, link_, stack_slots::kLink);
    classifiers.call(stub, site, name, sass::pred(other_));
    stub.bind(done);
  }

  const sass::Instruction& atomic_;
  const AtomicSums::Sums& sums_;
  int first_byte_;
  Operand link_;
  Emitter hot_;
  rewrite::Scratch scratch_;
  FailureFlag large_;
  uint8_t other_;  // A second predicate.
  uint8_t pair_;
};

}  // namespace

std::optional<int> AtomicSums::stack_bytes() const { return shared_bytes_ + kSlots * stack_slots::kSlotBytes; }

void AtomicSums::before(const rewrite::Spot& spot) {
  if (const auto sums = sums_.find(spot.index); sums != sums_.end())
    PieceWriter(spot, sums->second, shared_bytes_, classifiers_.value().registers()).write_before();
}

void AtomicSums::after(const rewrite::Spot& spot) {
  if (const auto sums = sums_.find(spot.index); sums != sums_.end())
    PieceWriter(spot, sums->second, shared_bytes_, classifiers_.value().registers()).write_after(*classifiers_);
}

}  // namespace nanscope::probes
