// Control flow. A warp is a stack of fragments, each a set of lanes at one address. A branch may split a fragment, and
// only BSYNC and WARPSYNC join two, so code that relies on any other reconvergence fails here.
#include <algorithm>
#include <cstdio>
#include <deque>

#include "interpreter/device.h"
#include "interpreter/scoreboards.h"
#include "interpreter/warp.h"
#include "sass/launch_constants.h"
#include "support/error.h"

namespace nanscope::interpreter {
namespace {

using sass::Instruction;
using sass::Mod;
using sass::Op;
using sass::Operand;
using sass::OperandKind;

constexpr uint64_t kStepsInTurn = 4096;
constexpr size_t kConvergenceBarriers = 16;
constexpr size_t kReservedSharedBytes = 1024;

// Places in constant bank 0 that only compiled code reads.
constexpr size_t kBlockSize = 0x0;
constexpr size_t kGridSize = 0xc;
constexpr size_t kBlackwellBlockSize = 0x360;
constexpr size_t kBlackwellGridSize = 0x370;
constexpr size_t kSharedBase = 0x18;

enum class Wait : uint8_t { None, Convergence, Lanes, Block };

struct Fragment {
  Lanes lanes = 0;
  uint64_t address = 0;
  Wait wait = Wait::None;
  uint32_t awaited = 0;  // A convergence barrier's number, or lanes.
};

const Operand* find_operand(const Instruction& instruction, OperandKind kind) {
  const auto found = std::ranges::find(instruction.operands, kind, &Operand::kind);
  return found == instruction.operands.end() ? nullptr : &*found;
}

class Sequencer {
 public:
  Sequencer(Block& block, uint32_t first_thread, uint64_t entry)
      : warp_(block, first_thread), alive_(warp_.launched()), fragments_{{.lanes = alive_, .address = entry}} {}

  bool finished() const { return alive_ == 0; }

  // Runs until every lane has exited or waits for the block.
  void run(uint64_t& steps) {
    while (select_fragment()) {
      const Launch& launch = *warp_.block().launch;
      if (++steps > launch.most_steps) throw Error("no end after {} instructions", launch.most_steps);
      if (steps % kStepsInTurn == 0 && launch.take_turns) launch.take_turns();
      step();
    }
    for (const Fragment& fragment : fragments_) {
      if (fragment.wait == Wait::Block) continue;
      throw Error("lanes {:#010x} wait for ever at {}", fragment.lanes, place(fragment.address - sass::kWordBytes));
    }
  }

  void pass_block_barrier() {
    for (Fragment& fragment : fragments_) fragment.wait = Wait::None;
  }

 private:
  std::string place(uint64_t address) const {
    const Module::Code& code = warp_.block().module->code_at(address);
    return fmt::format("{}+{:#x}", code.function.name, address - code.address);
  }

  // Brings a fragment that can run to the top of the stack.
  bool select_fragment() {
    if (!fragments_.empty() && fragments_.back().wait == Wait::None && fragments_.back().lanes != 0) return true;
    std::erase_if(fragments_, [](const Fragment& fragment) { return fragment.lanes == 0; });
    release_waiters();
    if (has_saved_barriers_) release_stalled();
    const auto ready =
        std::find_if(fragments_.rbegin(), fragments_.rend(), [](auto& f) { return f.wait == Wait::None; });
    if (ready == fragments_.rend()) return false;
    std::rotate(std::prev(ready.base()), ready.base(), fragments_.end());
    return true;
  }

  void release_waiters() {
    for (size_t i = 0; i < fragments_.size(); ++i) {
      const Fragment first = fragments_[i];
      if (first.wait != Wait::Convergence && first.wait != Wait::Lanes) continue;
      const auto waits_too = [&](const Fragment& f) { return f.wait == first.wait && f.awaited == first.awaited; };
      Lanes arrived = 0;
      for (const Fragment& fragment : fragments_) arrived |= waits_too(fragment) ? fragment.lanes : 0;
      const Lanes expected = first.wait == Wait::Lanes ? first.awaited : barriers_.at(first.awaited);
      if ((expected & alive_ & ~arrived) != 0) continue;

      if (first.wait == Wait::Convergence) barriers_.at(first.awaited) = 0;
      std::map<uint64_t, Lanes> joined;
      for (const Fragment& fragment : fragments_) {
        if (waits_too(fragment)) joined[fragment.address] |= fragment.lanes;
      }
      std::erase_if(fragments_, waits_too);
      for (const auto& [address, lanes] : joined) fragments_.push_back({.lanes = lanes, .address = address});
      return;
    }
  }

  // A barrier that a callee has saved misses what other lanes do to it, and may then wait for lanes that never come.
  // Convergence is only for speed, so one fragment goes on alone.
  void release_stalled() {
    if (std::ranges::count(fragments_, Wait::None, &Fragment::wait) != 0) return;
    const auto stalled = std::ranges::find(fragments_, Wait::Convergence, &Fragment::wait);
    if (stalled == fragments_.end()) return;
    barriers_.at(stalled->awaited) &= ~stalled->lanes;
    stalled->wait = Wait::None;
  }

  sass::Sm sm() const { return warp_.block().module->cubin().sm(); }

  void step() {
    const uint64_t address = fragments_.back().address;
    if (code_ == nullptr || address - code_->address >= code_->decoded.size() * sass::kWordBytes) {
      code_ = &warp_.block().module->code_at(address);
    }
    const auto offset = static_cast<uint32_t>(address - code_->address);
    std::optional<Instruction>& instruction = code_->decoded[offset / sass::kWordBytes];
    try {
      if (offset % sass::kWordBytes != 0) throw Error("the address is not aligned");
      if (!instruction) instruction = sass::decode(code_->function.code[offset / sass::kWordBytes], sm());
      execute(*instruction, offset);
    } catch (const Error& error) {
      throw Error("{}: {}: {}", place(address), instruction ? sass::to_string(*instruction, sm(), offset) : "?",
                  error.what());
    }
  }

  void execute(const Instruction& instruction, uint32_t offset) {
    const sass::Guard guard = instruction.guard;
    const Operand predicate{.kind = guard.uniform ? OperandKind::UniformPredicate : OperandKind::Predicate,
                            .index = guard.index,
                            .negated = guard.negated};
    const Lanes lanes = fragments_.back().lanes & warp_.lanes_where(predicate);
    fragments_.back().address += sass::kWordBytes;
    scoreboards_.issue(instruction, lanes);
    const auto& watch = warp_.block().launch->watch;
    if (watch) watch(warp_, instruction, lanes, false);
    const bool known = execute_control(instruction, lanes, offset) || execute_integer(warp_, instruction, lanes) ||
                       execute_floating(warp_, instruction, lanes) || execute_memory(warp_, instruction, lanes) ||
                       execute_collective(warp_, instruction, lanes) ||
                       execute_tensor_memory(warp_, instruction, lanes);
    if (!known) throw Error("the interpreter does not know this instruction");
    warp_.commit();
    if (watch) watch(warp_, instruction, lanes, true);
    if (warp_.block().launch->trace) trace(instruction, lanes, offset);
  }

  void trace(const Instruction& instruction, Lanes lanes, uint32_t offset) const {
    std::string line = fmt::format("{:04x} {:08x} {:60}", offset, lanes, sass::to_string(instruction, sm(), offset));
    for (const Operand& operand : instruction.operands) {
      if (!operand.is_result || lanes == 0) continue;
      if (operand.kind == OperandKind::Predicate) {
        if (operand.index != sass::kPT) line += fmt::format(" P={:08x}", warp_.lanes_where(operand));
      } else if (operand.kind == OperandKind::Register || operand.kind == OperandKind::UniformRegister) {
        for (int word = 0; word < operand.count; ++word) {
          line += fmt::format(" {:08x}", warp_.read(operand, std::countr_zero(lanes), word));
        }
      }
    }
    fmt::print(stderr, "{}\n", line);
  }

  // Takes `lanes` out of the running fragment, to go on as `how` says.
  void split(Lanes lanes, Fragment how) {
    if (lanes == 0) return;
    how.lanes = lanes;
    const auto running = std::find_if(fragments_.rbegin(), fragments_.rend(), [&](auto& f) { return f.lanes & lanes; });
    running->lanes &= ~lanes;
    if (running->lanes == 0) fragments_.erase(std::prev(running.base()));
    fragments_.push_back(how);
  }

  // The lanes in which the instruction's own predicate operands hold.
  Lanes condition(const Instruction& instruction) const {
    Lanes lanes = ~Lanes{0};
    for (const Operand& operand : instruction.operands) {
      const bool is_predicate = operand.kind == OperandKind::Predicate || operand.kind == OperandKind::UniformPredicate;
      if (is_predicate) lanes &= warp_.lanes_where(operand);
    }
    return lanes;
  }

  Lanes lane_mask(const Instruction& instruction, int lane) const {
    for (const OperandKind kind : {OperandKind::Register, OperandKind::UniformRegister, OperandKind::Immediate}) {
      const Operand* mask = find_operand(instruction, kind);
      if (mask != nullptr) return mask->negated ? ~warp_.read(*mask, lane) : warp_.read(*mask, lane);
    }
    return ~Lanes{0};
  }

  Lanes branching_lanes(const Instruction& instruction, Lanes lanes) const {
    const Lanes active = fragments_.back().lanes;
    if (instruction.has(Mod::DIV) || instruction.has(Mod::CONV)) {
      const bool converged = (lane_mask(instruction, 0) & alive_ & ~active) == 0;
      return converged == instruction.has(Mod::CONV) ? lanes : 0;
    }
    if (!instruction.has(Mod::U)) return lanes;
    return (instruction.has(Mod::ANY) ? lanes != 0 : lanes == active) ? active : 0;
  }

  void jump(const Instruction& instruction, Lanes lanes, uint32_t offset) {
    uint64_t base = instruction.has(Mod::ABS) ? 0 : fragments_.back().address;
    if (const auto patched = code_->call_targets.find(offset); patched != code_->call_targets.end()) {
      base = patched->second;
    } else if (const Operand* target = find_operand(instruction, OperandKind::Target)) {
      base += target->value;
    }
    const Operand* indirect = find_operand(instruction, OperandKind::Register);
    if (instruction.op == Op::BRXU) indirect = find_operand(instruction, OperandKind::UniformRegister);
    std::map<uint64_t, Lanes> targets;
    for_each_lane(lanes, [&](int lane) {
      targets[base + (indirect != nullptr ? warp_.read_pair(*indirect, lane) : 0)] |= lane_bit(lane);
    });
    for (const auto& [address, going] : targets) split(going, {.address = address});
  }

  void move_barrier(const Instruction& instruction, Lanes lanes) {
    const Operand& target = instruction.operands[0];
    const Operand& source = instruction.operands[1];
    if (lanes == 0) return;
    has_saved_barriers_ = true;
    if (target.kind == OperandKind::Other) {
      barriers_.at(target.selector) = warp_.read(source, std::countr_zero(lanes));
      return;
    }
    for_each_lane(lanes, [&](int lane) { warp_.write(target, lane, barriers_.at(source.selector)); });
    if (has_modifier(instruction, "CLEAR")) barriers_.at(source.selector) = 0;
  }

  bool execute_control(const Instruction& instruction, Lanes guarded, uint32_t offset) {
    const uint64_t next = fragments_.back().address;
    const auto lanes = [&] { return guarded & condition(instruction); };
    const auto barrier = [&] { return find_operand(instruction, OperandKind::Other)->index; };
    switch (instruction.op) {
      case Op::BRA:
        jump(instruction, branching_lanes(instruction, lanes()), offset);
        return true;
      case Op::BRX:
      case Op::BRXU:
      case Op::CALL:
      case Op::RET:
        jump(instruction, lanes(), offset);
        return true;
      case Op::EXIT:
        alive_ &= ~lanes();
        fragments_.back().lanes &= alive_;
        return true;
      case Op::BSSY:
        barriers_.at(barrier()) |= lanes();
        return true;
      case Op::BREAK:
        barriers_.at(barrier()) &= ~lanes();
        return true;
      case Op::BSYNC:
        split(lanes(), {.address = next, .wait = Wait::Convergence, .awaited = barrier()});
        return true;
      case Op::BMOV:
        move_barrier(instruction, guarded);
        return true;
      case Op::WARPSYNC: {
        std::map<Lanes, Lanes> groups;
        for_each_lane(lanes(), [&](int lane) { groups[lane_mask(instruction, lane)] |= lane_bit(lane); });
        for (const auto& [mask, group] : groups) split(group, {.address = next, .wait = Wait::Lanes, .awaited = mask});
        return true;
      }
      case Op::BAR:
        split(guarded, {.address = next, .wait = Wait::Block});
        return instruction.has(Mod::SYNC);
      case Op::LEPC:
        for_each_lane(guarded, [&](int lane) {
          warp_.write_pair(instruction.operands[0], lane, next + instruction.operands.back().value);
        });
        return true;
      case Op::BPT:
        if (guarded != 0) throw Error("lanes {:#010x} trapped", guarded);
        return true;
      case Op::NOP:
      case Op::YIELD:
      case Op::ENDCOLLECTIVE:
      case Op::DEPBAR:
      case Op::FENCE:
      case Op::MEMBAR:
      case Op::ERRBAR:
      case Op::CGAERRBAR:
      case Op::CCTL:
      case Op::NANOSLEEP:
        return true;
      default:
        return false;
    }
  }

  Warp warp_;
  Scoreboards scoreboards_;
  Lanes alive_;
  std::vector<Fragment> fragments_;
  std::array<Lanes, kConvergenceBarriers> barriers_{};
  bool has_saved_barriers_ = false;
  Module::Code* code_ = nullptr;
};

std::vector<std::byte> launch_constants(const Module& module, const Launch& launch) {
  const sass::Sm sm = module.cubin().sm();
  const size_t first_parameter = sass::first_parameter_offset(sm);
  std::vector<std::byte> bank(first_parameter + launch.parameters.size() * sizeof(uint64_t));
  const auto put = [&](size_t offset, auto value) { std::memcpy(&bank.at(offset), &value, sizeof value); };
  const auto extents = [](uint32_t total, auto yz) { return std::array{total / yz[0] / yz[1], yz[0], yz[1]}; };
  put(sm == kSm ? kBlockSize : kBlackwellBlockSize, extents(launch.threads, launch.block_yz));
  put(sm == kSm ? kGridSize : kBlackwellGridSize, extents(launch.blocks, launch.grid_yz));
  put(sass::dynamic_shared_offset(sm), static_cast<uint32_t>(launch.dynamic_shared_bytes));
  put(kSharedBase, kSharedWindow);
  put(sass::local_window_offset(sm), kLocalWindow);
  put(sass::stack_top_offset(sm), kStackTop);
  put(sass::grid_id_offset(sm), uint64_t{launch.grid_id});
  put(sass::constant_base_offset(sm), module.constant_data().value_or(0));
  for (size_t i = 0; i < launch.parameters.size(); ++i)
    put(first_parameter + i * sizeof(uint64_t), launch.parameters[i]);
  return bank;
}

}  // namespace

uint64_t launch(Module& module, std::string_view kernel, const Launch& launch) {
  const std::optional<uint64_t> entry = module.address_of(kernel);
  if (!entry) throw Error("the cubin has no kernel '{}'", kernel);
  const std::vector<std::byte> constants = launch_constants(module, launch);
  Block block{.module = &module,
              .launch = &launch,
              .register_count = module.code_at(*entry).function.register_count,
              .stack_bytes = module.stack_bytes(kernel),
              .constant_banks = {constants}};
  for (size_t bank = 1; bank < block.constant_banks.size(); ++bank) {
    block.constant_banks.at(bank) = module.constant_bank(static_cast<int>(bank), kernel);
  }

  uint64_t steps = 0;
  for (block.index = 0; block.index < launch.blocks; ++block.index) {
    block.shared.assign(kReservedSharedBytes + module.shared_bytes(kernel) + launch.dynamic_shared_bytes,
                        std::byte{0xff});
    std::deque<Sequencer> warps;
    for (uint32_t thread = 0; thread < launch.threads; thread += kLanes) warps.emplace_back(block, thread, *entry);
    while (!std::ranges::all_of(warps, &Sequencer::finished)) {
      for (Sequencer& warp : warps) warp.run(steps);
      for (Sequencer& warp : warps) warp.pass_block_barrier();
    }
  }
  return steps;
}

}  // namespace nanscope::interpreter
