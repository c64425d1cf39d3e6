#include "interpreter/warp.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "support/error.h"

namespace nanscope::interpreter {

using sass::Mod;
using sass::Operand;
using sass::OperandKind;

namespace {

constexpr int kReservedRegisters = 2;
constexpr uint32_t kMultiprocessors = 132;
constexpr unsigned kWarpSlotShift = 8;
constexpr unsigned kThreadYShift = 16;
constexpr unsigned kThreadZShift = 26;

// Half of all rubbish is NaN in every format, so that a check of a register that holds no value shows.
uint32_t rubbish(std::minstd_rand& random) {
  constexpr uint32_t kNanEverywhere = 0x7ff8'7ff8;
  const auto word = static_cast<uint32_t>(random() ^ (random() << 16U));
  return random() % 2 == 0 ? word : word | kNanEverywhere;
}

}  // namespace

Warp::Warp(Block& block, uint32_t first_thread)
    : block_(&block),
      first_thread_(first_thread),
      launched_(~Lanes{0} >> (kLanes - std::min<uint32_t>(kLanes, block.launch->threads - first_thread))),
      registers_(std::max(block.register_count - kReservedRegisters, 0)),
      stacks_(size_t{block.stack_bytes} * kLanes, std::byte{0xff}) {
  std::minstd_rand random(first_thread + block.launch->grid_id);
  const auto next = [&] { return rubbish(random); };
  for (auto& lanes : registers_) std::ranges::generate(lanes, next);
  std::ranges::generate(uniform_registers_, next);
  std::ranges::generate(predicates_, next);
  std::ranges::generate(uniform_predicates_, [&] { return random() % 2 == 0 ? 0 : ~Lanes{0}; });
}

size_t Warp::register_index(int index) const {
  if (static_cast<size_t>(index) >= registers_.size()) {
    throw Error("R{} is not available in a kernel of {} registers", index, block_->register_count);
  }
  return index;
}

uint32_t Warp::read(const Operand& operand, int lane, int word) const {
  switch (operand.kind) {
    case OperandKind::Register:
      return operand.index == sass::kRZ ? 0 : registers_[register_index(operand.index + word)][lane];
    case OperandKind::UniformRegister:
      return operand.index == sass::kURZ ? 0 : uniform_registers_.at(operand.index + word);
    case OperandKind::Immediate:
      return static_cast<uint32_t>(operand.value);
    case OperandKind::Special:
      return special(operand.index + (operand.index == sass::kRZ ? 0 : word), lane);
    case OperandKind::Constant: {
      const uint32_t offset = read(sass::reg(operand.index), lane) + read(sass::ureg(operand.uniform), lane) +
                              static_cast<uint32_t>(operand.value) + word * sizeof(uint32_t);
      const std::span<const std::byte> bank = block_->constant_banks.at(operand.bank);
      if (offset >= bank.size())
        throw Error("c[{}][{:#x}] is past the bank's {} bytes", operand.bank, offset, bank.size());
      uint32_t value = 0;
      std::memcpy(&value, &bank[offset], std::min(sizeof value, bank.size() - offset));
      return value;
    }
    default:
      throw Error("an operand of kind {} has no value", static_cast<int>(operand.kind));
  }
}

uint64_t Warp::read_pair(const Operand& operand, int lane) const {
  if (operand.kind == OperandKind::Register && operand.index != sass::kRZ && operand.index % 2 != 0) {
    throw Error("the pair at R{} is not aligned", operand.index);
  }
  return read(operand, lane) | uint64_t{read(operand, lane, 1)} << 32U;
}

Lanes Warp::lanes_where(const Operand& predicate) const {
  const bool uniform = predicate.kind == OperandKind::UniformPredicate;
  if (!uniform && predicate.kind != OperandKind::Predicate) throw Error("expected a predicate");
  const Lanes lanes =
      predicate.index == sass::kPT ? ~Lanes{0} : (uniform ? uniform_predicates_ : predicates_).at(predicate.index);
  return predicate.negated ? ~lanes : lanes;
}

bool Warp::test(const Operand& predicate, int lane) const { return (lanes_where(predicate) & lane_bit(lane)) != 0; }

void Warp::write(const Operand& operand, int lane, uint32_t value, int word) {
  if (operand.kind == OperandKind::UniformRegister) {
    if (operand.index != sass::kURZ) writes_.push_back({&uniform_registers_.at(operand.index + word), ~0U, value});
    return;
  }
  if (operand.kind != OperandKind::Register) throw Error("expected a register to write");
  if (operand.index != sass::kRZ)
    writes_.push_back({&registers_[register_index(operand.index + word)][lane], ~0U, value});
}

void Warp::write_pair(const Operand& operand, int lane, uint64_t value) {
  if (operand.index != sass::kRZ && operand.index % 2 != 0)
    throw Error("the pair at R{} is not aligned", operand.index);
  write(operand, lane, static_cast<uint32_t>(value));
  write(operand, lane, static_cast<uint32_t>(value >> 32U), 1);
}

void Warp::set(const Operand& predicate, int lane, bool value) {
  const bool uniform = predicate.kind == OperandKind::UniformPredicate;
  if (!uniform && predicate.kind != OperandKind::Predicate) throw Error("expected a predicate to write");
  if (predicate.index == sass::kPT) return;
  writes_.push_back({&(uniform ? uniform_predicates_ : predicates_).at(predicate.index),
                     uniform ? ~Lanes{0} : lane_bit(lane), value ? ~Lanes{0} : 0});
}

void Warp::commit() {
  for (const Write& write : writes_) *write.place = (*write.place & ~write.mask) | (write.value & write.mask);
  writes_.clear();
}

std::span<std::byte> Warp::local(int lane, uint32_t address, size_t size) {
  const uint32_t bottom = kStackTop - block_->stack_bytes;
  if (address < bottom || address + size > kStackTop) {
    throw Error("local address {:#x} is outside the stack, {:#x} to {:#x}", address, bottom, kStackTop);
  }
  return std::span(stacks_).subspan(size_t{block_->stack_bytes} * lane + (address - bottom), size);
}

std::span<std::byte> Warp::shared(uint32_t address, size_t size) const {
  if (address + size > block_->shared.size()) {
    throw Error("shared address {:#x} is past the block's {} bytes", address, block_->shared.size());
  }
  return std::span(block_->shared).subspan(address, size);
}

uint32_t Warp::special(uint8_t index, int lane) const {
  const Launch& launch = *block_->launch;
  const auto thread = coordinates(first_thread_ + lane, launch.threads, launch.block_yz);
  using enum sass::SpecialRegister;
  const Lanes below = lane_bit(lane) - 1;
  switch (static_cast<sass::SpecialRegister>(index)) {
    case LANEID:
      return lane;
    case VIRTID:
      return first_thread_ / kLanes << kWarpSlotShift | lane;
    case VIRTUALSMID:
      return block_->index % kMultiprocessors;
    case TID:
      return thread[0] | thread[1] << kThreadYShift | thread[2] << kThreadZShift;
    case TID_X:
    case TID_Y:
    case TID_Z:
      return thread.at(index - static_cast<int>(TID_X));
    case CTAID_X:
    case CTAID_Y:
    case CTAID_Z:
      return coordinates(block_->index, launch.blocks, launch.grid_yz).at(index - static_cast<int>(CTAID_X));
    case EQMASK:
      return lane_bit(lane);
    case LTMASK:
      return below;
    case LEMASK:
      return below | lane_bit(lane);
    case GTMASK:
      return ~(below | lane_bit(lane));
    case GEMASK:
      return ~below;
    case SWINHI:
      return kSharedWindow >> 32U;
    case LMEMHIOFF:
      return kStackTop - block_->stack_bytes;
    case CgaCtaId:
    case CgaSize:
    case Zero:
      return 0;
    default:
      throw Error("special register {} is not modelled", index);
  }
}

bool has_modifier(const sass::Instruction& instruction, std::string_view name) {
  return std::ranges::any_of(instruction.modifiers, [&](Mod modifier) { return sass::name(modifier) == name; });
}

bool compare(const sass::Instruction& instruction, long double a, long double b) {
  const bool unordered = std::isunordered(a, b);
  for (const Mod modifier : instruction.modifiers) {
    // clang-format off
    switch (modifier) {
      case Mod::F: return false;
      case Mod::T: return true;
      case Mod::LT: return a < b;
      case Mod::LE: return a <= b;
      case Mod::GT: return a > b;
      case Mod::GE: return a >= b;
      case Mod::EQ: return a == b;
      case Mod::NE: return !unordered && a != b;
      case Mod::LTU: return unordered || a < b;
      case Mod::LEU: return unordered || a <= b;
      case Mod::GTU: return unordered || a > b;
      case Mod::GEU: return unordered || a >= b;
      case Mod::EQU: return unordered || a == b;
      case Mod::NEU: return a != b;
      case Mod::NUM: return !unordered;
      case Mod::kNAN: return unordered;
      default: break;
    }
    // clang-format on
  }
  throw Error("it names no comparison");
}

bool combine(const sass::Instruction& instruction, bool comparison, bool predicate) {
  if (instruction.has(Mod::OR)) return comparison || predicate;
  if (instruction.has(Mod::XOR)) return comparison != predicate;
  return comparison && predicate;
}

}  // namespace nanscope::interpreter
