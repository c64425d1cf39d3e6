// Loads, stores and atomics. Lanes go one after another, so each is atomic.
#include <algorithm>

#include "interpreter/lane.h"
#include "support/error.h"

namespace nanscope::interpreter {
namespace {

using sass::Mod;
using sass::Op;

constexpr size_t kWord = sizeof(uint32_t);

size_t access_bytes(const Lane& lane) {
  if (lane.has(Mod::U8) || lane.has(Mod::S8)) return 1;
  if (lane.has(Mod::U16) || lane.has(Mod::S16)) return 2;
  if (lane.has(Mod::k64) || lane.has(Mod::U64) || lane.has(Mod::S64) || lane.has(Mod::F64)) return 2 * kWord;
  return lane.has(Mod::k128) ? 4 * kWord : kWord;
}

uint64_t address_of(const Lane& lane) {
  const sass::Operand& operand = lane.source(0);
  const sass::Operand base = sass::reg(operand.index);
  const sass::Operand uniform =
      sass::ureg(operand.addressing == sass::Addressing::Uniform ? operand.uniform : sass::kURZ);
  if (!lane.has(Mod::E)) {
    return static_cast<uint32_t>(lane.warp.read(base, lane.index) + lane.warp.read(uniform, lane.index) +
                                 operand.value);
  }
  const uint64_t first = operand.count == 2 ? lane.warp.read_pair(base, lane.index) : lane.warp.read(base, lane.index);
  return first + lane.warp.read_pair(uniform, lane.index) + operand.value;
}

bool is_in(uint64_t window, uint64_t address) { return address - window < kWindowBytes; }

std::span<std::byte> accessed(const Lane& lane) {
  const size_t size = access_bytes(lane);
  const uint64_t address = address_of(lane);
  if (address % size != 0)
    throw Error("lane {} accesses {} bytes at {:#x}, which is not aligned", lane.index, size, address);
  const Op op = lane.instruction.op;
  const bool generic = op == Op::LD || op == Op::ST || op == Op::ATOM || op == Op::RED;
  const auto offset = static_cast<uint32_t>(generic ? address % kWindowBytes : address);
  if (op == Op::LDS || op == Op::STS || op == Op::ATOMS || (generic && is_in(kSharedWindow, address))) {
    return lane.warp.shared(offset, size);
  }
  if (op == Op::LDL || op == Op::STL || (generic && is_in(kLocalWindow, address))) {
    return lane.warp.local(lane.index, offset, size);
  }
  return lane.warp.block().module->device().bytes(address, size);
}

void check_alignment(const sass::Operand& data, size_t bytes) {
  if (data.index != sass::kRZ && bytes > kWord && data.index % (bytes / kWord) != 0) {
    throw Error("R{} is not aligned for {} bytes", data.index, bytes);
  }
}

void load(const Lane& lane) {
  std::array<uint32_t, 4> words{};
  const size_t size = access_bytes(lane);
  check_alignment(*lane.results.at(0), size);
  if (lane.conditions.empty() || lane.condition(0)) std::memcpy(words.data(), accessed(lane).data(), size);
  if (lane.has(Mod::S8)) words[0] = static_cast<int8_t>(words[0]);
  if (lane.has(Mod::S16)) words[0] = static_cast<int16_t>(words[0]);
  for (int i = 0; i * kWord < size; ++i) lane.warp.write(*lane.results[0], lane.index, words.at(i), i);
}

void store(const Lane& lane) {
  std::array<uint32_t, 4> words{};
  const std::span<std::byte> place = accessed(lane);
  check_alignment(lane.source(1), place.size());
  for (int i = 0; i * kWord < place.size(); ++i) words.at(i) = lane.warp.read(lane.source(1), lane.index, i);
  std::memcpy(place.data(), words.data(), place.size());
}

uint64_t sum(NumberFormat format, uint64_t a, uint64_t b) {
  return multiply_add(format, format.decode(a), 1, format.decode(b), Rounding::Nearest);
}

uint64_t updated(const Lane& lane, uint64_t old, uint64_t value) {
  if (lane.has(Mod::F32)) return kF32.flush(sum(kF32, kF32.flush(old), kF32.flush(value)));
  if (lane.has(Mod::F64)) return sum(kF64, old, value);
  if (lane.has(Mod::F16x2) || lane.has(Mod::BF16x2)) {
    const NumberFormat format = lane.has(Mod::F16x2) ? kF16 : kBf16;
    return sum(format, old, value) | sum(format, old >> format.bits(), value >> format.bits()) << format.bits();
  }
  if (lane.has(Mod::ADD)) return old + value;
  if (lane.has(Mod::EXCH)) return value;
  if (lane.has(Mod::AND)) return old & value;
  if (lane.has(Mod::OR)) return old | value;
  if (lane.has(Mod::XOR)) return old ^ value;
  if (lane.has(Mod::INC)) return old >= value ? 0 : old + 1;
  const bool less = lane.has(Mod::S32) ? static_cast<int32_t>(value) < static_cast<int32_t>(old) : value < old;
  if (lane.has(Mod::MIN) || lane.has(Mod::MAX)) return less == lane.has(Mod::MIN) ? value : old;
  throw Error("this atomic operation is not modelled");
}

void atomic(const Lane& lane) {
  const std::span<std::byte> place = accessed(lane);
  const bool wide = place.size() > kWord;
  const auto operand = [&](size_t n) { return wide ? lane.pair(n) : lane.word(n); };
  uint64_t old = 0;
  std::memcpy(&old, place.data(), place.size());
  uint64_t next = old + 1;
  if (lane.has(Mod::CAS) || lane.has(Mod::CAST)) {
    next = old == operand(1) ? operand(2) : old;
  } else if (!lane.has(Mod::POPC)) {
    next = updated(lane, old, operand(1));
  }
  std::memcpy(place.data(), &next, place.size());
  lane.give_flag(0, true);
  if (lane.results.empty()) return;
  if (lane.has(Mod::CAST)) return lane.give(old == operand(1) ? 1 : 0);
  wide ? lane.give_pair(old) : lane.give(old);
}

void query_space(const Lane& lane) {
  const bool shared = is_in(kSharedWindow, address_of(lane));
  const bool local = is_in(kLocalWindow, address_of(lane));
  lane.give_flag(0, lane.has("S") ? shared : lane.has(Mod::L) ? local : !shared && !local);
}

// It is done at once, within the block, and signals no barrier.
void bulk_copy(const Lane& lane) {
  constexpr size_t kUnitBytes = 16;
  const size_t size = static_cast<uint16_t>(lane.word(2)) * kUnitBytes;
  const auto end = [&](size_t n) {
    const sass::Operand address = sass::ureg(lane.source(n).uniform);
    if (lane.instruction.modifiers[n] != Mod::G) return lane.warp.shared(lane.warp.read(address, lane.index), size);
    return lane.warp.block().module->device().bytes(lane.warp.read_pair(address, lane.index), size);
  };
  std::ranges::copy(end(1), end(0).begin());
}

LaneOperation memory_operation_for(Op op) {
  using enum Op;
  // clang-format off
  switch (op) {
    case LD: case LDG: case LDL: case LDS: return load;
    case ST: case STG: case STL: case STS: return store;
    case ATOM: case ATOMG: case ATOMS: case RED: case REDG: return atomic;
    case QSPC: return query_space;
    case UBLKCP: return bulk_copy;
    case UBLKPF: return [](const Lane& /*lane*/) {};
    default: return nullptr;
  }
  // clang-format on
}

}  // namespace

bool execute_memory(Warp& warp, const sass::Instruction& instruction, Lanes lanes) {
  return execute_in_each(warp, instruction, lanes, memory_operation_for(instruction.op));
}

}  // namespace nanscope::interpreter
