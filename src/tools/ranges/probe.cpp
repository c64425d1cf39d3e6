#include "tools/ranges/probe.h"

#include <algorithm>
#include <utility>

#include "rewrite/integer_code.h"
#include "rewrite/scratch.h"
#include "sass/logic_tables.h"
#include "tools/ranges/histogram.h"
#include "tools/ranges/keys.h"

namespace nanscope::ranges {
namespace {

using rewrite::Emitter;
using rewrite::kTrue;
using rewrite::kZero;
using rewrite::predicate_of;
using rewrite::unless;
using sass::imm;
using sass::Mod;
using sass::Op;
using sass::Operand;
using sass::pred;
using sass::reg;
using sass::RegisterSet;

constexpr uint32_t kIdleKey = kSpecialKeys - 1;

constexpr int kPairsPerTrack = 2;
// One track, the pair that all tracks share, and room to save a predicate.
constexpr int kFewestPairs = kPairsPerTrack + 2;
// So many counts repay saving registers for a second track.
constexpr size_t kLongPiece = 16;

// Writes one piece: tallies that have the same guard.
class PieceWriter {
 public:
  PieceWriter(Emitter& code, const rewrite::Spot& spot, const Stripes& stripes, std::span<const Tally> tallies,
              const RegisterSet& reserved)
      : code_(code), spot_(spot), stripes_(stripes), tallies_(tallies), scratch_(code, spot.point, reserved) {
    take_registers(reserved);
  }

  void write() {
    read_special(code_, reg(lower_lanes_), sass::SpecialRegister::LTMASK);
    read_special(code_, reg(stripe_), sass::SpecialRegister::VIRTUALSMID);
    KeyTracks keys;
    for (const Track& track : tracks_) keys.push_back({track.key(), reg(track.amount), track.flag});
    for (const Track& track : tracks_) {
      code_.move(track.address + 1, imm(stripes_.high_word()));
      code_.move(track.amount + 1, kZero);
    }
    for (size_t first = 0; first < tallies_.size(); first += tracks_.size()) {
      const auto on_each_track = [&](auto step) {
        for (size_t n = 0; n < tracks_.size() && first + n < tallies_.size(); ++n) {
          (this->*step)(tracks_[n], tallies_[first + n]);
        }
      };
      read_keys(code_, keys, tallies_.subspan(first));
      on_each_track(&PieceWriter::set_aside_idle_lanes);
      if (first == 0) stripes_.locate(code_, reg(stripe_), spot_.index, Histogram::kSubnormals);
      on_each_track(&PieceWriter::find_peers);
      on_each_track(&PieceWriter::count_peers);
      on_each_track(&PieceWriter::weigh);
      on_each_track(&PieceWriter::add_to_cell);
    }
    scratch_.restore(code_);
  }

 private:
  // The registers of one count. The low words serve for other things first.
  struct Track {
    uint8_t address = 0;
    uint8_t amount = 0;
    uint8_t flag = 0;

    Operand key() const { return reg(address); }
    Operand peers() const { return reg(amount); }
  };

  void take_registers(const RegisterSet& reserved) {
    const RegisterSet in_use = reserved | spot_.point.live;
    const int dead_pairs = runs_outside(in_use, 2, spot_);
    const int dead_singles = runs_outside(in_use, 1, spot_) - 2 * dead_pairs;
    int wanted = (dead_pairs - (dead_singles >= 2 ? 0 : 1)) / kPairsPerTrack;
    if (tallies_.size() >= kLongPiece && dead_pairs != 0 && runs_outside(reserved, 2, spot_) > 2 * kPairsPerTrack) {
      wanted = std::max(wanted, 2);
    }
    wanted = std::min({wanted, static_cast<int>(kMostTracks), static_cast<int>(tallies_.size())});

    std::optional<uint8_t> flag = scratch_.take_predicate();
    const bool saved_predicate = scratch_.saved_anything();
    while (flag) {
      tracks_.push_back({.address = scratch_.take_register(2), .amount = scratch_.take_register(2), .flag = *flag});
      flag = std::cmp_less(tracks_.size(), wanted) ? scratch_.take_dead_predicate() : std::nullopt;
    }
    // Two lone registers are dead more often than a pair is. But saved, they would fill two of the stack's four slots.
    const bool as_pair = saved_predicate || dead_singles == 0 || (tracks_.size() > 1 && scratch_.saved_anything());
    lower_lanes_ = scratch_.take_register(as_pair ? 2 : 1);
    stripe_ = as_pair ? static_cast<uint8_t>(lower_lanes_ + 1) : scratch_.take_register();
  }

  void set_aside_idle_lanes(const Track& track, const Tally& tally) {
    if (tally.guard.always()) return;
    code_.emit(Op::SEL, {}, {track.key(), track.key(), imm(kIdleKey), predicate_of(tally.guard)});
  }

  void find_peers(const Track& track, const Tally& /*tally*/) {
    code_.emit(Op::MATCH, {Mod::ANY}, {kTrue, track.peers(), track.key()});
  }

  // The flag says whether this lane keeps silent: a lower one speaks for it, or its guard is false.
  void count_peers(const Track& track, const Tally& tally) {
    test_bits(code_, track.flag, sass::kBoth, kZero, track.peers(), reg(lower_lanes_));
    if (!tally.guard.always()) {
      compare(code_, track.flag, Mod::EQ, track.key(), imm(kIdleKey), Mod::OR, pred(track.flag));
    }
    multiply_add(code_, reg(track.address), track.key(), imm(Stripes::kCellBytes), reg(stripe_));
    code_.emit(Op::POPC, {}, {reg(track.amount), track.peers()});
  }

  void weigh(const Track& track, const Tally& tally) {
    if (tally.weight != 1) multiply_add(code_, reg(track.amount), reg(track.amount), imm(tally.weight), kZero);
  }

  void add_to_cell(const Track& track, const Tally& tally) {
    const Operand cell =
        sass::memory(reg(track.address, 2), static_cast<int32_t>(tally.first_cell * Stripes::kCellBytes));
    Stripes::add_to_cell(code_, cell, track.amount, unless(track.flag));
  }

  Emitter& code_;
  const rewrite::Spot& spot_;
  const Stripes& stripes_;
  std::span<const Tally> tallies_;
  rewrite::Scratch scratch_;
  boost::container::static_vector<Track, kMostTracks> tracks_;
  uint8_t lower_lanes_ = 0;
  uint8_t stripe_ = 0;  // The low word of the address of its first cell for subnormals.
};

// Most guarded arithmetic is for rare cases, so a warp passes it by if no lane's guard holds.
void write_piece(const rewrite::Spot& spot, sass::Guard guard, const RegisterSet& reserved, const auto& write) {
  Emitter code = spot.open();
  const std::optional<uint8_t> any =
      guard.always() ? std::nullopt : rewrite::Scratch(code, spot.point, reserved).take_dead_predicate();
  if (any) {
    const rewrite::Label counting = code.new_label();
    const rewrite::Label done = code.new_label();
    compare(code, *any, Mod::EQ, kZero, kZero, Mod::AND, predicate_of(guard));
    code.branch_if_any(*any, counting, *any);
    Emitter aside = code.fork(rewrite::Stream::Stubs, counting);
    write(aside);
    aside.jump(done);
    code.bind(done);
  } else {
    write(code);
  }
  code.finish();
}

}  // namespace

bool ExponentProbe::plan(const rewrite::Program& program, rewrite::ProbeReads& reads) {
  plan_ = plan_exponents(program, range_);
  for (auto& [index, tallies] : plan_.before) {
    std::ranges::stable_sort(tallies, {}, [](const Tally& t) { return std::pair(t.guard.index, t.guard.negated); });
    for (const Tally& tally : tallies) reads[index] |= tally.reads();
  }
  block_tables_ = choose_block_tables(program, plan_, shared_room_);
  return !plan_.tables.empty();
}

void ExponentProbe::take_uniforms(rewrite::SpareUniforms& spare) {
  block_counters_.reset();
  const std::optional<uint8_t> base = has_tables_ ? spare.take() : std::nullopt;
  if (base) block_counters_.emplace(block_tables_, stripes_, *base);
}

void ExponentProbe::prologue(Emitter& code) {
  if (block_counters_) block_counters_->write_prologue(code, shared_room_.static_bytes);
}

void ExponentProbe::before(const rewrite::Spot& spot) {
  if (block_counters_) block_counters_->enter(spot);
  if (const auto found = plan_.before.find(spot.index); found != plan_.before.end()) count(spot, found->second, {});
  if (block_counters_) block_counters_->before_exit(spot);
}

void ExponentProbe::after(const rewrite::Spot& spot) {
  const auto found = plan_.after.find(spot.index);
  if (found == plan_.after.end()) return;
  count(spot, found->second, spot.instruction().writes);
}

// A piece cannot borrow the registers that it reads, so it takes only as many tallies as leave it enough.
void ExponentProbe::count(const rewrite::Spot& spot, std::vector<Tally> all, const RegisterSet& kept) const {
  const auto is_in_block = [&](const Tally& tally) {
    return block_counters_ && block_tables_.table_for(spot.index, tally) != nullptr;
  };
  std::ranges::stable_partition(all, is_in_block);
  for (std::span<const Tally> tallies = all; !tallies.empty();) {
    const Tally& first = tallies.front();
    RegisterSet reserved = kept | first.reads();
    size_t taken = 1;
    for (; taken < tallies.size(); ++taken) {
      const Tally& next = tallies[taken];
      if (next.guard != first.guard || is_in_block(next) != is_in_block(first)) break;
      if (runs_outside(reserved | next.reads(), 2, spot) < kFewestPairs) break;
      reserved |= next.reads();
    }
    const std::span<const Tally> piece = tallies.first(taken);
    write_piece(spot, first.guard, reserved, [&](Emitter& code) {
      if (block_counters_ && is_in_block(first)) return block_counters_->count(code, spot, piece, reserved);
      PieceWriter(code, spot, stripes_, piece, reserved).write();
    });
    tallies = tallies.subspan(taken);
  }
}

}  // namespace nanscope::ranges
