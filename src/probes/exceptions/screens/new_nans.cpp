#include "probes/exceptions/screens/new_nans.h"

#include <algorithm>
#include <span>
#include <vector>

#include "probes/codegen/launch_key.h"
#include "probes/exceptions/site_check.h"
#include "records/channel.h"
#include "rewrite/integer_code.h"

namespace nanscope::probes {
namespace {

using arithmetic::Role;
using records::PublishedSites;
using rewrite::kZero;
using sass::Mod;
using sass::Op;
using sass::Operand;

// It swallows a NaN only if the other is a number.
bool is_choice_of_two(const Site& site) {
  return site.operation == arithmetic::Operation::MinMax && site.role == Role::Swallow && site.arguments.size() == 2 &&
         std::ranges::none_of(site.arguments, [](const Value& x) { return literal_of(x) || x.format == Format::F64; });
}

class NewNanWriter {
 public:
  NewNanWriter(rewrite::Emitter& code, rewrite::Scratch& scratch, const rewrite::Stretch& stretch,
               const PublishedNans& published)
      : code_(code), scratch_(scratch), stretch_(stretch), published_(published), meets_(scratch.take_predicate()) {}

  void write(uint32_t word, std::span<const Site* const> sites, bool reads_memory, FailureFlag& failed) {
    const rewrite::Scratch::Loan loan(scratch_);
    const Operand met = sass::reg(scratch_.take_register());
    for (size_t next = 0; next < sites.size();) {
      const Site* site = sites[next++];
      const uint32_t number = published_.number_of(*site);
      FailureFlag meets(code_, scratch_, meets_);
      test_for_nan(meets, stretch_, *site);
      for (; next < sites.size() && published_.number_of(*sites[next]) == number && only_adds_lanes(*sites[next]);
           ++next)
        test_for_nan(meets, stretch_, *sites[next]);
      const Operand bit = sass::imm(1U << number % PublishedSites::kSites);
      if (site == sites.front()) {
        code_.emit(Op::SEL, {}, {met, kZero, bit, sass::negated(sass::pred(meets_))});
      } else {
        logic(code_, sass::kEither, met, met, bit, rewrite::when(meets_));
      }
    }
    const auto copy = published_.copies.find(word);
    const bool has_copy = copy != published_.copies.end();
    if (reads_memory && word != published_.word_of_groups) {
      const LoadRegisters registers = take_load_registers();
      // A warp that came here for a group may need nothing of this word.
      const rewrite::Label done = code_.new_label();
      if (published_.word_of_groups) {
        compare(code_, meets_, Mod::NE, met, kZero);
        code_.branch_if_none(meets_, done, meets_);
      }
      const Operand known = load(word, registers);
      if (has_copy) code_.emit(Op::R2UR, {}, {sass::ureg(copy->second), known});
      logic(code_, sass::kFirstWithoutSecond, met, met, known);
      code_.bind(done);
    } else if (has_copy) {
      logic(code_, sass::kFirstWithoutSecond, met, met, sass::ureg(copy->second));
    }
    failed.test_zero(met);
  }

  void add_to_copy(uint32_t word) {
    const Operand copy = sass::ureg(published_.copies.at(word));
    const Operand known = load(word, take_load_registers());
    bit_or(code_, known, known, copy);
    code_.emit(Op::R2UR, {}, {copy, known});
  }

 private:
  struct LoadRegisters {
    uint8_t pair = 0;
    Operand key;
  };

  LoadRegisters take_load_registers() { return {scratch_.take_register(2), sass::reg(scratch_.take_register())}; }

  // If so, its test can join that of another site of its group.
  bool only_adds_lanes(const Site& site) const {
    return !is_choice_of_two(site) && site.chosen.always() && stretch_.instruction(site.instruction).guard.always();
  }

  // A stale word only sends the warp to the checked copy.
  Operand load(uint32_t word, LoadRegisters registers) {
    static_assert(offsetof(PublishedSites, launch) == 0 && offsetof(PublishedSites, sites) == sizeof(uint32_t));
    const auto [pair, key] = registers;
    const Operand first = sass::reg(pair);
    const Operand second = sass::reg(pair + 1);
    code_.move(key.index, grid_id(code_.sm()));
    code_.move_wide(pair, published_.bindings->channel_state + offsetof(records::ChannelState, epoch));
    code_.emit(Op::LDG, {Mod::E}, {kTrue, first, sass::memory(sass::reg(pair, 2), 0)});
    make_launch_key(code_, key, first);
    code_.move_wide(pair, published_.address + word * sizeof(PublishedSites));
    code_.emit(Op::LDG, {Mod::E, Mod::k64}, {kTrue, sass::reg(pair, 2), sass::memory(sass::reg(pair, 2), 0)});
    compare(code_, meets_, Mod::EQ, first, key);
    code_.emit(Op::SEL, {}, {second, second, kZero, sass::pred(meets_)});
    return second;
  }

  rewrite::Emitter& code_;
  rewrite::Scratch& scratch_;
  const rewrite::Stretch& stretch_;
  const PublishedNans& published_;
  uint8_t meets_;
};

}  // namespace

// It may err towards yes, but a site that is never published then keeps its warps in the checked copy.
void test_for_nan(FailureFlag& meets, const rewrite::Stretch& stretch, const Site& site) {
  const auto& arguments = site.arguments;
  if (site.role == Role::Birth) {
    meets.test({Condition::Kind::AtLeast, arguments.front(), 0, true, true});
  } else if (is_choice_of_two(site)) {
    meets.test_not_one_nan(arguments[0], arguments[1]);
  } else {
    for (const Value& argument : arguments) meets.test({Condition::Kind::NotNan, argument});
  }
  if (!meets.may_fail()) meets.test_zero(kZero);
  if (!site.ignores_guard) meets.keep_if(stretch.instruction(site.instruction).guard);
  meets.keep_if(site.chosen);
}

void learn_published_groups(rewrite::Emitter& code, rewrite::Scratch& scratch, const rewrite::Stretch& stretch,
                            const PublishedNans& published) {
  NewNanWriter(code, scratch, stretch, published).add_to_copy(published.word_of_groups.value());
}

sass::RegisterSet registers_of_flooded_sites(const rewrite::Stretch& stretch, const Screen& screen) {
  sass::RegisterSet read;
  for (const Site* site : screen.flooded_sites)
    read |= registers_of(*site) | guards_of(stretch.instruction(site->instruction), *site);
  return read;
}

void test_for_new_nans(rewrite::Emitter& code, rewrite::Scratch& scratch, FailureFlag& failed,
                       const rewrite::Stretch& stretch, const Screen& screen, const PublishedNans& published,
                       bool reads_memory) {
  std::map<uint32_t, std::vector<const Site*>> by_word;
  for (const Site* site : screen.flooded_sites)
    by_word[published.number_of(*site) / PublishedSites::kSites].push_back(site);
  NewNanWriter writer(code, scratch, stretch, published);
  for (auto& [word, sites] : by_word) {
    std::ranges::stable_sort(sites, {}, [&](const Site* site) { return published.number_of(*site); });
    writer.write(word, sites, reads_memory, failed);
  }
}

}  // namespace nanscope::probes
