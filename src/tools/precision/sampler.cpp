#include "tools/precision/sampler.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "probes/codegen/launch_key.h"
#include "probes/codegen/operand_access.h"
#include "rewrite/integer_code.h"
#include "rewrite/scratch.h"
#include "sass/launch_constants.h"

namespace nanscope::precision {
namespace {

using rewrite::Emitter;
using rewrite::kTrue;
using rewrite::kZero;
using rewrite::when;
using sass::imm;
using sass::Mod;
using sass::Op;
using sass::Operand;
using sass::pred;
using sass::reg;
using sass::SpecialRegister;
using sass::ureg;

constexpr size_t kMostCountdowns = 4;
constexpr uint32_t kLaneBits = 5;
constexpr uint32_t kScramble = 0x9e3779b1;
constexpr uint32_t kWeakBits = 7;  // Of a product.

void add_to_uniform(Emitter& code, Operand uniform, uint32_t amount) {
  const Operand no_carry{.kind = sass::OperandKind::UniformPredicate, .index = sass::kPT};
  code.emit(Op::UIADD3, {}, {uniform, no_carry, no_carry, uniform, imm(amount), ureg(sass::kURZ)});
}

// Finds the warp's cursor, or 0. No register is live yet, but the stack pointer is set.
class Prologue {
 public:
  static constexpr Operand kPart = reg(2);
  static constexpr Operand kCursor = reg(4);
  static constexpr uint8_t kIsChosen = 0;
  static constexpr uint8_t kSpare = 1;

  explicit Prologue(Emitter& code) : code_(code) {}

  // Leaves the warp's part in kPart.
  void choose_warps() {
    using enum SpecialRegister;
    linearise(kWarp, kWarps, {TID_X, TID_Y, TID_Z}, sass::block_size_offset(code_.sm()));
    shift_right(code_, kWarp, kWarp, imm(kLaneBits));
    add(code_, kWarps, kWarps, imm(kLanes - 1));
    shift_right(code_, kWarps, kWarps, imm(kLaneBits));
    extend(kWarp, kWarps, {CTAID_X, CTAID_Y, CTAID_Z}, sass::grid_size_offset(code_.sm()));

    const Operand bits = kWarps;  // Of a warp's place in its part.
    add(code_, bits, kWarps, imm(UINT32_MAX));
    shift_right(code_, bits, bits, imm(Request::kPartBits));
    code_.emit(Op::FLO, {Mod::U32}, {bits, kTrue, bits});
    add(code_, bits, bits, imm(1));
    shift_right(code_, kPart, kWarp, bits);
    bit_and(code_, kPart, kPart, imm(Request::kParts - 1));

    // The chosen place differs from launch to launch, and is 0 in part 0.
    code_.move(kWork.index, probes::grid_id(code_.sm()));
    multiply_add(code_, kWork, kWork, imm(kScramble), kPart);
    multiply_add(code_, kWork, kWork, kPart, kZero);
    multiply_add(code_, kWork, kWork, imm(kScramble), kZero);
    shift_right(code_, kWork, kWork, imm(kWeakBits));
    add(code_, kWork, kWork, kWarp);
    shift_right(code_, kWarp, kWork, bits);
    code_.emit(Op::SHF, {Mod::L, Mod::U32}, {kWarp, kWarp, bits, kZero});
    compare(code_, kIsChosen, Mod::EQ, kWarp, kWork);
  }

  // Leaves kIsChosen set only if there is one.
  void take_cursor(uint64_t requests, uint32_t salt) {
    const Operand tag = reg(kCursor.index + 1);
    const Operand part = sass::memory(reg(kPair, 2), 0);
    code_.move_wide(kPair, requests);
    advance(code_, kPair, kPart, sizeof(Request::Part));
    code_.move(kWork.index, probes::grid_id(code_.sm()));
    bit_and(code_, kCursor, kWork, imm(Request::kCount - 1));
    advance(code_, kPair, kCursor, sizeof(Request));
    code_.emit(Op::LDG, {Mod::E, Mod::k64, Mod::STRONG, Mod::SYS}, {kTrue, reg(kCursor.index, 2), part});
    add(code_, kWork, kWork, imm(salt));
    compare(code_, kIsChosen, Mod::EQ, tag, kWork);
    compare(code_, kIsChosen, Mod::NE, kCursor, kZero, Mod::AND, pred(kIsChosen));
    code_.emit(Op::STG, {Mod::E, Mod::STRONG, Mod::SYS}, {part, kZero}, when(kIsChosen));
  }

 private:
  static constexpr Operand kWork = reg(3);
  static constexpr Operand kWarp = reg(4);
  static constexpr Operand kWarps = reg(5);
  static constexpr uint8_t kPair = 6;

  void linearise(Operand number, Operand count, std::array<SpecialRegister, 3> axes, int sizes) {
    code_.move(number.index, kZero);
    code_.move(count.index, imm(1));
    extend(number, count, axes, sizes);
  }

  // The three reads go first, so that they wait side by side.
  void extend(Operand number, Operand count, std::array<SpecialRegister, 3> axes, int sizes) {
    const std::array places{kPart, reg(kPair), reg(kPair + 1)};
    for (size_t axis = 0; axis < axes.size(); ++axis) read_special(code_, places[axis], axes[axis]);
    for (const Operand& place : places) {
      code_.move(kWork.index, sass::constant(0, std::exchange(sizes, sizes + static_cast<int>(sizeof(uint32_t)))));
      multiply_add(code_, number, place, count, number);
      multiply_add(code_, count, count, kWork, kZero);
    }
  }

  Emitter& code_;
};

sass::RegisterSet registers_of(const Site& site) {
  sass::RegisterSet registers;
  for (const Operand& word : site.words) registers |= probes::registers_of(arithmetic::Value{word});
  return registers;
}

}  // namespace

bool Sampler::plan(const rewrite::Program& program, rewrite::ProbeReads& reads) {
  sites_ = find_sites(program, lines_);
  for (const Site& site : sites_) {
    const sass::RegisterSet more = registers_of(site) - program.instructions[site.instruction].reads;
    if (!more.empty()) reads[site.instruction] |= more;
  }
  return !sites_.empty();
}

void Sampler::bind(const SampleMemory& memory, uint32_t salt, std::vector<uint32_t> numbers) {
  memory_ = memory;
  salt_ = salt;
  numbers_ = std::move(numbers);
}

void Sampler::take_uniforms(rewrite::SpareUniforms& spare) {
  const size_t wanted =
      std::min<size_t>(kMostCountdowns, 1 + std::ranges::max(sites_, {}, &Site::inner_loop).inner_loop);
  countdowns_.clear();
  cursor_ = spare.take().value_or(sass::kURZ);
  while (countdowns_.size() < wanted) {
    const std::optional<uint8_t> countdown = spare.take();
    if (!countdown) break;
    countdowns_.push_back(*countdown);
  }
}

Operand Sampler::countdown_of(const Site& site) const {
  if (site.inner_loop == 0 || countdowns_.size() == 1) return ureg(countdowns_.front());
  return ureg(countdowns_[1 + site.inner_loop % (countdowns_.size() - 1)]);
}

void Sampler::prologue(Emitter& code) {
  if (!can_sample()) return;
  const rewrite::Label done = code.new_label();
  code.emit(Op::UMOV, {}, {ureg(cursor_), imm(0)});
  for (const uint8_t countdown : countdowns_) code.emit(Op::UMOV, {}, {ureg(countdown), imm(Schedule::kNever)});
  Prologue prologue(code);
  prologue.choose_warps();
  code.branch_if_none(Prologue::kIsChosen, done, Prologue::kSpare);
  prologue.take_cursor(memory_.requests, salt_);
  code.branch_if_none(Prologue::kIsChosen, done, Prologue::kSpare);

  code.emit(Op::R2UR, {}, {ureg(cursor_), Prologue::kCursor});
  const Operand variant = Prologue::kPart;
  shift_right(code, variant, variant, imm(1));  // A launch may sample only every second part.
  bit_and(code, variant, variant, imm(Schedule::kVariants - 1));
  multiply_add(code, variant, variant, imm(Schedule::kRunLength), kZero);
  for (const uint8_t countdown : countdowns_) {
    const bool serves_loops = countdown != countdowns_.front() || countdowns_.size() == 1;
    const bool has_loops = std::ranges::any_of(sites_, &Site::inner_loop);
    add(code, Prologue::kCursor, variant, imm(Schedule::first_countdown(serves_loops && has_loops)));
    code.emit(Op::R2UR, {}, {ureg(countdown), Prologue::kCursor});
  }
  code.bind(done);
}

void Sampler::before(const rewrite::Spot& spot) {
  if (!can_sample()) return;
  for (const Site& site : std::ranges::equal_range(sites_, spot.index, {}, &Site::instruction))
    write_site(spot, static_cast<size_t>(&site - sites_.data()));
}

void Sampler::write_site(const rewrite::Spot& spot, size_t position) const {
  const Operand countdown = countdown_of(sites_[position]);
  const sass::RegisterSet reserved = spot.instruction().reads | registers_of(sites_[position]);
  Emitter code = spot.open();
  rewrite::Scratch scratch(code, spot.point, reserved);
  const uint8_t is_due = scratch.take_predicate();
  const auto take_registers = [](rewrite::Scratch& from) {
    return Registers{.pair = from.take_register(2), .work = from.take_register(2)};
  };
  // All scratches save to the same bytes, so the stub can have its own only if this one has saved nothing.
  const std::optional<Registers> taken =
      scratch.saved_anything() ? std::optional(take_registers(scratch)) : std::nullopt;

  const rewrite::Label sample = code.new_label();
  const rewrite::Label done = code.new_label();
  code.emit(Op::ISETP, {Mod::GT, Mod::AND}, {pred(is_due), kTrue, kZero, countdown, kTrue});
  add_to_uniform(code, countdown, -Schedule::kOneSite);
  code.branch_if_any(is_due, sample, is_due);

  Emitter stub = code.fork(rewrite::Stream::Stubs, sample);
  rewrite::Scratch own(stub, spot.point, reserved);
  write_sample(stub, spot.instruction(), position, taken ? *taken : take_registers(own), is_due);
  own.restore(stub);
  stub.jump(done);

  code.bind(done);
  scratch.restore(code);
  code.finish();
}

void Sampler::write_sample(Emitter& code, const sass::Instruction& instruction, size_t position, Registers registers,
                           uint8_t has_room) const {
  const Site& site = sites_[position];
  const Operand countdown = countdown_of(site);
  const Operand work = reg(registers.work);
  const Operand other = reg(registers.work + 1);
  const auto store = [&](size_t row, Operand word) {
    const Operand address = sass::memory(reg(registers.pair, 2), static_cast<int32_t>(row * sizeof(Row)));
    code.emit(Op::STG, {Mod::E, Mod::STRONG, Mod::SYS}, {address, word}, when(has_room));
  };

  read_special(code, other, SpecialRegister::LANEID);
  code.move(work.index, ureg(cursor_));
  bit_and(code, reg(registers.pair), work, imm(Cursor::kMostRoom));
  compare(code, has_room, Mod::NE, reg(registers.pair), kZero);
  shift_right(code, reg(registers.pair), work, imm(Cursor::kRoomBits));
  multiply_add(code, other, reg(registers.pair), imm(kLanes), other);
  add(code, work, work, imm(Cursor::at(static_cast<uint32_t>(1 + site.words.size()), 0) - 1), when(has_room));
  code.emit(Op::R2UR, {}, {ureg(cursor_), work});
  code.move_wide(registers.pair, memory_.rows);
  advance(code, registers.pair, other, sizeof(uint32_t));

  code.move(work.index, countdown);
  bit_and(code, work, work, imm(Schedule::kEntries - 1));
  add(code, work, work, imm(numbers_[position] * Header::kOneSite + Header::kIsPresent));
  add(code, work, work, imm(Header::kExecutes), instruction.guard);
  store(0, work);
  if (site.loaded_words != 0) {
    const Op load = instruction.op == Op::ATOM ? Op::LD : Op::LDG;
    for (int word = 0; word < site.loaded_words; ++word) {
      Operand address = instruction.source(0);
      address.value += word * int64_t{sizeof(uint32_t)};
      code.emit(load, {Mod::E, Mod::STRONG, Mod::GPU}, {work, address}, instruction.guard);
      store(1 + word, work);
    }
  }
  for (size_t n = site.loaded_words; n < site.words.size(); ++n) {
    const bool is_in_register = site.words[n].kind == sass::OperandKind::Register;
    if (!is_in_register) code.move(work.index, site.words[n]);
    store(1 + n, is_in_register ? site.words[n] : work);
  }

  code.move(work.index, countdown);
  bit_and(code, work, work, imm(Schedule::kEntries - 1));
  code.move_wide(registers.pair, memory_.schedule);
  advance(code, registers.pair, work, sizeof(uint32_t));
  code.emit(Op::LDG, {Mod::E}, {kTrue, work, sass::memory(reg(registers.pair, 2), 0)});
  code.emit(Op::SEL, {}, {work, work, imm(Schedule::kNever), pred(has_room)});
  code.emit(Op::R2UR, {}, {countdown, work});
}

}  // namespace nanscope::precision
