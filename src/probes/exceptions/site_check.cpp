#include "probes/exceptions/site_check.h"

#include <algorithm>
#include <array>

#include "sass/logic_tables.h"
#include "support/error.h"

namespace nanscope::probes {
namespace {

using arithmetic::CheckedOn;
using arithmetic::Operation;
using arithmetic::Role;
using rewrite::Emitter;
using sass::Mod;
using sass::Op;
using sass::Operand;
using sass::OperandKind;

// A uniform instruction cannot write a general register, so its general counterpart stands in for it.
Operand preview_uniform(Emitter& emitter, rewrite::Scratch& scratch, const sass::Instruction& instruction,
                        const Site& site) {
  boost::container::static_vector<Operand, arithmetic::kMaxArguments> x;
  for (const Operand& source : instruction.operands) {
    if (source.is_result || source.kind == OperandKind::UniformPredicate) continue;
    Operand copy = sass::reg(scratch.take_register());
    emitter.move(copy.index, source);
    copy.negated = source.negated;
    copy.absolute = source.absolute;
    x.push_back(copy);
  }
  const Operand result = sass::reg(x.front().index);
  if (instruction.op == Op::UFADD && x.size() == 2) {
    emitter.emit(Op::FADD, {}, {result, x[0], x[1]});
  } else if (instruction.op == Op::UFMUL && x.size() == 2) {
    emitter.emit(Op::FMUL, {}, {result, x[0], x[1]});
  } else if (instruction.op == Op::UFFMA && x.size() == 3) {
    emitter.emit(Op::FFMA, {}, {result, x[0], x[1], x[2]});
  } else if (instruction.operands.back().kind == OperandKind::UniformPredicate && x.size() == 2) {
    const Operand choice = sass::pred(scratch.take_predicate());
    const Operand yes = sass::pred(sass::kPT);
    emitter.emit(Op::PLOP3, {Mod::LUT},
                 {choice, yes, yes, yes, instruction.operands.back(), sass::imm(sass::kThird), sass::imm(0)});
    emitter.emit(site.operation == Operation::MinMax ? Op::FMNMX : Op::FSEL, {}, {result, x[0], x[1], choice});
  } else {
    throw Error("the result of {} cannot be checked", name(instruction.op));
  }
  return result;
}

// A warp's min or max has no such counterpart. It runs early, into the register that it is about to overwrite.
Operand preview_warp_reduction(Emitter& emitter, rewrite::Scratch& scratch, const sass::Instruction& instruction) {
  const Operand result = sass::reg(scratch.take_register());
  emitter.emit(sass::without_reuse(instruction));
  emitter.move(result.index, sass::ureg(instruction.operands.front().index));
  return result;
}

// Converts the instruction's integer to F16 or F32.
Value preview_integer(Emitter& emitter, rewrite::Scratch& scratch, const sass::Instruction& instruction,
                      Format format) {
  auto modifiers = instruction.modifiers;
  if (format != Format::F16) modifiers.erase(std::ranges::find(modifiers, Mod::F16));
  const std::array operands{sass::reg(scratch.take_register()), instruction.source(0)};
  emitter.emit(sass::encode(emitter.sm(), Op::I2F, {modifiers.data(), modifiers.size()}, operands));
  return {operands.front(), format};
}

// Passing on is by far the commonest way to a non-finite result. Where it is cheap to tell, it needs no classifier.
boost::container::static_vector<Operand, arithmetic::kMaxArguments> arguments_that_pass_on(const Site& site) {
  boost::container::static_vector<Operand, arithmetic::kMaxArguments> found;
  if (site.role != Role::Birth || site.checked_on != CheckedOn::Result || site.format != Format::F32) return found;
  for (const Value& argument : site.arguments) {
    if (argument.format != Format::F32 || argument.operand.kind != OperandKind::Register || literal_of(argument))
      continue;
    const Operand magnitude = sass::absolute(top_word(argument));
    if (std::ranges::count(found, magnitude) == 0) found.push_back(magnitude);
  }
  return found;
}

void drop_passed_nans(FailureFlag& flag, const Site& site) {
  const auto arguments = arguments_that_pass_on(site);
  for (size_t i = 0; i < arguments.size(); i += 2) {
    flag.keep_if(Mod::NUM, arguments[i], arguments[std::min(i + 1, arguments.size() - 1)]);
  }
}

// Says whether it may have dropped any.
bool drop_passed_infinities(FailureFlag flag, const Site& site, const Value& result) {
  const auto arguments = arguments_that_pass_on(site);
  for (const Operand& argument : arguments) flag.keep_if(Mod::GTU, sass::absolute(top_word(result)), argument);
  return !arguments.empty();
}

void filter(FailureFlag& flag, const Site& site, const std::optional<Value>& result, const Watch& watch) {
  const auto test_all = [&](const Conditions& conditions) {
    for (Condition condition : conditions) {
      condition.nan_passes = site.role == Role::Birth || site.role == Role::Underflow ||
                             (site.role == Role::Swallow && !can_swallow_nan(site.operation));
      flag.test(condition);
    }
  };
  if (arithmetic::is_special_case(site.operation)) return flag.test_not_both(site.when, {});
  if (!result || site.role == Role::Swallow) return test_all(quiet_conditions(site, watch));

  if (site.role != Role::Underflow) flag.test(is_finite(*result));
  if (site.role == Role::Underflow) flag.test({Condition::Kind::NotSubnormal, *result});
  drop_passed_nans(flag, site);
  if (site.role == Role::Flow) test_all(quiet_conditions(site, {}));
  if (site.role == Role::Underflow && site.flushes) {
    for (const Value& argument : site.arguments) flag.test({Condition::Kind::NotSubnormal, argument});
  }
}

// The publisher drops such NaNs too, but only after an atomic. Attention comes here in every turn of its loop, since a
// row of NaNs leaves its maximum at -inf.
void drop_published_nans(FailureFlag& flag, const Site& site, const Watch& watch, PublishedBit published) {
  if (follows_fate(site.role))
    return flag.keep_if_clear(published.uniform, published.mask, sass::ureg(watch.warp_flag.value()));
  if (site.role != Role::Entry) return;
  flag.keep_if_clear(published.uniform, published.mask, std::nullopt);
  for (Condition condition : quiet_conditions(site, watch)) {
    condition.nan_passes = condition.double_nan_passes = true;
    if (condition.kind != Condition::Kind::NotNan) flag.test(condition);
  }
}

bool is_whole_in_registers(const Value& value) {
  return value.operand.kind == OperandKind::Register &&
         (value.format != Format::F64 || (value.operand.count == 2 && value.operand.index % 2 == 0));
}

// A store to global memory has one argument, so its event has room for the registers of its address.
Site with_address(const sass::Instruction& store, Site posted) {
  const auto address = std::ranges::find(store.operands, OperandKind::Memory, &Operand::kind);
  if (posted.role != Role::Store || posted.space == arithmetic::Space::Shared || address == store.operands.end())
    return posted;
  const bool is_wide = address->count == 2 && address->index != sass::kRZ;
  posted.arguments.push_back({sass::reg(address->index, is_wide ? 2 : 1), is_wide ? Format::F64 : Format::F32});
  if (address->addressing != sass::Addressing::Uniform || address->uniform == sass::kURZ) return posted;
  Operand addend = sass::ureg(address->uniform);
  addend.count = 2;
  posted.arguments.push_back({addend, Format::F64});
  return posted;
}

void post(Emitter& stub, const RoutineRegisters& registers, const Site& site, const std::optional<Value>& result) {
  boost::container::static_vector<std::pair<Value, int>, arithmetic::kMaxArguments + 1> letters;
  for (size_t i = 0; i < site.arguments.size(); ++i) letters.emplace_back(site.arguments[i], stack_slots::argument(i));
  if (result) letters.emplace_back(*result, stack_slots::kResult);

  // Registers first: the rest go through the link, which may be among them.
  constexpr int kHighWord = sizeof(uint32_t);
  const auto words_of = [](const Value& value, int slot) {
    boost::container::static_vector<std::pair<Operand, int>, 2> words;
    if (value.format == Format::F64) words.emplace_back(low_word(value), slot);
    words.emplace_back(top_word(value), value.format == Format::F64 ? slot - kHighWord : slot);
    return words;
  };
  for (const bool from_registers : {true, false}) {
    for (const auto& [value, slot] : letters) {
      if (value.format == Format::F64 && is_whole_in_registers(value)) {
        if (from_registers) rewrite::store_to_stack(stub, sass::reg(value.operand.index, 2), slot);
        continue;
      }
      for (const auto& [word, place] : words_of(value, slot)) {
        if ((word.kind == OperandKind::Register) != from_registers) continue;
        if (!from_registers) stub.move(registers.link, word);
        rewrite::store_to_stack(stub, sass::reg(from_registers ? word.index : registers.link), place);
      }
    }
  }
}

}  // namespace

Value preview_result(Emitter& emitter, rewrite::Scratch& scratch, const sass::Instruction& instruction,
                     const Site& site) {
  if (site.from_integer) return preview_integer(emitter, scratch, instruction, site.format);
  if (instruction.op == Op::CREDUX) return {preview_warp_reduction(emitter, scratch, instruction), site.format};
  const auto result = std::ranges::find_if(instruction.operands, [](const Operand& operand) {
    return operand.is_result && (operand.kind == OperandKind::Register || operand.kind == OperandKind::UniformRegister);
  });
  if (result == instruction.operands.end()) throw Error("{} has no result to check", name(instruction.op));
  if (result->kind == OperandKind::UniformRegister) {
    return {preview_uniform(emitter, scratch, instruction, site), site.format, site.element};
  }

  const sass::Sm sm = emitter.sm();
  Operand destination = *result;
  destination.index = scratch.take_register(result->count);
  const auto position = static_cast<size_t>(result - instruction.operands.begin());
  sass::Instruction copy =
      sass::decode(sass::with_guard(sass::with_operand(instruction, sm, position, destination), {}), sm);
  // A flushed result would hide what it was.
  if (site.role == Role::Underflow && copy.has(Mod::FTZ))
    copy = sass::decode(sass::without_modifier(copy, sm, Mod::FTZ), sm);
  if (copy.writes != sass::RegisterSet::range(sass::register_slot(destination.index), destination.count)) {
    throw Error("{} has more results than can be checked", name(instruction.op));
  }
  emitter.emit(sass::without_reuse(copy));

  const bool is_word_of_pair = site.format == Format::F32 && destination.count == 2;
  if (is_word_of_pair) return {sass::reg(destination.index + site.element), site.format};
  return {sass::reg(destination.index, destination.count), site.format, site.element};
}

sass::RegisterSet guards_of(const sass::Instruction& instruction, const Site& site) {
  sass::RegisterSet read;
  for (const sass::Guard guard : {site.chosen, instruction.guard}) {
    if (!guard.uniform && guard.index != sass::kPT) read.insert(sass::predicate_slot(guard.index));
  }
  return read;
}

sass::RegisterSet registers_of_event(const sass::Instruction& instruction, const Site& site) {
  sass::RegisterSet read = registers_of(with_address(instruction, site)) | guards_of(instruction, site);
  if (site.checked_on == CheckedOn::Result) read |= instruction.reads;
  return read;
}

void post_values(Emitter& code, const RoutineRegisters& registers, const sass::Instruction& instruction,
                 const Site& site, const std::optional<Value>& result) {
  rewrite::store_to_stack(code, sass::reg(registers.link, 2), stack_slots::kLink);
  post(code, registers, with_address(instruction, site), result);
}

void check_site(const rewrite::Stretch& stretch, rewrite::Stream stream, const Site& site, SiteName name,
                const Watch& watch, Classifiers& classifiers, std::optional<PublishedBit> published) {
  const sass::Instruction& instruction = stretch.instruction(site.instruction);
  const rewrite::Point& point = stretch.point(site.instruction);
  const RoutineRegisters& registers = classifiers.registers();
  const Operand link = sass::reg(registers.link, 2);
  registers.require_room(point);

  Emitter emitter = stretch.before(site.instruction, stream);
  rewrite::Scratch scratch(emitter, point, instruction.reads | registers_of(site) | registers_of(Value{link}));
  FailureFlag flag(emitter, scratch, scratch.take_predicate());
  const uint8_t spare = emitter.needs_vote() ? scratch.take_predicate() : flag.predicate();
  std::optional<Value> result;
  if (site.checked_on == CheckedOn::Result) result = preview_result(emitter, scratch, instruction, site);
  filter(flag, site, result, watch);

  if (flag.may_fail()) {
    Site posted = site;
    if (site.from_integer) posted.arguments = {preview_integer(emitter, scratch, instruction, Format::F32)};
    if (published) drop_published_nans(flag, site, watch, *published);
    if (!site.ignores_guard) flag.keep_if(instruction.guard);
    flag.keep_if(site.chosen);
    const bool may_be_unflagged = watch.is_for_flood() && (is_flooded(site, watch) || site.role == Role::Trap);
    if (watch.warp_flag && follows_fate(site.role) && !may_be_unflagged)
      flag.keep_if_nonzero(sass::ureg(*watch.warp_flag));

    const rewrite::Label stub_start = emitter.new_label();
    const rewrite::Label back = emitter.new_label();
    emitter.branch_if_any(flag.predicate(), stub_start, spare);

    Emitter stub = emitter.fork(rewrite::Stream::Stubs, stub_start);
    if (result && drop_passed_infinities(flag.continued_in(stub), site, *result))
      stub.branch_if_none(flag.predicate(), back, spare);
    post_values(stub, registers, instruction, posted, result);
    classifiers.call(stub, site, name, flag.so_far());
    stub.jump(back);
    emitter.bind(back);
  }
  scratch.restore(emitter);
  emitter.finish();
}

}  // namespace nanscope::probes
