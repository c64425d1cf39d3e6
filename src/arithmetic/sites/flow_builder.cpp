#include "arithmetic/sites/flow_builder.h"

#include <algorithm>

namespace nanscope::arithmetic {

namespace {

// A trail has fewer bits than a large kernel has starts, and two starts that share a bit cannot be told apart. So the
// copies of one operation in unrolled code get different bits, and no entry shares one with a birth.
std::vector<uint8_t> choose_trail_bits(std::span<const Site> sites) {
  constexpr unsigned kEntryBits = 8;
  std::vector<uint8_t> bits(sites.size(), kTrailBits);
  std::vector<uint32_t> births;
  unsigned entries = 0;
  for (uint32_t i = 0; i < sites.size(); ++i) {
    if (sites[i].role == Role::Entry) bits[i] = static_cast<uint8_t>(entries++ % kEntryBits);
    if (sites[i].role == Role::Birth || sites[i].role == Role::Underflow) births.push_back(i);
  }
  std::ranges::stable_sort(births, {}, [&](uint32_t i) { return sites[i].operation; });
  for (size_t n = 0; n < births.size(); ++n)
    bits[births[n]] = static_cast<uint8_t>(kEntryBits + n % (kTrailBits - kEntryBits));
  return bits;
}

}  // namespace

Node FlowBuilder::add_unwatched_store() { return unwatched_stores_.emplace_back(nodes_++); }

Node FlowBuilder::add_site(const Site& site) {
  sites_.emplace_back(site).node = nodes_;
  return site_nodes_.emplace_back(nodes_++);
}

std::vector<uint32_t> FlowBuilder::sorted_sites(const std::vector<bool>& reached) const {
  std::vector<std::pair<uint64_t, uint32_t>> keys;
  for (uint32_t i = 0; i < sites_.size(); ++i) {
    if (reached[site_nodes_[i]])
      keys.emplace_back(2 * uint64_t{sites_[i].instruction} + (sites_[i].role == Role::Entry ? 0 : 1), i);
  }
  std::ranges::sort(keys);
  std::vector<uint32_t> order(keys.size());
  std::ranges::transform(keys, order.begin(), &std::pair<uint64_t, uint32_t>::second);
  return order;
}

std::vector<Node> FlowBuilder::starts() const {
  std::vector<Node> starts;
  for (size_t i = 0; i < sites_.size(); ++i) {
    if (!follows_fate(sites_[i].role)) starts.push_back(site_nodes_[i]);
  }
  return starts;
}

std::vector<Formats> FlowBuilder::formats_reaching(std::span<const Edge> more,
                                                   const std::function<std::optional<Format>(Node)>& format_of) const {
  std::vector<Edge> edges = edges_;
  edges.insert(edges.end(), more.begin(), more.end());
  const Adjacency successors(nodes_, edges);
  const auto own_format = [&](Node node) {
    const auto site = std::ranges::lower_bound(site_nodes_, node);
    return site != site_nodes_.end() && *site == node ? sites_[site - site_nodes_.begin()].format : format_of(node);
  };

  std::vector<Formats> formats(nodes_);
  std::vector<Node> pending = starts();
  for (const Node start : pending) formats[start] = {own_format(start).value()};
  while (!pending.empty()) {
    const Node node = pending.back();
    pending.pop_back();
    for (const Node next : successors[node]) {
      const std::optional<Format> own = own_format(next);
      if (formats[next].add(own ? Formats{*own} : formats[node])) pending.push_back(next);
    }
  }
  return formats;
}

Sites FlowBuilder::finish() const {
  const Adjacency successors(nodes_, edges_);
  const std::vector<bool> reached = successors.reach(starts());

  std::vector<Edge> live;
  std::ranges::copy_if(edges_, std::back_inserter(live), [&](const Edge& edge) { return reached[edge.from]; });
  const Adjacency predecessors(nodes_, live, Adjacency::Direction::Backward);
  std::vector<Node> ends = site_nodes_;
  ends.insert(ends.end(), unwatched_stores_.begin(), unwatched_stores_.end());
  const std::vector<bool> matters = predecessors.reach(std::move(ends));

  Sites found;
  std::vector<Node> kept;  // By their new numbers.
  std::vector<uint32_t> number(nodes_, kNone);
  const auto keep = [&](Node node) {
    number[node] = static_cast<uint32_t>(kept.size());
    kept.push_back(node);
  };
  const std::vector<uint32_t> order = sorted_sites(reached);
  found.sites.reserve(order.size());
  for (const uint32_t i : order) {
    found.sites.push_back(sites_[i]);
    keep(site_nodes_[i]);
  }
  for (const Node node : unwatched_stores_) {
    if (!reached[node]) continue;
    keep(node);
    found.flow.unwatched_stores.push_back(number[node]);
  }
  for (const Node node : crossings_) {
    if (!reached[node] || !matters[node]) continue;
    keep(node);
    found.flow.crossings.push_back(number[node]);
  }
  for (const Node node : guessed_stores_) {
    if (reached[node]) found.flow.guessed_stores.push_back(number[node]);
  }
  std::ranges::sort(found.flow.guessed_stores);
  found.flow.trail_bits = choose_trail_bits(found.sites);
  for (Node node = 0; node < nodes_; ++node) {
    if (reached[node] && matters[node] && number[node] == kNone && predecessors[node].size() > 1) keep(node);
  }

  // Every other junction has one way in, and so hands its successors to one kept node.
  found.flow.successors.resize(kept.size());
  std::vector<Node> pending;
  std::vector<uint32_t> next;
  for (uint32_t from = 0; from < kept.size(); ++from) {
    next.clear();
    for (pending.push_back(kept[from]); !pending.empty();) {
      const Node node = pending.back();
      pending.pop_back();
      for (const Node successor : successors[node]) {
        if (number[successor] == kNone && matters[successor]) pending.push_back(successor);
        if (number[successor] != kNone && number[successor] != from) next.push_back(number[successor]);
      }
    }
    std::ranges::sort(next);
    found.flow.successors[from].assign(next.begin(), std::unique(next.begin(), next.end()));
  }
  return found;
}

}  // namespace nanscope::arithmetic
