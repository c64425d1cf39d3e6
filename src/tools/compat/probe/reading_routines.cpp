#include "tools/compat/probe/reading_routines.h"

#include <algorithm>
#include <cstddef>

#include "arithmetic/format_limits.h"
#include "probes/codegen/operand_access.h"
#include "probes/codegen/routine_code.h"
#include "tools/compat/probe/channel.h"

namespace nanscope::compat {
namespace {

using rewrite::Label;
using sass::imm;
using sass::reg;

constexpr uint32_t kSignBit = 1U << 31U;
constexpr uint32_t kWordBits = 32;

sass::Operand unsigned_word(sass::Operand word) {
  word.negated = word.absolute = false;
  return word;
}

bool has_low_word(const arithmetic::Value& value) {
  return value.format == arithmetic::Format::F64 && value.operand.count == 2;
}

// A scalar, by the positions of its words.
struct PostedScalar {
  arithmetic::Format format = arithmetic::Format::F32;
  uint8_t element = 0;
  Marks marks;
  uint8_t top = 0;
  uint8_t low = 0;  // The same as `top` if it has none.
};

std::vector<PostedScalar> posted_scalars(const Reading& reading) {
  const std::vector<sass::Operand> words = words_of(reading);
  const auto position = [&](sass::Operand word) {
    return static_cast<uint8_t>(std::ranges::find(words, unsigned_word(word)) - words.begin());
  };
  std::vector<PostedScalar> scalars;
  for (const auto& [value, marks] : reading.scalars) {
    const uint8_t top = position(probes::top_word(value));
    scalars.push_back(
        {value.format, value.element, marks, top, has_low_word(value) ? position(probes::low_word(value)) : top});
  }
  return scalars;
}

// Leaves the lane's pattern as the registers's observation, and its tally's number in t0.
class ClassifierWriter : probes::RoutineCode {
 public:
  ClassifierWriter(const rewrite::SectionContext& context, const probes::RoutineRegisters& registers)
      : probes::RoutineCode(context, registers) {}

  Label write(const std::vector<PostedScalar>& scalars, uint8_t tally, Label publisher) {
    const Label entry = code_.new_label();
    code_.bind(entry);
    probes::save_routine_registers(code_, registers_);
    code_.move(registers_.exception_class(), imm(0));
    for (const PostedScalar& scalar : scalars) {
      load_at_top(scalar);
      classify(scalar);
    }
    code_.move(t0_.index, imm(tally));
    code_.jump(publisher);
    return entry;
  }

 private:
  // Leaves its sign and exponent at the top of t0, and some bit below them if its fraction has any.
  void load_at_top(const PostedScalar& scalar) {
    rewrite::load_from_stack(code_, t0_, word_slot(scalar.top));
    if (probes::is_packed(scalar.format))
      probes::widen(code_, t0_.index, t0_.index, arithmetic::Format::BF16, scalar.element);
    if (scalar.low == scalar.top) return;
    rewrite::load_from_stack(code_, t1_, word_slot(scalar.low));
    compare(code_, kWork, Mod::EQ, t1_, kZero);
    select(t1_, kWork, kZero, 1);
    bit_or(code_, t0_, t0_, t1_);
  }

  void classify(const PostedScalar& scalar) {
    const auto exponents = static_cast<uint32_t>(2 * (arithmetic::limits_of(scalar.format).max_exponent + 1));
    const uint32_t smallest_normal = kSignBit / exponents;
    const uint32_t infinity = kSignBit - smallest_normal;
    const Operand magnitude = t1_;
    const Operand found = reg(registers_.y);
    const auto mark_unless = [&](Mod test, Operand left, uint32_t right, uint8_t mark) {
      compare(code_, kWork, test, left, imm(right));
      select(found, kWork, found, mark);
    };
    const Marks& marks = scalar.marks;
    bit_and(code_, magnitude, t0_, imm(~kSignBit));
    code_.move(found.index, imm(0));
    if (marks.subnormal != 0) mark_unless(Mod::GE, magnitude, smallest_normal, marks.subnormal);
    if (marks.subnormal != marks.zero) mark_unless(Mod::NE, magnitude, 0, marks.zero);
    if (marks.infinity != 0) mark_unless(Mod::NE, t0_, infinity, marks.infinity);
    if (marks.minus_infinity != 0) mark_unless(Mod::NE, t0_, kSignBit | infinity, marks.minus_infinity);
    if (marks.nan != 0) mark_unless(Mod::LE, magnitude, infinity, marks.nan);
    bit_or(code_, reg(registers_.exception_class()), reg(registers_.exception_class()), found);
  }
};

// Like the exception probe's publisher, it branches only as a whole warp, and one lane speaks for all that saw the
// same.
class PublisherWriter : probes::RoutineCode {
 public:
  PublisherWriter(const rewrite::SectionContext& context, const probes::RoutineRegisters& registers,
                  const RawBindings& bindings)
      : probes::RoutineCode(context, registers), bindings_(bindings) {}

  Label write(const Patterns& patterns) {
    const Label entry = code_.new_label();
    code_.bind(entry);
    compare(code_, kActive, Mod::NE, cell_, imm(probes::kNoSite));
    keep_active_if(Mod::NE, pattern_, kZero);
    leave_unless_active();

    if (patterns.per_warp) unite_patterns(patterns.count);
    add(code_, cell_, cell_, pattern_);
    find_peers(y0_, cell_);
    elect_speakers(y0_, t1_, t1_);
    if (patterns.tallied) tally(patterns.per_warp);
    drop_repeats();
    write_event();
    write_return();
    return entry;
  }

 private:
  void unite_patterns(uint32_t count) {
    code_.move(y0_.index, imm(0));
    for (uint32_t bit = 1; bit < count; bit *= 2) {
      bit_and(code_, t1_, pattern_, imm(bit));
      compare(code_, kWork, Mod::NE, t1_, kZero, Mod::AND, sass::pred(kActive));
      code_.emit(Op::VOTE, {Mod::ANY}, {kZero, sass::pred(kWork), sass::pred(kWork)});
      code_.emit(Op::SEL, {}, {t1_, kZero, imm(bit), sass::negated(sass::pred(kWork))});
      bit_or(code_, y0_, y0_, t1_);
    }
    code_.move(pattern_.index, y0_);
  }

  // Expects the speaker's peers in y0.
  void tally(bool per_warp) {
    read_special(code_, t1_, sass::SpecialRegister::CTAID_X);
    bit_and(code_, t1_, t1_, imm(RawState::kStripes - 1));
    multiply_add(code_, t0_, t1_, imm(kRawTallies), t0_);
    multiply_add(code_, t0_, t0_, imm(kTalliedPatterns), pattern_);
    point(registers_.x, bindings_.state + offsetof(RawState, stripes));
    advance(code_, registers_.x, t0_, sizeof(uint64_t));
    if (per_warp) {
      code_.move(y0_.index, imm(1));
    } else {
      code_.emit(Op::POPC, {}, {y0_, y0_});
    }
    code_.move(registers_.y + 1, kZero);
    atomic(Mod::ADD, reg(registers_.y, 2), field(registers_.x, 0), reg(registers_.y, 2));
  }

  // A cached load keeps up with a run that has diverged. A stale value only leads on to the atomic.
  void drop_repeats() {
    constexpr uint32_t kWordShift = 5;
    static_assert(kWordBits == 1U << kWordShift);
    const Operand bit = t1_;
    shift_right(code_, t0_, cell_, imm(kWordShift));
    point(registers_.x, bindings_.seen);
    advance(code_, registers_.x, t0_, sizeof(uint32_t));
    load_cached(y0_, field(registers_.x, 0));
    bit_and(code_, t0_, cell_, imm(kWordBits - 1));
    code_.move(bit.index, imm(1));
    code_.emit(Op::SHF, {Mod::L, Mod::U32}, {bit, bit, t0_, kZero});
    const auto keep_active_unless_seen = [&] {
      bit_and(code_, y0_, y0_, bit);
      keep_active_if(Mod::EQ, y0_, kZero);
    };
    keep_active_unless_seen();
    leave_unless_active();
    atomic(Mod::OR, y0_, field(registers_.x, 0), bit);
    keep_active_unless_seen();
  }

  void write_event() {
    static_assert(offsetof(RawEvent, sequence) == sizeof(uint32_t));
    point(registers_.x, bindings_.state + offsetof(RawState, head));
    code_.move(t1_.index, imm(1));
    atomic(Mod::ADD, t1_, field(registers_.x, 0), t1_);
    bit_and(code_, y0_, t1_, imm(kRawRingEvents - 1));
    point(registers_.x, bindings_.ring);
    advance(code_, registers_.x, y0_, sizeof(RawEvent));
    add(code_, t0_, cell_, imm(bindings_.first_cell));
    add(code_, t1_, t1_, imm(1));
    store(field(registers_.x, 0), reg(registers_.t, 2));
  }

  const RawBindings& bindings_;
  const Operand cell_ = reg(registers_.site());
  const Operand pattern_ = reg(registers_.exception_class());
  const Operand y0_ = reg(registers_.y);
};

}  // namespace

std::vector<sass::Operand> words_of(const Reading& reading) {
  std::vector<sass::Operand> words;
  const auto add = [&](sass::Operand word) {
    if (std::ranges::count(words, unsigned_word(word)) == 0) words.push_back(unsigned_word(word));
  };
  for (const MarkedScalar& scalar : reading.scalars) {
    add(probes::top_word(scalar.value));
    if (has_low_word(scalar.value)) add(probes::low_word(scalar.value));
  }
  return words;
}

Label ReadingRoutines::for_reading(const Reading& reading) {
  if (!publisher_) publisher_ = PublisherWriter(context_, registers_, bindings_).write(patterns_);

  const std::vector<PostedScalar> scalars = posted_scalars(reading);
  static_assert(std::has_unique_object_representations_v<PostedScalar>);
  std::string key(reinterpret_cast<const char*>(scalars.data()), scalars.size() * sizeof(PostedScalar));
  key.push_back(static_cast<char>(reading.tally));
  const auto [classifier, is_new] = classifiers_.try_emplace(std::move(key));
  if (is_new) classifier->second = ClassifierWriter(context_, registers_).write(scalars, reading.tally, *publisher_);
  return classifier->second;
}

}  // namespace nanscope::compat
