#include "tools/ranges/probe.h"

#include <algorithm>
#include <utility>

#include "probes/codegen/operand_access.h"
#include "rewrite/integer_code.h"
#include "rewrite/scratch.h"
#include "sass/logic_tables.h"
#include "tools/ranges/histogram.h"

namespace nanscope::ranges {
namespace {

using rewrite::Emitter;
using rewrite::kTrue;
using rewrite::kZero;
using rewrite::unless;
using rewrite::when;
using sass::imm;
using sass::Mod;
using sass::Op;
using sass::Operand;
using sass::pred;
using sass::reg;
using sass::RegisterSet;

constexpr int kWordBits = 32;
constexpr uint32_t kCellBytes = sizeof(uint64_t);
constexpr uint32_t kCacheLineBytes = 128;

// A lane's key is its exponent field, which is its cell's distance from the subnormals'. The field of a zero is even
// and that of a NaN odd, so one OR takes each to its own cell.
constexpr auto kSpecialKeys = static_cast<uint32_t>(Histogram::kZeros - Histogram::kSubnormals);
static_assert((kSpecialKeys | 1U) == static_cast<uint32_t>(Histogram::kNans - Histogram::kSubnormals));
constexpr uint32_t kIdleKey = kSpecialKeys - 1;

// A count is a chain of some 130 cycles, so several run side by side where registers allow.
constexpr int kMostTracks = 4;
constexpr int kPairsPerTrack = 2;
// One track, the pair that all tracks share, and room to save a predicate.
constexpr int kFewestPairs = kPairsPerTrack + 2;
// So many counts repay saving registers for a second track.
constexpr size_t kLongPiece = 16;

// Where a value's bits are in its word, or in a double's high word.
struct Fields {
  uint32_t magnitude = 0;
  uint32_t largest_number = 0;  // A magnitude above this is NaN.
  uint32_t exponent_shift = 0;
};

Fields fields_of(const arithmetic::Value& value) {
  const Encoding& encoding = encoding_of(value.format);
  const int width = std::min(kWordBits, 1 + encoding.exponent_bits + encoding.fraction_bits);
  const auto fraction_bits = static_cast<uint32_t>(width - 1 - encoding.exponent_bits);
  const auto lowest_bit = static_cast<uint32_t>(value.element * width);
  const uint32_t magnitude = (1U << static_cast<uint32_t>(width - 1)) - 1;
  const uint32_t largest = encoding.has_infinity ? magnitude >> fraction_bits << fraction_bits : magnitude - 1;
  return {magnitude << lowest_bit, largest << lowest_bit, fraction_bits + lowest_bit};
}

// The registers, or aligned pairs, that inserted code could write.
int runs_outside(const RegisterSet& taken, int length, const rewrite::Spot& spot) {
  const RegisterSet avoid = taken | spot.context.analysis.untouchable();
  int runs = 0;
  for (int last = length - 1; last < spot.point.register_limit; last += length) {
    if (!avoid.contains(sass::register_slot(last)) && !avoid.contains(sass::register_slot(last - length + 1))) ++runs;
  }
  return runs;
}

Operand predicate_of(sass::Guard guard) { return guard.negated ? negated(pred(guard.index)) : pred(guard.index); }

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
    for (const Track& track : tracks_) {
      code_.move(track.address + 1, imm(static_cast<uint32_t>(stripes_.address >> kWordBits)));
      code_.move(track.amount + 1, kZero);
    }
    for (size_t first = 0; first < tallies_.size(); first += tracks_.size()) {
      const auto on_each_track = [&](auto step) {
        for (size_t n = 0; n < tracks_.size() && first + n < tallies_.size(); ++n) {
          (this->*step)(tracks_[n], tallies_[first + n]);
        }
      };
      on_each_track(&PieceWriter::read_magnitude);
      on_each_track(&PieceWriter::read_exponent);
      on_each_track(&PieceWriter::set_aside_special_values);
      if (first == 0) locate_stripe();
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
    Operand magnitude() const { return reg(amount); }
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
    wanted = std::min({wanted, kMostTracks, static_cast<int>(tallies_.size())});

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

  void test_bits(Operand nonzero, Operand result, Operand a, Operand b, Operand c, uint32_t table) {
    code_.emit(Op::LOP3, {Mod::LUT}, {nonzero, result, a, b, c, imm(table), negated(kTrue)});
  }
  Operand in_register(Operand word, Operand spare) {
    if (word.kind == sass::OperandKind::Register) return word;
    code_.move(spare.index, word);
    return spare;
  }

  // Each piece shifts the stripes, so that no multiprocessor is stuck with a busy part of the cache.
  void locate_stripe() {
    const Operand stripe = reg(stripe_);
    add(code_, stripe, stripe, imm(spot_.index));
    bit_and(code_, stripe, stripe, imm(stripes_.count - 1));
    multiply_add(code_, stripe, stripe, imm(stripes_.bytes), kZero);
    add(code_, stripe, stripe, imm(static_cast<uint32_t>(stripes_.address + Histogram::kSubnormals * kCellBytes)));
  }

  // The flag says whether it is not zero. A double's low word becomes one bit of its high word.
  void read_magnitude(const Track& track, const Tally& tally) {
    Operand low_bit = kZero;
    if (tally.value.format == arithmetic::Format::F64) {
      low_bit = track.key();
      const Operand low = in_register(probes::low_word(tally.value), low_bit);
      compare(code_, track.flag, Mod::EQ, low, kZero);
      code_.emit(Op::SEL, {}, {low_bit, kZero, imm(1), pred(track.flag)});
    }
    const Operand word = in_register(probes::top_word(tally.value), track.magnitude());
    test_bits(pred(track.flag), track.magnitude(), word, imm(fields_of(tally.value).magnitude), low_bit,
              sass::kBothOrThird);
  }

  // The flag says whether it is zero or NaN.
  void read_exponent(const Track& track, const Tally& tally) {
    const Fields fields = fields_of(tally.value);
    compare(code_, track.flag, Mod::GT, track.magnitude(), imm(fields.largest_number), Mod::OR,
            negated(pred(track.flag)));
    shift_right(code_, track.key(), track.magnitude(), imm(fields.exponent_shift));
  }

  void set_aside_special_values(const Track& track, const Tally& tally) {
    logic(code_, sass::kEither, track.key(), track.key(), imm(kSpecialKeys), when(track.flag));
    if (tally.guard.always()) return;
    code_.emit(Op::SEL, {}, {track.key(), track.key(), imm(kIdleKey), predicate_of(tally.guard)});
  }

  void find_peers(const Track& track, const Tally& /*tally*/) {
    code_.emit(Op::MATCH, {Mod::ANY}, {kTrue, track.peers(), track.key()});
  }

  // The flag says whether this lane keeps silent: a lower one speaks for it, or its guard is false.
  void count_peers(const Track& track, const Tally& tally) {
    test_bits(pred(track.flag), kZero, track.peers(), reg(lower_lanes_), kZero, sass::kBoth);
    if (!tally.guard.always()) {
      compare(code_, track.flag, Mod::EQ, track.key(), imm(kIdleKey), Mod::OR, pred(track.flag));
    }
    multiply_add(code_, reg(track.address), track.key(), imm(kCellBytes), reg(stripe_));
    code_.emit(Op::POPC, {}, {reg(track.amount), track.peers()});
  }

  void weigh(const Track& track, const Tally& tally) {
    if (tally.weight != 1) multiply_add(code_, reg(track.amount), reg(track.amount), imm(tally.weight), kZero);
  }

  void add_to_cell(const Track& track, const Tally& tally) {
    const Operand cell = sass::memory(reg(track.address, 2), static_cast<int32_t>(tally.first_cell * kCellBytes));
    code_.emit(rewrite::global_reduction(code_.sm()), {Mod::E, Mod::ADD, Mod::k64, Mod::STRONG, Mod::GPU},
               {cell, reg(track.amount, 2)}, unless(track.flag));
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
void write_piece(const rewrite::Spot& spot, const Stripes& stripes, std::span<const Tally> tallies,
                 const RegisterSet& reserved) {
  Emitter code = spot.open();
  const sass::Guard guard = tallies.front().guard;
  const std::optional<uint8_t> any =
      guard.always() ? std::nullopt : rewrite::Scratch(code, spot.point, reserved).take_dead_predicate();
  if (any) {
    const rewrite::Label counting = code.new_label();
    const rewrite::Label done = code.new_label();
    compare(code, *any, Mod::EQ, kZero, kZero, Mod::AND, predicate_of(guard));
    code.branch_if_any(*any, counting, *any);
    Emitter aside = code.fork(rewrite::Stream::Stubs, counting);
    PieceWriter(aside, spot, stripes, tallies, reserved).write();
    aside.jump(done);
    code.bind(done);
  } else {
    PieceWriter(code, spot, stripes, tallies, reserved).write();
  }
  code.finish();
}

}  // namespace

uint32_t Stripes::bytes_for(uint32_t cell_count) {
  return (cell_count * kCellBytes + kCacheLineBytes - 1) / kCacheLineBytes * kCacheLineBytes;
}

bool Stripes::place_in(uint64_t start, uint64_t room) {
  address = std::max(start, (start + size() - 1) >> kWordBits << kWordBits);
  return address + size() <= start + room;
}

bool ExponentProbe::plan(const rewrite::Program& program, rewrite::ProbeReads& reads) {
  plan_ = plan_exponents(program, range_);
  for (auto& [index, tallies] : plan_.before) {
    std::ranges::stable_sort(tallies, {}, [](const Tally& t) { return std::pair(t.guard.index, t.guard.negated); });
    for (const Tally& tally : tallies) reads[index] |= tally.reads();
  }
  return !plan_.tables.empty();
}

void ExponentProbe::before(const rewrite::Spot& spot) {
  if (const auto found = plan_.before.find(spot.index); found != plan_.before.end()) count(spot, found->second, {});
}

void ExponentProbe::after(const rewrite::Spot& spot) {
  const auto found = plan_.after.find(spot.index);
  if (found == plan_.after.end()) return;
  count(spot, found->second, spot.instruction().writes);
}

// A piece cannot borrow the registers that it reads, so it takes only as many tallies as leave it enough.
void ExponentProbe::count(const rewrite::Spot& spot, std::span<const Tally> tallies, const RegisterSet& kept) const {
  while (!tallies.empty()) {
    RegisterSet reserved = kept | tallies.front().reads();
    size_t taken = 1;
    for (; taken < tallies.size() && tallies[taken].guard == tallies.front().guard; ++taken) {
      if (runs_outside(reserved | tallies[taken].reads(), 2, spot) < kFewestPairs) break;
      reserved |= tallies[taken].reads();
    }
    write_piece(spot, stripes_, tallies.first(taken), reserved);
    tallies = tallies.subspan(taken);
  }
}

}  // namespace nanscope::ranges
