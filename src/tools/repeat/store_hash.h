// Makes a kernel add up a hash of each value that it stores, so that neither their order nor base addresses count.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "probes/add_on.h"

namespace nanscope::repeat {

// The sums of the launches that have not been read yet, by grid id. Each is spread over stripes, since one word would
// be a queue for the whole device.
struct SumTable {
  static constexpr uint32_t kSlots = 1U << 14U;
  static constexpr uint32_t kStripes = 64;
  // A page has so many slots in each stripe, which puts the stripes in different parts of the L2 cache.
  static constexpr uint32_t kSlotsInPage = 256;
  static constexpr uint32_t kWordsInPage = kStripes * kSlotsInPage;
};

class StoreHash final : public probes::AddOn {
 public:
  // With `keeps_stores_apart`, each instruction also has a word of its own, and so have those for shared memory.
  explicit StoreHash(bool keeps_stores_apart) : keeps_stores_apart_(keeps_stores_apart) {}

  bool plan(const rewrite::Program& program, rewrite::ProbeReads& reads) override;
  void take_uniforms(rewrite::SpareUniforms& spare) override;
  std::optional<int> stack_bytes() const override { return 0; }
  void prologue(rewrite::Emitter& code) override;
  void before(const rewrite::Spot& spot) override;

  void bind(uint64_t table, uint64_t each_store) { std::tie(table_, each_store_) = std::pair(table, each_store); }

  // In the program's order.
  const std::vector<rewrite::Index>& stores() const { return stores_; }
  // Its first atomic sum of floating-point values, or compare-and-swap loop.
  std::optional<rewrite::Index> first_sum() const { return first_sum_; }
  // The words of its arguments that it reads. Unread ones may be padding, with any bytes in it.
  const std::set<size_t>& argument_words() const { return argument_words_; }

 private:
  void note_arguments(const sass::Instruction& instruction, sass::Sm sm);
  void hash_store(const rewrite::Spot& spot);
  void hand_in_sum(const rewrite::Spot& spot) const;

  bool keeps_stores_apart_;
  bool has_warp_sums_ = false;
  std::vector<rewrite::Index> stores_;
  std::set<rewrite::Index> results_;  // Those of the stores that count towards the launch's sum.
  std::optional<rewrite::Index> first_sum_;
  std::set<size_t> argument_words_;
  // Uniform registers: the warp's sum so far, and one for a single store's. Without them each lane adds to memory.
  std::optional<uint8_t> sum_;
  uint8_t part_ = 0;
  uint64_t table_ = 0;
  uint64_t each_store_ = 0;
};

}  // namespace nanscope::repeat
