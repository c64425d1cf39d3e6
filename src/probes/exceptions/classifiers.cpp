#include "probes/exceptions/classifiers.h"

#include "probes/exceptions/domains.h"
#include "probes/exceptions/known_publishers.h"

namespace nanscope::probes {
namespace {

using arithmetic::CheckedOn;
using arithmetic::Role;
using records::ExceptionClass;
using sass::Mod;

// Which lanes hold each class in any argument.
struct ArgumentClasses {
  Lanes nan;
  Lanes infinite;
  Lanes subnormal;
};

ArgumentClasses classify_arguments(const LaneTests& tests, const Site& site, bool subnormals) {
  ArgumentClasses classes{tests.no_lane(1), tests.no_lane(2), tests.no_lane(3)};
  for (size_t i = 0; i < site.arguments.size(); ++i) {
    const Number x =
        tests.load(i % 2 == 0 ? tests.registers().x : tests.registers().y, stack_slots::argument(i), site.arguments[i]);
    classes.nan.plus(x, Mod::kNAN, 0);
    classes.infinite.plus(x.magnitude(), Mod::EQ, kInfinity);
    if (subnormals) classes.subnormal.plus(tests.every_lane(kMain).where_subnormal(x));
  }
  return classes;
}

void classify_by_result(const LaneTests& tests, const Site& site) {
  const ArgumentClasses given = classify_arguments(tests, site, site.role == Role::Underflow);
  const uint8_t element = is_packed(site.format) ? site.element : 0;
  const Number result =
      tests.load(tests.registers().x, stack_slots::kResult, {.format = site.format, .element = element});
  const auto lanes = [&] { return tests.every_lane(kMain); };
  switch (site.role) {
    case Role::Birth:
      tests.classify_as(ExceptionClass::Infinity,
                        lanes().where_infinite(result).unless(given.infinite).unless(given.nan));
      return tests.classify_as(ExceptionClass::Nan, lanes().where_nan(result).unless(given.nan));
    case Role::Underflow:
      if (site.flushes) tests.classify_as(ExceptionClass::Subnormal, given.subnormal);
      return tests.classify_as(ExceptionClass::Subnormal, lanes().where_subnormal(result).unless(given.subnormal));
    case Role::Swallow:
      tests.classify_as(ExceptionClass::Infinity, lanes().where_finite(result).where(given.infinite));
      return tests.classify_as(ExceptionClass::Nan, lanes().where(result, Mod::NUM, result).where(given.nan));
    default:
      tests.classify_as(ExceptionClass::Pole, tests.no_lane(kMain).plus(given.nan).plus(given.infinite));
      tests.classify_as(ExceptionClass::Infinity, lanes().where_infinite(result));
      tests.classify_as(ExceptionClass::Nan, lanes().where_nan(result));
  }
}

void classify_by_class(const LaneTests& tests, const Site& site, const Watch& watch) {
  const bool subnormals = watch.subnormals && site.role != Role::Flow;
  const ArgumentClasses given = classify_arguments(tests, site, subnormals);
  if (site.role == Role::Flow)
    return tests.classify_as(ExceptionClass::Pole, tests.no_lane(kMain).plus(given.nan).plus(given.infinite));
  if (subnormals) tests.classify_as(ExceptionClass::Subnormal, given.subnormal);
  if (watches_infinities(site, watch)) tests.classify_as(ExceptionClass::Infinity, given.infinite);
  if (watch.chain_ends && site.role == Role::Store) {
    const Number x = tests.load(tests.registers().x, stack_slots::argument(0), site.arguments.front());
    tests.classify_as(ExceptionClass::Pole, tests.every_lane(kMain).where(x, Mod::LT, 0).where(given.infinite));
  }
  tests.classify_as(ExceptionClass::Nan, given.nan);
}

// All that a classifier's code depends on.
std::string kind_of(const Site& site, const Watch& watch, bool is_grouped) {
  const bool by_result = site.checked_on == CheckedOn::Result;
  std::string key;
  const auto add = [&](auto... parts) { (key.push_back(static_cast<char>(parts)), ...); };
  add(site.role, site.checked_on, site.format, site.element, site.flushes, watches_infinities(site, watch),
      is_flooded(site, watch), is_grouped);
  if (!by_result && site.role != Role::Entry && site.role != Role::Store) add(site.operation);
  for (const Value& argument : site.arguments) {
    add(argument.format, argument.element);
    if (!by_result) add(argument.operand.negated, argument.operand.absolute);
  }
  return key;
}

}  // namespace

Classifiers::Classifiers(const rewrite::SectionContext& context, const Watch& watch, const Bindings& bindings,
                         uint64_t published)
    : context_(context),
      watch_(watch),
      bindings_(bindings),
      published_(published),
      registers_(choose_routine_registers(context.analysis)) {}

void Classifiers::call(rewrite::Emitter& code, const Site& site, SiteName name, sass::Operand lanes) {
  const sass::Operand named = sass::reg(registers_.site());
  if (name.group_bit) {
    code.move(named.index, sass::imm(*name.group_bit));
    rewrite::store_to_stack(code, named, stack_slots::kGroupBit);
  }
  code.move(named.index, sass::imm(name.number | uint32_t{name.trail_bit} << kTrailBitShift));
  code.emit(sass::Op::SEL, {}, {named, named, sass::imm(kNoSite), lanes});
  code.call(for_site(site, name.group_bit.has_value()), registers_.link);
  rewrite::load_from_stack(code, sass::reg(registers_.link, 2), stack_slots::kLink);
}

rewrite::Label Classifiers::for_site(const Site& site, bool is_grouped) {
  const auto [classifier, is_new] = classifiers_.try_emplace(kind_of(site, watch_, is_grouped));
  if (is_new) classifier->second = write_classifier(site, is_grouped);
  return classifier->second;
}

rewrite::Label Classifiers::write_classifier(const Site& site, bool is_grouped) {
  if (!publisher_) publisher_ = add_publisher(context_, registers_, bindings_, watch_, published_);

  rewrite::Emitter code(context_, rewrite::Stream::Routines);
  const rewrite::Label entry = code.new_label();
  code.bind(entry);
  save_routine_registers(code, registers_);
  code.move(registers_.exception_class(), sass::imm(kNoException));

  const LaneTests tests(code, registers_);
  if (site.checked_on == CheckedOn::Result) {
    classify_by_result(tests, site);
  } else if (site.role == Role::Birth || site.role == Role::Underflow || site.role == Role::Swallow) {
    classify_by_domain(tests, site);
  } else {
    classify_by_class(tests, site, watch_);
  }
  code.jump(is_grouped ? publisher_->grouped_entry_for(site.role)
                       : publisher_->entry_for(site.role, is_flooded(site, watch_)));
  return entry;
}

}  // namespace nanscope::probes
