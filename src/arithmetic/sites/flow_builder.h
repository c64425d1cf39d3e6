// Collects sites and edges over every half-word of a kernel, and keeps the few that an exceptional value can reach.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "arithmetic/sites/sites.h"
#include "arithmetic/values/adjacency.h"

namespace nanscope::arithmetic {

using Node = uint32_t;

class FlowBuilder {
 public:
  // The first nodes are junctions that the caller numbers.
  explicit FlowBuilder(size_t junctions) : nodes_(static_cast<Node>(junctions)) {}

  Node add_junction() { return nodes_++; }
  Node add_unwatched_store();
  Node add_site(const Site& site);
  void mark_crossing(Node junction) { crossings_.push_back(junction); }
  void mark_guessed(Node store) { guessed_stores_.push_back(store); }
  // Either end may be kNone.
  void connect(Node from, Node to) {
    if (from != kNone && to != kNone) edges_.push_back({from, to});
  }

  size_t size() const { return nodes_; }
  std::span<const Edge> edges() const { return edges_; }
  std::span<const Site> sites() const { return sites_; }
  // The formats in which an exceptional value may get to each node, over the edges so far and `more`. A site, and a
  // junction that has a `format_of` its own, passes on only that one.
  std::vector<Formats> formats_reaching(std::span<const Edge> more,
                                        const std::function<std::optional<Format>(Node)>& format_of) const;

  // Drops the Swallow, Select, Store and Trap sites that nothing flows to, and the junctions that decide nothing.
  Sites finish() const;

 private:
  std::vector<Node> starts() const;
  std::vector<uint32_t> sorted_sites(const std::vector<bool>& reached) const;

  Node nodes_ = 0;
  std::vector<Site> sites_;
  std::vector<Node> site_nodes_;
  std::vector<Node> unwatched_stores_;
  std::vector<Node> crossings_;
  std::vector<Node> guessed_stores_;
  std::vector<Edge> edges_;
};

}  // namespace nanscope::arithmetic
