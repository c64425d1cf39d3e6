// Lists of neighbours for a fixed set of edges, in two flat arrays.
#pragma once

#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace nanscope::arithmetic {

inline constexpr uint32_t kNone = UINT32_MAX;

struct Edge {
  uint32_t from = 0;
  uint32_t to = 0;
};

class Adjacency {
 public:
  enum class Direction : uint8_t { Forward, Backward };

  Adjacency() = default;

  // Each list keeps the order of `edges`.
  Adjacency(size_t nodes, std::span<const Edge> edges, Direction direction = Direction::Forward)
      : starts_(nodes + 2), neighbours_(edges.size()) {
    const bool forward = direction == Direction::Forward;
    for (const Edge& edge : edges) ++starts_[size_t{forward ? edge.from : edge.to} + 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (const Edge& edge : edges) {
      neighbours_[starts_[size_t{forward ? edge.from : edge.to} + 1]++] = forward ? edge.to : edge.from;
    }
  }

  std::span<const uint32_t> operator[](uint32_t node) const {
    return std::span(neighbours_).subspan(starts_[node], starts_[node + 1] - starts_[node]);
  }

  // Marks `pending`, and all that can be reached from there.
  std::vector<bool> reach(std::vector<uint32_t> pending) const {
    std::vector<bool> reached(starts_.size() - 2);
    for (const uint32_t node : pending) reached[node] = true;
    while (!pending.empty()) {
      const uint32_t node = pending.back();
      pending.pop_back();
      for (const uint32_t next : (*this)[node]) {
        if (!reached[next]) pending.push_back(next);
        reached[next] = true;
      }
    }
    return reached;
  }

 private:
  std::vector<uint32_t> starts_;
  std::vector<uint32_t> neighbours_;
};

}  // namespace nanscope::arithmetic
