#include "findings/within_launch.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <set>
#include <utility>

#include "findings/fast_chain.h"
#include "findings/thread_walk.h"

namespace nanscope::findings {
namespace {

using arithmetic::Operation;
using arithmetic::Role;
using Direction = FlowWalk::Direction;

constexpr uint32_t kUnwatched = ~uint32_t{0} - 1;

Class class_of_kind(Kind kind) {
  if (kind == Kind::Nan) return Class::Nan;
  return kind == Kind::Subnormal ? Class::Subnormal : Class::Infinity;
}

bool is_logarithm(Operation operation) { return operation >= Operation::Log && operation <= Operation::Log1p; }

class LaunchAnalysis {
 public:
  LaunchAnalysis(const Kernel& kernel, const LaunchEvents& events) : kernel_(kernel), events_(events) {}

  LaunchFindings run() && {
    for (uint32_t i = 0; i < events_.size(); ++i) add_start(i);
    dropped_.resize(found_.size());
    // An infinity is as severe as the NaN that it became, so NaNs are settled first.
    for (const Class type : {Class::Nan, Class::Infinity}) {
      if (!has(type)) continue;
      drop_transit(type);
      if (type == Class::Nan) drop_running_totals();
      find_own_fates(type);
    }
    if (has(Class::Infinity)) link_infinities();
    if (has(Class::Subnormal)) link_subnormals();
    if (kernel_.record.chain_ends) {
      for (const Class type : {Class::Infinity, Class::Nan}) add_unexplained_ends(type);
    }
    mark_those_that_meet_memory();
    return in_causal_order();
  }

 private:
  const records::SiteRecord& site(const LaunchFinding& c) const { return kernel_.site(events_[c.start]); }
  uint32_t node(const LaunchFinding& c) const { return kernel_.site_number(events_[c.start]); }
  FlowWalk walk(Class type, Direction direction) const { return {kernel_, events_, type, direction}; }
  bool saturates(const LaunchFinding& c) const { return c.kind == Kind::Inf && site(c).saturates; }
  bool has(Class type) const { return !of_class(type).empty(); }

  std::vector<uint32_t> of_class(Class type) const {
    std::vector<uint32_t> found;
    for (uint32_t i = 0; i < found_.size(); ++i) {
      if (!dropped_[i] && class_of_kind(found_[i].kind) == type) found.push_back(i);
    }
    return found;
  }

  void add_start(uint32_t index) {
    const records::Event& event = events_[index];
    const records::SiteRecord& site = kernel_.site(event);
    if (site.role != Role::Birth && site.role != Role::Underflow && site.role != Role::Entry) return;
    constexpr std::array kKinds{Kind::Nan, Kind::Inf, Kind::Div0, Kind::Subnormal};  // In the order of ExceptionClass.
    LaunchFinding c{.start = index, .kind = kKinds.at(event.counter % records::kExceptionClasses)};
    const OperandFacts operands = facts_of(site, event);
    if (site.role == Role::Entry) {
      const bool overflowed = site.source == arithmetic::Source::TensorCore && c.kind == Kind::Inf;
      c.origin = overflowed ? Origin::Born : Origin::Loaded;
      c.supplied = (c.kind == Kind::Inf && !overflowed) ||
                   (c.kind == Kind::Subnormal && site.source == arithmetic::Source::Literal);
    } else if (c.kind == Kind::Subnormal) {
      c.origin = operands.subnormal ? Origin::Loaded : Origin::Born;
      c.flushed = site.flushes || operands.zero_result;
    } else {
      c.from_infinity = c.kind == Kind::Nan && operands.computed_infinity;
      c.from_zero =
          c.kind == Kind::Div0 || (site.operation == Operation::Divide && operands.zero && !operands.infinity);
      if (c.kind == Kind::Div0 && is_logarithm(site.operation)) c.kind = Kind::Inf;
    }
    found_.push_back(c);
  }

  Terminal start_of(uint32_t finding) const {
    const LaunchFinding& c = found_[finding];
    return {node(c), finding, kernel_.trail_bit(events_[c.start])};
  }

  Downstream downstream_of(Class type, const std::vector<uint32_t>& findings) const {
    std::vector<Terminal> starts(findings.size());
    std::ranges::transform(findings, starts.begin(), [&](uint32_t i) { return start_of(i); });
    return {kernel_, events_, type, starts};
  }

  Upstream upstream_of(Class type, const std::vector<Terminal>& ends) const { return {kernel_, events_, type, ends}; }

  std::optional<Terminal> end_of(uint32_t finding, Upstream& ends) const {
    const Terminal start = start_of(finding);
    return ends.end_of(start.node, start.trail);
  }

  // A value that comes out of shared memory, a spill or the tensor cores is news only if nothing here put it in.
  void drop_transit(Class type) {
    const auto transit = where(of_class(type), [&](const LaunchFinding& c) { return is_transit(site(c)); });
    if (transit.empty()) return;
    Downstream reached = downstream_of(type, where(of_class(type), [&](const LaunchFinding& c) {
                                         return !is_transit(site(c)) && !saturates(c) && !c.flushed;
                                       }));
    std::vector<uint32_t> unexplained;
    for (const uint32_t i : transit) {
      dropped_[i] = reached.mark_at(node(found_[i])).has_value();
      if (dropped_[i]) continue;
      reached.spread(node(found_[i]), i);
      unexplained.push_back(i);
    }
    // One that arrived early may lie downstream of one that arrived later.
    for (const uint32_t i : unexplained) dropped_[i] = reached.mark_at(node(found_[i])).value_or(i) != i;
  }

  // A total that starts from an argument has that argument's entry, which then sees every NaN that is added to it.
  void drop_running_totals() {
    const auto is_argument = [&](const LaunchFinding& c) {
      return site(c).role == Role::Entry && site(c).source == arithmetic::Source::Argument;
    };
    const auto arguments = where(of_class(Class::Nan), is_argument);
    if (arguments.empty()) return;
    const Downstream reached = downstream_of(Class::Nan, where(of_class(Class::Nan), std::not_fn(is_argument)));
    for (const uint32_t i : arguments) dropped_[i] = reached.mark_at(node(found_[i])).has_value();
  }

  // Their marks are their events.
  std::vector<Terminal> ends_where(auto&& is_end) const {
    std::vector<Terminal> ends;
    for (uint32_t i = 0; i < events_.size(); ++i) {
      const records::Event& event = events_[i];
      if (is_end(kernel_.site(event), event)) ends.push_back({kernel_.site_number(event), i, trail_of(event)});
    }
    return ends;
  }

  static bool is_global_store(const records::SiteRecord& site) {
    return site.role == Role::Store && site.space != arithmetic::Space::Shared;
  }

  // The stores that saw the class, and then the bulk copies, which are marked kUnwatched.
  std::vector<Terminal> stores_of(Class type) const {
    std::vector<Terminal> stores = ends_where([&](const auto& site, const records::Event& event) {
      return is_global_store(site) && class_of(exception_class_of(event)) == type;
    });
    for (const uint32_t copy : kernel_.record.flow.unwatched_stores) stores.push_back({copy, kUnwatched});
    return stores;
  }

  std::vector<Terminal> swallows_of(Class type) const {
    return ends_where([&](const auto& site, const records::Event& event) {
      return site.role == Role::Swallow && class_of(exception_class_of(event)) == type;
    });
  }

  // An exponential overflows so far beyond any other value that 1 / (1 + exp(x)) is still right. But a logarithm brings
  // it back among them, and only tanh does not care.
  std::vector<Terminal> swallows_that_harm_exponentials() const {
    std::vector<Terminal> swallows = swallows_of(Class::Infinity);
    std::erase_if(swallows,
                  [&](const Terminal& end) { return kernel_.record.sites[end.node].operation == Operation::Tanh; });
    Upstream after_logarithm = upstream_of(Class::Infinity, swallows);
    std::erase_if(swallows, [&](const Terminal& end) {
      return facts_of(kernel_.record.sites[end.node], events_[end.mark]).takes_limit;
    });
    for (uint32_t number = 0; number < kernel_.record.sites.size(); ++number) {
      const records::SiteRecord& site = kernel_.record.sites[number];
      if (site.role != Role::Birth || !is_logarithm(site.operation)) continue;
      if (const auto end = after_logarithm.end_of(number, records::kAnyTrail))
        swallows.push_back({number, end->mark, end->trail});
    }
    return swallows;
  }

  void find_own_fates(Class type) {
    Upstream traps =
        upstream_of(type, ends_where([](const auto& site, const auto&) { return site.role == Role::Trap; }));
    Upstream stores = upstream_of(type, stores_of(type));
    Upstream swallows = upstream_of(type, swallows_of(type));
    std::optional<Upstream> harmful_swallows;

    for (const uint32_t i : of_class(type)) {
      LaunchFinding& c = found_[i];
      if (saturates(c)) {
        settle(c, Fate::Swallowed, Severity::Warning, {.mark = c.start});
      } else if (arithmetic::is_atomic_sum(site(c))) {
        settle(c, Fate::Stored, Severity::Error, {.mark = c.start});
      } else if (const auto trap = end_of(i, traps)) {
        settle(c, Fate::Trapped, Severity::Error, *trap);
      } else if (const auto store = end_of(i, stores)) {
        settle(c, Fate::Stored, Severity::Error, *store);
      } else if (const auto swallow = end_of(i, swallows)) {
        const bool is_mask = c.kind == Kind::Inf && facts_of(site(c), events_[c.start]).may_be_intended;
        const bool is_meant = is_mask || site(c).source == arithmetic::Source::Literal;
        settle(c, Fate::Swallowed, is_meant ? Severity::Note : Severity::Warning, *swallow);
        if (c.kind != Kind::Inf || site(c).role != Role::Birth || !grows_exponentially(site(c).operation)) continue;
        if (!harmful_swallows) harmful_swallows.emplace(upstream_of(type, swallows_that_harm_exponentials()));
        const auto harmful = end_of(i, *harmful_swallows);
        settle(c, Fate::Swallowed, harmful ? Severity::Warning : Severity::Note, harmful.value_or(*swallow));
      }
    }
  }

  static void settle(LaunchFinding& c, Fate fate, Severity severity, const Terminal& end) {
    c.fate = fate;
    c.severity = c.supplied ? Severity::Note : severity;
    c.end = end.mark == kUnwatched ? std::nullopt : std::optional(end.mark);
    c.trail = end.trail;
  }

  // Joins each consequence to a cause that reaches it, and each cause to the worst consequence that it reaches. A
  // consequence stands for the threads in which it met its fate.
  void link(Class type, const std::vector<uint32_t>& causes, std::vector<uint32_t> consequences) {
    if (causes.empty() || consequences.empty()) return;
    const Downstream from_causes =
        downstream_of(type, where(causes, [](const LaunchFinding& c) { return !c.supplied; }));
    std::ranges::stable_sort(consequences, std::greater{}, [&](uint32_t i) { return found_[i].severity; });
    std::vector<Terminal> ends;
    for (const uint32_t i : consequences) {
      LaunchFinding& c = found_[i];
      ends.push_back({node(c), i, c.trail});
      if (const auto cause = from_causes.mark_at(node(c), c.trail)) {
        c.cause = cause;
        c.origin = Origin::Born;
      }
    }
    Upstream to_consequences = upstream_of(type, ends);
    for (const uint32_t i : causes) {
      const auto consequence = end_of(i, to_consequences);
      if (!consequence) continue;
      LaunchFinding& c = found_[i];
      const LaunchFinding& later = found_[consequence->mark];
      if (c.kind == Kind::Subnormal) {
        settle(c, Fate::Became, Severity::Warning, {.mark = later.start});
      } else if (c.fate != Fate::Stored && later.severity >= c.severity) {
        settle(c, Fate::Became, later.severity, {.mark = later.start});
      }
    }
  }

  std::vector<uint32_t> where(std::vector<uint32_t> indices, auto&& keep) const {
    std::erase_if(indices, [&](uint32_t i) { return !keep(found_[i]); });
    return indices;
  }

  void link_infinities() {
    fold_fast_divisions();
    drop_repeated_special_cases();
    link(Class::Infinity, where(of_class(Class::Infinity), [&](const LaunchFinding& c) { return !saturates(c); }),
         where(of_class(Class::Nan), [&](const LaunchFinding& c) {
           return !c.zero_over_zero && (c.from_infinity || site(c).source == arithmetic::Source::TensorCore);
         }));
  }

  // A fast a / b is a * rcp(b). Where both are zero the user wrote one 0 / 0, and not 1 / 0 and then 0 * inf.
  void fold_fast_divisions() {
    const auto poles = where(of_class(Class::Infinity), [&](const LaunchFinding& c) {
      return c.kind == Kind::Div0 && site(c).operation == Operation::Reciprocal && site(c).flushes;
    });
    const auto products = where(of_class(Class::Nan), [&](const LaunchFinding& c) {
      const Operation operation = site(c).operation;
      return c.from_infinity && (operation == Operation::Multiply || operation == Operation::MultiplyAdd) &&
             facts_of(site(c), events_[c.start]).zero;
    });
    if (poles.empty() || products.empty()) return;

    const auto same_line = [&](uint32_t a, uint32_t b) {
      return kernel_.lines[node(found_[a])] == kernel_.lines[node(found_[b])];
    };
    FlowWalk forward = walk(Class::Infinity, Direction::Forward);
    for (const uint32_t i : poles) forward.spread(node(found_[i]), i);
    FlowWalk backward = walk(Class::Infinity, Direction::Backward);
    for (const uint32_t i : products) {
      LaunchFinding& product = found_[i];
      const auto pole = forward.mark_at(node(product));
      if (!pole || !same_line(*pole, i)) continue;
      product.zero_over_zero = product.from_zero = true;
      product.from_infinity = false;
      backward.spread(node(product), i);
    }
    for (const uint32_t i : poles) {
      // An infinity that was seen again had a numerator other than zero, in some other lane.
      const auto product = backward.mark_at(node(found_[i]));
      dropped_[i] = product && same_line(i, *product) && !found_[i].end;
    }
  }

  // A function may divide by zero, and then pick the same infinity again.
  void drop_repeated_special_cases() {
    const auto stored =
        where(of_class(Class::Infinity), [](const LaunchFinding& c) { return c.severity == Severity::Error; });
    for (const uint32_t i : stored) {
      dropped_[i] = site(found_[i]).operation == Operation::Pole && std::ranges::any_of(stored, [&](uint32_t other) {
                      return site(found_[other]).operation != Operation::Pole &&
                             kernel_.lines[node(found_[other])] == kernel_.lines[node(found_[i])];
                    });
    }
  }

  // A loaded subnormal that its first use flushes is one finding: the flush.
  void drop_flushed_entries() {
    const auto instruction = [&](uint32_t i) { return std::pair(site(found_[i]).function, site(found_[i]).offset); };
    const std::vector<uint32_t> subnormals = of_class(Class::Subnormal);
    std::set<std::pair<uint32_t, uint32_t>> flushes;
    for (const uint32_t i : subnormals) {
      if (found_[i].flushed && found_[i].origin == Origin::Loaded) flushes.insert(instruction(i));
    }
    for (const uint32_t i : subnormals) {
      dropped_[i] = site(found_[i]).role == Role::Entry && flushes.contains(instruction(i));
    }
  }

  void link_subnormals() {
    drop_transit(Class::Subnormal);
    drop_flushed_entries();
    // No store watches for subnormals: one counts as stored if the code may store it.
    FlowWalk stores = walk(Class::Subnormal, Direction::Backward);
    for (uint32_t i = 0; i < kernel_.record.sites.size(); ++i) {
      if (is_global_store(kernel_.record.sites[i])) stores.spread(i, 0);
    }
    for (const uint32_t store : kernel_.record.flow.unwatched_stores) stores.spread(store, 0);
    const std::vector<uint32_t> subnormals = of_class(Class::Subnormal);
    for (const uint32_t i : subnormals) {
      LaunchFinding& c = found_[i];
      if (c.flushed) {
        settle(c, Fate::Swallowed, Severity::Warning, {.mark = c.start});
      } else {
        settle(c, stores.mark_at(node(c)) ? Fate::Stored : Fate::Discarded, Severity::Warning, {.mark = kUnwatched});
      }
    }

    std::vector<uint32_t> all(found_.size());
    std::iota(all.begin(), all.end(), 0);
    std::erase_if(all, [&](uint32_t i) { return dropped_[i]; });
    link(Class::Zero, where(subnormals, [](const LaunchFinding& c) { return c.flushed; }),
         where(all, [](const LaunchFinding& c) { return c.from_zero; }));
  }

  // Under --fast, an end that no watched start reaches stands for the start that was not watched.
  void add_unexplained_ends(Class type) {
    const arithmetic::FlowGraph& flow = kernel_.record.flow;
    FlowWalk explained = walk(type, Direction::Forward);
    for (const uint32_t i : of_class(type)) {
      if (found_[i].severity != Severity::Note) explained.spread(node(found_[i]), i);
    }
    FlowWalk births = walk(type, Direction::Forward);
    for (uint32_t i = 0; i < kernel_.record.sites.size(); ++i) {
      if (can_give_birth(kernel_.record.sites[i]) && !kernel_.is_watched[i]) births.spread(i, i);
    }
    // A store that is sure of its format speaks for itself, and for the doubtful ones behind it.
    std::vector<Terminal> doubtful = stores_of(type);
    std::erase_if(doubtful, [&](const Terminal& end) { return end.mark != kUnwatched && !flow.is_guessed(end.node); });
    Upstream doubtful_stores = upstream_of(type, doubtful);

    const auto first = static_cast<ptrdiff_t>(found_.size());
    for (uint32_t i = 0; i < events_.size(); ++i) {
      LaunchFinding c{.start = i, .kind = type == Class::Nan ? Kind::Nan : Kind::Inf, .exact = false};
      if (class_of(exception_class_of(events_[i])) != type || explained.mark_at(node(c))) continue;
      c.origin = births.mark_at(node(c)) ? Origin::Born : Origin::Loaded;
      const bool may_be_intended = facts_of(site(c), events_[i]).may_be_intended;
      c.supplied = type == Class::Infinity && c.origin == Origin::Loaded;
      const Terminal itself{.mark = i};
      const std::optional<Terminal> store =
          is_global_store(site(c)) ? itself : doubtful_stores.end_of(node(c), records::kAnyTrail);
      if (site(c).role == Role::Store && !flow.is_guessed(node(c)) && store) {
        settle(c, Fate::Stored, may_be_intended ? Severity::Warning : Severity::Error, *store);
      } else if (site(c).role == Role::Swallow && type == Class::Nan) {
        settle(c, Fate::Swallowed, may_be_intended ? Severity::Note : Severity::Warning, itself);
      } else {
        continue;
      }
      found_.push_back(c);
    }
    std::ranges::stable_sort(found_.begin() + first, found_.end(), std::greater{}, &LaunchFinding::severity);
    dropped_.resize(found_.size());
  }

  void mark_those_that_meet_memory() {
    std::vector<std::pair<uint32_t, uint32_t>> links;  // From an infinity to the NaN that it became.
    const std::vector<uint32_t> nans = of_class(Class::Nan);
    for (const uint32_t i : nans) {
      const std::optional<uint32_t> cause = found_[i].cause;
      if (cause && found_[*cause].kind != Kind::Subnormal) links.emplace_back(*cause, i);
    }
    for (const uint32_t i : of_class(Class::Infinity)) {
      const auto later = std::ranges::find(nans, found_[i].end, [&](uint32_t nan) { return found_[nan].start; });
      if (found_[i].fate == Fate::Became && later != nans.end()) links.emplace_back(i, *later);
    }
    for (LaunchFinding& c : found_) {
      const bool is_loaded = !c.exact || site(c).role == Role::Entry || (c.from_infinity && !c.cause);
      c.meets_memory = c.kind != Kind::Subnormal && (is_loaded || c.fate == Fate::Stored);
    }
    for (bool has_spread = true; std::exchange(has_spread, false);) {
      for (const auto& [from, to] : links) {
        if (found_[from].meets_memory != found_[to].meets_memory)
          has_spread = found_[from].meets_memory = found_[to].meets_memory = true;
      }
    }
  }

  LaunchFindings in_causal_order() const {
    LaunchFindings ordered;
    std::vector<std::optional<uint32_t>> positions(found_.size());
    const auto place = [&](const auto& self, uint32_t i) -> uint32_t {
      if (const auto position = positions[i]) return *position;
      LaunchFinding c = found_[i];
      if (c.cause) c.cause = self(self, *c.cause);
      ordered.push_back(c);
      return positions[i].emplace(ordered.size() - 1);
    };
    for (uint32_t i = 0; i < found_.size(); ++i) {
      if (!dropped_[i]) place(place, i);
    }
    return ordered;
  }

  const Kernel& kernel_;
  const LaunchEvents& events_;
  std::vector<LaunchFinding> found_;
  std::vector<bool> dropped_;
};

}  // namespace

LaunchFindings analyse_launch(const Kernel& kernel, const LaunchEvents& events) {
  return LaunchAnalysis(kernel, events).run();
}

}  // namespace nanscope::findings
