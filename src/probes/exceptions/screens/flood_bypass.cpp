#include "probes/exceptions/screens/flood_bypass.h"

#include <algorithm>
#include <cstddef>

#include "probes/codegen/failure_flag.h"
#include "probes/codegen/launch_key.h"
#include "records/channel.h"

namespace nanscope::probes {
namespace {

using arithmetic::Role;
using records::SiteCounter;
using sass::Mod;
using sass::Op;
using sass::Operand;
using Kind = Condition::Kind;

// An address, a counter, the launch's key, and a place for saved predicates.
constexpr int kScratchPairs = 4;

sass::RegisterSet registers_tested(const Screen& screen) {
  sass::RegisterSet tested;
  for (const Condition& condition : screen.conditions) tested |= registers_of(condition.value);
  return tested;
}

// What is left of the conditions for values that may be NaN, or give one at a source.
std::vector<Condition> bounds_of(const Screen& screen) {
  std::vector<Condition> bounds = screen.conditions;
  for (const NanSource& source : screen.nan_sources) {
    if (source.site->role == Role::Birth) bounds[source.condition].kind = Kind::MagnitudeAtLeast;
  }
  for (Condition& bound : bounds) bound.nan_passes = true;
  std::erase_if(bounds, [](const Condition& bound) {
    return bound.kind == Kind::NotNan || (bound.kind == Kind::MagnitudeAtLeast && bound.limit == 0);
  });
  return bounds;
}

class FloodBypassWriter {
 public:
  FloodBypassWriter(const rewrite::Stretch& stretch, const Screen& screen, const FloodBypass& bypass,
                    const Bindings& bindings)
      : screen_(screen),
        bypass_(bypass),
        bindings_(bindings),
        code_(stretch.before(screen.before, rewrite::Stream::Stubs)),
        scratch_(code_, stretch.point(screen.before), registers_tested(screen)) {}

  void write() {
    code_.bind(bypass_.start);
    take_scratch();
    FailureFlag flag(code_, scratch_, failed_);
    flag.test_nonzero(sass::ureg(bypass_.warp_flag));
    for (const Condition& bound : bounds_of(screen_)) flag.test(bound);
    code_.branch_if_any(failed_, give_up_, failed_);

    // A flood is seldom both loaded and born in one loop, so each group is skipped as a whole.
    for (const Role role : {Role::Entry, Role::Birth}) {
      std::vector<NanSource> group = screen_.nan_sources;
      std::erase_if(group, [&](const NanSource& source) { return source.site->role != role; });
      if (!group.empty()) require_repeats(group);
    }
    leave_for(bypass_.passed);
    code_.bind(give_up_);
    leave_for(bypass_.failed);
  }

 private:
  // Before the first branch, so that every way out has saved the same.
  void take_scratch() {
    failed_ = scratch_.take_predicate();
    seen_ = scratch_.take_predicate();
    address_ = scratch_.take_register(2);
    key_ = sass::reg(scratch_.take_register());
    const rewrite::Scratch::Loan for_later(scratch_);
    scratch_.take_register(2);
  }

  void leave_for(rewrite::Label label) {
    scratch_.restore(code_);
    code_.jump(label);
  }

  Condition sees_no_nan(const NanSource& source) const {
    const Value& value = screen_.conditions[source.condition].value;
    if (source.site->role == Role::Entry) return {Kind::NotNan, value};
    return {.kind = Kind::AtLeast, .value = value, .limit = 0, .nan_passes = true};
  }

  size_t counter_offset(const NanSource& source) const {
    const size_t first_counter = size_t{bypass_.number_of(*source.site)} * records::kExceptionClasses;
    return (first_counter + static_cast<size_t>(records::ExceptionClass::Nan)) * sizeof(SiteCounter);
  }

  Operand at_address(size_t offset) const { return sass::memory(sass::reg(address_, 2), static_cast<int32_t>(offset)); }

  void load_launch_key() {
    const Operand epoch = sass::reg(address_);
    code_.move_wide(address_, bindings_.channel_state);
    code_.emit(Op::LDG, {Mod::E}, {kTrue, epoch, at_address(offsetof(records::ChannelState, epoch))});
    code_.move(key_.index, grid_id(code_.sm()));
    make_launch_key(code_, key_, epoch);
  }

  // The sources are in the order of their sites.
  void require_repeats(const std::vector<NanSource>& sources) {
    const rewrite::Label done = code_.new_label();
    FailureFlag any(code_, scratch_, seen_);
    for (const NanSource& source : sources) any.test(sees_no_nan(source));
    if (!any.may_fail()) return;
    code_.branch_if_none(seen_, done, seen_);

    load_launch_key();
    const size_t first = counter_offset(sources.front());
    code_.move_wide(address_, bindings_.counters + first);
    for (const NanSource& source : sources) {
      FailureFlag flag(code_, scratch_, seen_);
      flag.test(sees_no_nan(source));
      if (flag.may_fail()) fail_unless_repeat(at_address(counter_offset(source) - first));
    }
    code_.branch_if_any(failed_, give_up_, failed_);
    code_.emit(Op::UMOV, {}, {sass::ureg(bypass_.warp_flag), sass::imm(kSawStart | kSkippedStart)});
    code_.bind(done);
  }

  // The publisher's own test. A stale counter only sends the warp to the checked copy.
  void fail_unless_repeat(Operand counter) {
    static_assert(offsetof(SiteCounter, count) == 0 && offsetof(SiteCounter, last_launch) == sizeof(uint32_t));
    const rewrite::Scratch::Loan loan(scratch_);
    const uint8_t pair = scratch_.take_register(2);
    code_.emit(Op::LDG, {Mod::E, Mod::k64}, {kTrue, sass::reg(pair, 2), counter});
    const auto fail_if = [&](Operand left, Mod test, Operand right) {
      const Operand failed = sass::pred(failed_);
      code_.emit(Op::ISETP, {test, Mod::U32, Mod::OR}, {failed, kTrue, left, right, failed}, rewrite::when(seen_));
    };
    fail_if(sass::reg(pair), Mod::LT, sass::imm(records::kLargestCount));
    fail_if(sass::reg(pair + 1), Mod::NE, key_);
  }

  const Screen& screen_;
  const FloodBypass& bypass_;
  const Bindings& bindings_;
  rewrite::Emitter code_;
  rewrite::Scratch scratch_;
  const rewrite::Label give_up_ = code_.new_label();
  uint8_t failed_ = 0;  // False in every lane after each branch to `give_up_`.
  uint8_t seen_ = 0;
  uint8_t address_ = 0;
  Operand key_;
};

}  // namespace

bool can_bypass_flood(const rewrite::Stretch& stretch, const Screen& screen) {
  const bool has_only_conditions =
      screen.previews.empty() && screen.run_ahead.empty() && screen.lookahead.empty() && screen.small_factors.empty();
  if (!has_only_conditions || !screen.lists_every_nan_source || screen.nan_sources.empty()) return false;

  const sass::RegisterSet kept = registers_tested(screen) | stretch.context().analysis.untouchable();
  int pairs = 0;
  for (int first = 0; first + 2 <= stretch.point(screen.before).register_limit; first += 2) {
    if (!kept.intersects(sass::RegisterSet::range(sass::register_slot(first), 2))) ++pairs;
  }
  return pairs >= kScratchPairs;
}

void write_flood_bypass(const rewrite::Stretch& stretch, const Screen& screen, const FloodBypass& bypass,
                        const Bindings& bindings) {
  FloodBypassWriter(stretch, screen, bypass, bindings).write();
}

}  // namespace nanscope::probes
