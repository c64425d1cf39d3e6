#include "probes/exceptions/screens/screen.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "arithmetic/format_limits.h"
#include "probes/exceptions/screens/lookahead.h"
#include "probes/exceptions/site_check.h"
#include "sass/logic_tables.h"

namespace nanscope::probes {
namespace {

using rewrite::Emitter;

// Each test waits four cycles for the one before it in its predicate. Three chains keep the pipe busy instead, and
// one more instruction joins them.
constexpr size_t kMostChains = 3;
constexpr size_t kTestsPerChain = 3;

class Chains {
 public:
  Chains(Emitter& emitter, rewrite::Scratch& scratch, size_t tests) : emitter_(emitter) {
    flags_.emplace_back(emitter, scratch, scratch.take_predicate());
    while (flags_.size() < std::min(kMostChains, tests / kTestsPerChain)) {
      const auto predicate = scratch.take_dead_predicate();
      if (!predicate) break;
      flags_.emplace_back(emitter, scratch, *predicate);
    }
  }

  FailureFlag& next() { return flags_[turn_++ % flags_.size()]; }

  uint8_t join() {
    const uint8_t result = flags_.front().predicate();
    if (flags_.size() == 1 || turn_ <= 1) return result;
    emitter_.emit(sass::Op::PLOP3, {sass::Mod::LUT},
                  {sass::pred(result), sass::pred(sass::kPT), flags_[0].so_far(), flags_[1].so_far(),
                   flags_.back().so_far(), sass::imm(sass::kAnyOfThree), sass::imm(0)});
    return result;
  }

 private:
  Emitter& emitter_;
  boost::container::static_vector<FailureFlag, kMostChains> flags_;
  size_t turn_ = 0;
};

bool can_share_a_test(const Condition& condition) {
  return condition.kind == Condition::Kind::NotNan && !is_packed(condition.value.format) &&
         condition.value.operand.kind == sass::OperandKind::Register;
}

// Takes out the pairs of conditions that both halves of one register be finite, and gives those registers.
std::vector<Value> take_whole_words(std::vector<Condition>& conditions, sass::Sm sm) {
  constexpr sass::Sm kFirstWithBf16{80};
  const auto wants_finite_half = [&](const Condition& condition) {
    const Value& value = condition.value;
    return (value.format == Format::F16 || (value.format == Format::BF16 && sm >= kFirstWithBf16)) &&
           value.operand.kind == sass::OperandKind::Register && condition.kind == Condition::Kind::MagnitudeAtMost &&
           condition.limit >= is_finite(value).limit;
  };
  std::vector<Value> words;
  std::vector<Condition> rest;
  for (const Condition& condition : conditions) {
    const bool completes_word = !rest.empty() && wants_finite_half(rest.back()) && wants_finite_half(condition) &&
                                rest.back().value.format == condition.value.format &&
                                rest.back().value.operand.index == condition.value.operand.index;
    if (completes_word) {
      words.push_back(condition.value);
      rest.pop_back();
    } else {
      rest.push_back(condition);
    }
  }
  conditions = std::move(rest);
  return words;
}

sass::RegisterSet registers_read(const rewrite::Stretch& stretch, const Screen& screen) {
  sass::RegisterSet read = registers_of_flooded_sites(stretch, screen);
  for (const Condition& condition : screen.conditions) read |= registers_of(condition.value);
  for (const Site* site : screen.previews) read |= stretch.instruction(site->instruction).reads;
  for (const Site* site : screen.special_cases)
    read |= registers_of(*site) | stretch.instruction(site->instruction).reads;
  for (const Condition& condition : screen.unless_factors_are_small) read |= registers_of(condition.value);
  for (const Value& factor : screen.small_factors) read |= registers_of(factor);
  for (const rewrite::Index index : screen.run_ahead) read |= stretch.instruction(index).reads;
  for (const LookaheadCondition& lookahead : screen.lookahead) {
    for (const rewrite::Index index : lookahead.recipe) read |= stretch.instruction(index).reads;
  }
  return read & stretch.point(screen.before).live;
}

class ScreenWriter {
 public:
  ScreenWriter(const rewrite::Stretch& stretch, const Screen& screen, Emitter emitter)
      : stretch_(stretch),
        screen_(screen),
        emitter_(std::move(emitter)),
        scratch_(emitter_, stretch.point(screen.before), registers_read(stretch, screen)),
        chains_(emitter_, scratch_, screen.conditions.size() + screen.previews.size() + screen.lookahead.size()) {}

  // With `published` if it has flooded sites. In the stubs, a warp that has passed goes on at `passed`.
  void write(rewrite::Label checked, const PublishedNans* published = nullptr,
             std::optional<rewrite::Label> passed = std::nullopt) {
    is_in_stubs_ = passed.has_value();
    if (!screen_.small_factors.empty()) test_scaled_rows();
    if (published != nullptr)
      test_for_new_nans(emitter_, scratch_, chains_.next(), stretch_, screen_, *published, is_in_stubs_);
    if (screen_.warp_flag) chains_.next().test_zero(sass::ureg(*screen_.warp_flag));
    std::vector<Condition> conditions = screen_.conditions;
    const std::vector<Value> words = take_whole_words(conditions, emitter_.sm());
    test_conditions(conditions);
    test_values_to_come();
    for (const Site* site : screen_.special_cases)
      chains_.next().test_not_both(site->when, stretch_.instruction(site->instruction).guard);
    if (!screen_.run_ahead.empty() || !words.empty()) {
      chains_.next().test_zero(sass::reg(write_run_ahead(emitter_, scratch_, stretch_, screen_, words)));
    }

    const uint8_t failed = chains_.join();
    const rewrite::Label leave = scratch_.saved_anything() ? emitter_.new_label() : checked;
    emitter_.branch_if_any(failed, leave, failed);
    if (passed) return leave_stubs(*passed, leave, checked);
    if (scratch_.saved_anything()) {
      Emitter stub = emitter_.fork(rewrite::Stream::Stubs, leave);
      scratch_.restore(stub);
      stub.jump(checked);
      scratch_.restore(emitter_);
    }
    emitter_.finish();
  }

 private:
  void leave_stubs(rewrite::Label passed, rewrite::Label failed, rewrite::Label checked) {
    scratch_.restore(emitter_);
    emitter_.jump(passed);
    if (!scratch_.saved_anything()) return;
    emitter_.bind(failed);
    scratch_.restore(emitter_);
    emitter_.jump(checked);
  }

  // The rows are in registers, so the detour needs no scratch of its own.
  void test_scaled_rows() {
    FailureFlag& flag = chains_.next();
    for (const Value& factor : screen_.small_factors) {
      flag.test({Condition::Kind::MagnitudeAtMost, factor, 1});
      flag.test({Condition::Kind::MagnitudeAtLeast, factor, arithmetic::limits_of(factor.format).smallest_normal()});
    }
    const rewrite::Label back = emitter_.new_label();
    const auto test_rows = [&](Emitter& code) {
      FailureFlag rows(code, scratch_, flag.predicate());
      for (const Condition& condition : screen_.unless_factors_are_small) rows.test(condition);
    };
    if (is_in_stubs_) {
      emitter_.branch_if_none(flag.predicate(), back, flag.predicate());
      test_rows(emitter_);
    } else {
      const rewrite::Label detour = emitter_.new_label();
      emitter_.branch_if_any(flag.predicate(), detour, flag.predicate());
      Emitter stub = emitter_.fork(rewrite::Stream::Stubs, detour);
      test_rows(stub);
      stub.jump(back);
    }
    emitter_.bind(back);
  }

  void test_conditions(const std::vector<Condition>& conditions) {
    const Condition* unpaired = nullptr;
    for (const Condition& condition : conditions) {
      if (!can_share_a_test(condition)) {
        chains_.next().test(condition);
      } else if (unpaired != nullptr) {
        chains_.next().test_not_nan(std::exchange(unpaired, nullptr)->value, condition.value);
      } else {
        unpaired = &condition;
      }
    }
    if (unpaired != nullptr) chains_.next().test(*unpaired);
  }

  void test_values_to_come() {
    for (const Site* site : screen_.previews) {
      const rewrite::Scratch::Loan loan(scratch_);
      const auto test_finite = [&](const Value& value) {
        Condition condition = is_finite(value);
        condition.nan_passes = condition.double_nan_passes = screen_.is_for_flood;
        if (!holds(condition, literal_of(value).value_or(INFINITY))) chains_.next().test(condition);
      };
      test_finite(preview_result(emitter_, scratch_, stretch_.instruction(site->instruction), *site));
      // Only an infinity can make a NaN of numbers.
      if (screen_.is_for_flood) std::ranges::for_each(site->arguments, test_finite);
    }
    for (std::span<const LookaheadCondition> rest = screen_.lookahead; !rest.empty();) {
      const auto group = rest.first(std::min<size_t>(rest.size(), kLookaheadsAtOnce));
      const rewrite::Scratch::Loan loan(scratch_);
      for (const Condition& condition : look_ahead(emitter_, scratch_, stretch_, group)) chains_.next().test(condition);
      rest = rest.subspan(group.size());
    }
  }

  const rewrite::Stretch& stretch_;
  const Screen& screen_;
  Emitter emitter_;
  rewrite::Scratch scratch_;
  Chains chains_;
  bool is_in_stubs_ = false;
};

}  // namespace

void write_screen(const rewrite::Stretch& stretch, const Screen& screen, rewrite::Label checked) {
  ScreenWriter(stretch, screen, stretch.before(screen.before, rewrite::Stream::Hot)).write(checked);
}

void write_flood_screen(const rewrite::Stretch& stretch, const Screen& screen, const PublishedNans& published,
                        rewrite::Label checked, const std::function<void()>& begin_stub) {
  if (screen.flooded_sites.empty()) return write_screen(stretch, screen, checked);
  rewrite::Assembly& assembly = stretch.context().assembly;
  const rewrite::Label again = assembly.new_label();
  const rewrite::Label passed = assembly.new_label();
  ScreenWriter(stretch, screen, stretch.before(screen.before, rewrite::Stream::Hot)).write(again, &published);
  assembly.bind(passed, rewrite::Stream::Hot);
  assembly.bind(again, rewrite::Stream::Stubs);
  begin_stub();
  ScreenWriter(stretch, screen, stretch.before(screen.before, rewrite::Stream::Stubs))
      .write(checked, &published, passed);
}

}  // namespace nanscope::probes
