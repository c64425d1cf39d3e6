#include "probes/judges.h"

#include <limits>

#include "probes/domains.h"

namespace nanscope::probes {
namespace {

using arithmetic::Judgement;
using arithmetic::Role;
using records::Sighting;
using sass::Mod;

constexpr uint8_t kMain = 0;

// Which lanes hold each class in any argument.
struct ArgumentClasses {
  Lanes nan;
  Lanes infinite;
  Lanes subnormal;
};

ArgumentClasses classify_arguments(const Verdict& verdict, const Site& site, bool subnormals) {
  ArgumentClasses classes{verdict.no_lane(1), verdict.no_lane(2), verdict.no_lane(3)};
  for (size_t i = 0; i < site.arguments.size(); ++i) {
    const Number x =
        verdict.load(i % 2 == 0 ? verdict.window().x : verdict.window().y, mailbox::argument(i), site.arguments[i]);
    classes.nan.plus(x, Mod::kNAN, 0);
    classes.infinite.plus(x.magnitude(), Mod::EQ, std::numeric_limits<double>::infinity());
    if (subnormals) classes.subnormal.plus(verdict.every_lane(kMain).where_subnormal(x));
  }
  return classes;
}

void judge_by_result(const Verdict& verdict, const Site& site) {
  const ArgumentClasses given = classify_arguments(verdict, site, site.role == Role::Underflow);
  const uint8_t element = is_packed(site.format) ? site.element : 0;
  const Number result = verdict.load(verdict.window().x, mailbox::kResult, {.format = site.format, .element = element});
  const auto lanes = [&] { return verdict.every_lane(kMain); };
  switch (site.role) {
    case Role::Birth:
      verdict.sight(Sighting::Infinity, lanes().where_infinite(result).unless(given.infinite).unless(given.nan));
      return verdict.sight(Sighting::Nan, lanes().where_nan(result).unless(given.nan));
    case Role::Underflow:
      if (site.flushes) verdict.sight(Sighting::Subnormal, given.subnormal);
      return verdict.sight(Sighting::Subnormal, lanes().where_subnormal(result).unless(given.subnormal));
    case Role::Swallow:
      verdict.sight(Sighting::Infinity, lanes().where_finite(result).where(given.infinite));
      return verdict.sight(Sighting::Nan, lanes().where(result, Mod::NUM, result).where(given.nan));
    default:
      verdict.sight(Sighting::Pole, verdict.no_lane(kMain).plus(given.nan).plus(given.infinite));
      verdict.sight(Sighting::Infinity, lanes().where_infinite(result));
      verdict.sight(Sighting::Nan, lanes().where_nan(result));
  }
}

void judge_by_class(const Verdict& verdict, const Site& site, const Watch& watch) {
  const bool subnormals = watch.subnormals && site.role != Role::Flow;
  const ArgumentClasses given = classify_arguments(verdict, site, subnormals);
  if (site.role == Role::Flow)
    return verdict.sight(Sighting::Pole, verdict.no_lane(kMain).plus(given.nan).plus(given.infinite));
  if (subnormals) verdict.sight(Sighting::Subnormal, given.subnormal);
  if (watches_infinities(site, watch)) verdict.sight(Sighting::Infinity, given.infinite);
  if (watch.chain_ends && site.role == Role::Store) {
    const Number x = verdict.load(verdict.window().x, mailbox::argument(0), site.arguments.front());
    verdict.sight(Sighting::Pole, verdict.every_lane(kMain).where(x, Mod::LT, 0).where(given.infinite));
  }
  verdict.sight(Sighting::Nan, given.nan);
}

// All that a judge's code depends on.
std::string kind_of(const Site& site, const Watch& watch) {
  const bool by_result = site.judgement == Judgement::Result;
  std::string key;
  const auto add = [&](auto... parts) { (key.push_back(static_cast<char>(parts)), ...); };
  add(site.role, site.judgement, site.format, site.element, site.flushes, watches_infinities(site, watch));
  if (!by_result && site.role != Role::Entry && site.role != Role::Store) add(site.operation);
  for (const Value& argument : site.arguments) {
    add(argument.format, argument.element);
    if (!by_result) add(argument.operand.negated, argument.operand.absolute);
  }
  return key;
}

}  // namespace

Judges::Judges(const rewrite::Workshop& workshop, const Watch& watch, const Bindings& bindings)
    : workshop_(workshop), watch_(watch), bindings_(bindings), window_(choose_window(workshop.analysis)) {}

void Judges::call(rewrite::Emitter& code, const Site& site, SiteName name, sass::Operand lanes) {
  const sass::Operand named = sass::reg(window_.site());
  code.move(named.index, sass::imm(name.number | uint32_t{name.trail_bit} << kTrailBitShift));
  code.emit(sass::Op::SEL, {}, {named, named, sass::imm(kNoSite), lanes});
  code.call(for_site(site), window_.link);
  rewrite::load_from_stack(code, sass::reg(window_.link, 2), mailbox::kLink);
}

rewrite::Label Judges::for_site(const Site& site) {
  const auto [judge, is_new] = judges_.try_emplace(kind_of(site, watch_));
  if (is_new) judge->second = write_judge(site);
  return judge->second;
}

rewrite::Label Judges::write_judge(const Site& site) {
  if (!publisher_) publisher_ = write_publisher(workshop_, window_, bindings_, watch_);

  rewrite::Emitter code(workshop_, rewrite::Stream::Routines);
  const rewrite::Label entry = code.new_label();
  code.bind(entry);
  save_window(code, window_);
  code.move(window_.sighting(), sass::imm(kNoSighting));

  const Verdict verdict(code, window_);
  if (site.judgement == Judgement::Result) {
    judge_by_result(verdict, site);
  } else if (site.role == Role::Birth || site.role == Role::Underflow || site.role == Role::Swallow) {
    judge_by_domain(verdict, site);
  } else {
    judge_by_class(verdict, site, watch_);
  }
  code.jump(publisher_->entry_for(site.role));
  return entry;
}

}  // namespace nanscope::probes
