// Programs written instruction by instruction, so that a test decides every register, stall and barrier.
#pragma once

#include <vector>

#include "rewrite/control_flow.h"
#include "rewrite/program.h"

namespace nanscope::rewrite {

class Handmade {
 public:
  static constexpr sass::Sm kSm{90};

  explicit Handmade(sass::Sm sm = kSm) : sm_(sm) {}

  Handmade& add(sass::Op op, const std::vector<sass::Mod>& modifiers, const std::vector<sass::Operand>& operands,
                sass::Control control = {.stall = 6}, sass::Guard guard = {}) {
    code_.push_back(sass::with_control(sass::encode(sm_, op, modifiers, operands, guard), control));
    return *this;
  }

  Handmade& fadd(uint8_t result, uint8_t a, uint8_t b, sass::Guard guard = {}) {
    return add(sass::Op::FADD, {}, {sass::reg(result), sass::reg(a), sass::reg(b)}, {.stall = 6}, guard);
  }
  Handmade& store(uint8_t data, sass::Control control = {.stall = 6}) {
    return add(sass::Op::STS, {}, {sass::memory(sass::reg(sass::kRZ), 0), sass::reg(data)}, control);
  }
  Handmade& load(uint8_t result, sass::Control control) {
    return add(sass::Op::LDS, {}, {sass::reg(result), sass::memory(sass::reg(sass::kRZ), 0)}, control);
  }
  Handmade& branch(Index to, sass::Guard guard = {}) {
    return add(sass::Op::BRA, {}, {sass::pred(sass::kPT), target(to)}, {.stall = 6}, guard);
  }
  Handmade& call(Index to) {
    return add(sass::Op::CALL, {sass::Mod::REL, sass::Mod::NOINC}, {sass::pred(sass::kPT), target(to)});
  }
  Handmade& ret(uint8_t link) {
    return add(sass::Op::RET, {sass::Mod::REL, sass::Mod::NODEC},
               {sass::pred(sass::kPT), sass::reg(link, 2), target(0)});
  }
  Handmade& exit() { return add(sass::Op::EXIT, {}, {sass::pred(sass::kPT)}); }

  Program program(int register_count = 16) const {
    Program program{.sm = sm_};
    program.sections.push_back({.function = {.name = "kernel", .code = code_, .register_count = register_count},
                                .end = static_cast<Index>(code_.size())});
    for (const sass::Word word : code_) program.instructions.push_back(sass::decode(word, sm_));
    trace_control_flow(program);
    return program;
  }

 private:
  sass::Operand target(Index to) const {
    const auto next = static_cast<int64_t>(code_.size()) + 1;
    return {.kind = sass::OperandKind::Target, .value = (to - next) * int64_t{sass::kWordBytes}};
  }

  sass::Sm sm_;
  std::vector<sass::Word> code_;
};

}  // namespace nanscope::rewrite
