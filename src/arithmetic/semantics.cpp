#include "arithmetic/semantics.h"

#include <algorithm>
#include <utility>

namespace nanscope::arithmetic {

using sass::Instruction;
using sass::Mod;
using sass::Op;
using sass::Operand;
using sass::OperandKind;
using sass::Swizzle;

namespace {

std::optional<Format> format_named(Mod modifier) {
  using enum Mod;
  // clang-format off
  switch (modifier) {
    case F16: case F16_V2: case F16x2: case F16x4: case F16x8: return Format::F16;
    case BF16: case BF16_V2: case BF16x2: case BF16x4: case BF16x8: return Format::BF16;
    case TF32: return Format::TF32;
    case F32: case F32x2: case F32x4: return Format::F32;
    case F64: return Format::F64;
    case E4M3: return Format::E4M3;
    case E5M2: return Format::E5M2;
    case E8: return Format::E8M0;
    default: return std::nullopt;
  }
  // clang-format on
}

std::optional<Format> nth_format(const Instruction& instruction, int n) {
  for (const Mod modifier : instruction.modifiers) {
    if (const auto format = format_named(modifier); format && n-- == 0) return format;
  }
  return std::nullopt;
}

Kind kind_of(Op op) {
  using enum Op;
  // clang-format off
  switch (op) {
    case FADD: case FADD2: case DADD: case HADD2: case FHADD: return Kind::Add;
    case FMUL: case FMUL2: case DMUL: case HMUL2: return Kind::Multiply;
    case FFMA: case FFMA2: case DFMA: case HFMA2: case FHFMA: return Kind::MultiplyAdd;
    case MUFU: return Kind::Function;
    case F2F: case F2FP: return Kind::Convert;
    case FRND: return Kind::Round;
    case FMNMX: case FMNMX3: case HMNMX2: case VHMNMX: return Kind::MinMax;
    case FSETP: case FSET: case DSETP: case HSETP2: case HSET2: return Kind::Compare;
    case F2I: case F2IP: return Kind::ToInteger;
    case MOV: case R2UR: case LDC: case CS2R: return Kind::Copy;
    case FSEL: case SEL: return Kind::Select;
    case SHFL: case MOVM: return Kind::Shuffle;
    case PRMT: case SHF: case IMAD: case LEA: return Kind::Permute;
    case LOP3: return Kind::Logic;
    case IADD: case IADD3: case VIADD: return Kind::IntegerAdd;
    case ISETP: return Kind::IntegerCompare;
    case I2F: case I2FP: return Kind::FromInteger;
    case FCHK: return Kind::DivisionCheck;
    case LD: case LDG: case LDGMC: case LDL: case LDS: case LDSM: case LDTM: case SULD: case TEX: case TLD: case TLD4:
    case TXD: return Kind::Load;
    case ST: case STAS: case STG: case STL: case STS: case STSM: case STTM: case SUST: return Kind::Store;
    case ATOM: case ATOMG: case ATOMS: case RED: case REDAS: case REDG: case SUATOM: case SURED: return Kind::Atomic;
    case UBLKCP: case UBLKRED: case UTMAREDG: case UTMASTG: return Kind::BulkStore;
    case DMMA: case HGMMA: case HMMA: case OMMA: case QGMMA: case QMMA: return Kind::Matrix;
    case CALL: return Kind::Call;
    case BGMMA: case BMMA: case IGMMA: case IMMA: case MATCH: case POPC: case FLO: case VOTE: case VOTEU: case SYNCS:
    case LDGSTS: return Kind::Nothing;
    default: return Kind::Opaque;
  }
  // clang-format on
}

bool is_data(const Operand& operand) {
  return operand.kind == OperandKind::Register || operand.kind == OperandKind::UniformRegister ||
         operand.kind == OperandKind::Immediate || operand.kind == OperandKind::Constant;
}

void find_operands(const Instruction& instruction, Semantics& step) {
  bool has_result = false;
  for (size_t position = 0; position < instruction.operands.size(); ++position) {
    const Operand& operand = instruction.operands[position];
    if (!is_data(operand)) {
      if (step.source_count != 0) break;
    } else if (operand.is_result) {
      if (!std::exchange(has_result, true)) step.result = static_cast<uint8_t>(position);
    } else if (step.source_count++ == 0) {
      step.first_source = static_cast<uint8_t>(position);
    }
  }
}

void keep_only_source(Semantics& step, int n) {
  step.first_source = static_cast<uint8_t>(step.first_source + n);
  step.source_count = 1;
}

void find_formats(const Instruction& instruction, Op op, Semantics& step) {
  using enum Op;
  const std::optional<Format> first = nth_format(instruction, 0);
  const Format half = instruction.has_any({Mod::BF16_V2, Mod::BF16}) ? Format::BF16 : Format::F16;
  step.typed = true;
  if (op == DADD || op == DMUL || op == DFMA || op == DSETP || op == DMMA ||
      (op == MUFU && instruction.has_any({Mod::RCP64H, Mod::RSQ64H}))) {
    step.format = step.source_format = Format::F64;
  } else if (op == HADD2 || op == HMUL2 || op == HFMA2 || op == HMNMX2 || op == VHMNMX || op == HSETP2 || op == HSET2) {
    step.source_format = half;
    step.format = instruction.has(Mod::F32) ? Format::F32 : half;
  } else if (op == FHADD || op == FHFMA) {
    step.source_format = half;
  } else if (step.kind == Kind::Convert) {
    step.format = first.value_or(Format::F16);
    step.source_format = nth_format(instruction, 1).value_or(Format::F32);
  } else {
    step.format = step.source_format = first.value_or(Format::F32);
  }
}

// Compilers move values with whichever pipe is idle.
void find_disguised_move(const Instruction& instruction, Op op, Semantics& step) {
  const auto source = [&](int n) -> const Operand& { return instruction.operands[step.first_source + n]; };
  const auto is_minus_zero = [&](int n) { return is_zero(source(n)) && source(n).negated; };
  const auto is_one = [&](int n) { return source(n).kind == OperandKind::Immediate && source(n).value == 1; };

  if (step.kind == Kind::Add && op != Op::FADD2 && !instruction.has(Mod::SAT) &&
      (is_minus_zero(0) || is_minus_zero(1))) {
    step.kind = Kind::Pass;
    keep_only_source(step, is_minus_zero(0) ? 1 : 0);
  } else if ((op == Op::HFMA2 && source(2).kind == OperandKind::Immediate) ||
             (op == Op::IMAD && !instruction.has_any({Mod::X, Mod::HI, Mod::WIDE}) && !source(2).negated)) {
    if (is_zero(source(0)) && is_zero(source(1))) {
      step.kind = Kind::Copy;
      step.typed = false;
      keep_only_source(step, 2);
    } else if (op == Op::IMAD && is_one(1) && is_zero(source(2))) {
      step.kind = Kind::Copy;
      keep_only_source(step, 0);
    } else if (op == Op::IMAD && is_one(1)) {
      step.kind = Kind::IntegerAdd;
    }
  }
}

void trim_sources(const Instruction& instruction, Op op, Semantics& step) {
  if (step.kind == Kind::Copy || step.kind == Kind::Shuffle) {
    step.source_count = std::min<uint8_t>(step.source_count, 1);
  } else if (op == Op::F2FP) {
    // The last operand only fills the rest of the word.
    if (instruction.has_any({Mod::PACK_AB, Mod::PACK_AB_MERGE_C})) {
      step.source_count = 2;
    } else {
      keep_only_source(step, step.source_count > 1 ? 1 : 0);
    }
  } else if (op == Op::F2IP) {
    step.source_count = 2;
  } else if (step.kind == Kind::Atomic && step.source_count > 1 && instruction.has_any({Mod::CAS, Mod::CAST})) {
    keep_only_source(step, 1);
  } else if (step.kind == Kind::Logic || is_floating_point(step.kind)) {
    step.source_count = std::min<uint8_t>(step.source_count, kMaxArguments);
  }
}

Value scalar_in(Operand operand, Format format, uint8_t lane) {
  Swizzle swizzle = std::exchange(operand.swizzle, Swizzle::H1H0);
  if (bits_of(format) > 16) return {.operand = operand, .format = format};
  // Conversions and MUFU spell the high half R0.H1.
  if (std::exchange(operand.selector, 0) != 0) swizzle = Swizzle::H1H1;
  if (bits_of(format) == 8) {
    return {.operand = operand,
            .format = format,
            .element = static_cast<uint8_t>(swizzle == Swizzle::H1H1 ? lane + 2 : lane)};
  }
  if (swizzle == Swizzle::F32) return {.operand = operand};
  if (swizzle == Swizzle::H0NH1 && lane == 0) return {.operand = negated(operand), .format = format, .element = 1};
  const uint8_t element = swizzle == Swizzle::H1H0 ? lane : static_cast<uint8_t>(swizzle == Swizzle::H1H1);
  // Both halves of zero, or of an immediate that repeats itself, are one input.
  const bool repeats = operand.kind == OperandKind::Immediate && (operand.value >> 16) == (operand.value & UINT16_MAX);
  return {.operand = operand, .format = format, .element = is_zero(operand) || repeats ? uint8_t{0} : element};
}

// FADD2 and its kin work on a pair of registers, and repeat a source that is only one.
Value word_in(Operand operand, uint8_t lane) {
  if (operand.count > 1 && is_register(operand)) operand.index += lane;
  operand.count = 1;
  operand.swizzle = Swizzle::H1H0;
  return {.operand = operand};
}

bool works_on_pairs(Op op) { return op == Op::FADD2 || op == Op::FMUL2 || op == Op::FFMA2; }

uint8_t lane_count(const Instruction& instruction, Op op, const Semantics& step) {
  if (op == Op::F2FP) return instruction.has_any({Mod::UNPACK_B, Mod::UNPACK_B_MERGE_C}) ? 2 : step.source_count;
  if (op == Op::MUFU) return instruction.has_any({Mod::F16_V2, Mod::F16x2, Mod::BF16_V2, Mod::BF16x2}) ? 2 : 1;
  if (op == Op::F2IP || works_on_pairs(op)) return 2;
  const bool scalar = op == Op::F2F || op == Op::F2I || op == Op::FRND;
  return !scalar && bits_of(step.format) == 16 ? 2 : 1;
}

Operation function_of(const Instruction& instruction) {
  using enum Mod;
  // clang-format off
  for (const Mod modifier : instruction.modifiers) {
    switch (modifier) {
      case COS: return Operation::Cos;
      case SIN: return Operation::Sin;
      case EX2: return Operation::Exp2;
      case LG2: return Operation::Log2;
      case RCP: case RCP64H: return Operation::Reciprocal;
      case RSQ: case RSQ64H: return Operation::Rsqrt;
      case SQRT: return Operation::Sqrt;
      case TANH: return Operation::Tanh;
      default: break;
    }
  }
  // clang-format on
  return Operation::Other;
}

}  // namespace

Op vector_form(Op op) {
  using enum Op;
  // clang-format off
  switch (op) {
    case UF2F: return F2F;      case UF2FP: return F2FP;    case UF2I: return F2I;      case UF2IP: return F2IP;
    case UFADD: return FADD;    case UFFMA: return FFMA;    case UFMUL: return FMUL;    case UFMNMX: return FMNMX;
    case UFRND: return FRND;    case UFSEL: return FSEL;    case UFSET: return FSET;    case UFSETP: return FSETP;
    case UI2F: return I2F;      case UI2FP: return I2FP;    case UIADD3: return IADD3;  case UIMAD: return IMAD;
    case UISETP: return ISETP;  case ULDC: return LDC;      case LDCU: return LDC;      case ULEA: return LEA;
    case ULOP3: return LOP3;    case UMOV: return MOV;      case UPRMT: return PRMT;    case USEL: return SEL;
    case USHF: return SHF;      case UVIADD: return VIADD;
    default: return op;
  }
  // clang-format on
}

Semantics semantics_of(const Instruction& instruction) {
  if (instruction.guard.never()) return {};
  const Op op = vector_form(instruction.op);
  Semantics step{.kind = kind_of(op)};
  // Nothing exceptional comes out of FP4 or FP6, so there is nothing to watch where they are widened.
  if (step.kind == Kind::Convert && has_tiny_format(instruction))
    step.kind = instruction.has(Mod::UNPACK_B) ? Kind::Opaque : Kind::ToInteger;
  if (op == Op::CREDUX && instruction.has(Mod::F32)) step.kind = Kind::MinMax;
  if (op == Op::CS2R && instruction.source(0).index != static_cast<uint8_t>(sass::SpecialRegister::Zero)) {
    step.kind = Kind::Opaque;
  }
  find_operands(instruction, step);
  const bool float_atomic = step.kind == Kind::Atomic && nth_format(instruction, 0);
  if (is_floating_point(step.kind) || step.kind == Kind::FromInteger || step.kind == Kind::Matrix || float_atomic) {
    find_formats(instruction, op, step);
  }
  trim_sources(instruction, op, step);
  find_disguised_move(instruction, op, step);
  if (is_floating_point(step.kind) && instruction.writes.empty()) return {};
  return step;
}

Lanes lanes_of(const Instruction& instruction, const Semantics& step) {
  const Op op = vector_form(instruction.op);
  const std::span sources(&instruction.operands[step.first_source], step.source_count);
  const bool packs = (op == Op::F2FP || op == Op::F2IP) && sources.size() == 2;
  Lanes lanes(lane_count(instruction, op, step));
  for (size_t n = 0; n < lanes.size(); ++n) {
    Lane& lane = lanes[n];
    lane.element = static_cast<uint8_t>(n);
    if (packs) {
      lane.arguments.push_back(scalar_in(sources[1 - n], step.source_format, 0));
      continue;
    }
    for (const Operand& source : sources) {
      const bool is_wide_addend = (op == Op::FHADD || op == Op::FHFMA) && &source == &sources.back();
      const Format format = is_wide_addend ? Format::F32 : step.source_format;
      lane.arguments.push_back(works_on_pairs(op) ? word_in(source, lane.element)
                                                  : scalar_in(source, format, lane.element));
    }
  }
  return lanes;
}

Operation operation_of(const Instruction& instruction, const Semantics& step) {
  // clang-format off
  switch (step.kind) {
    case Kind::Add: return Operation::Add;
    case Kind::Multiply: return Operation::Multiply;
    case Kind::MultiplyAdd: return Operation::MultiplyAdd;
    case Kind::Function: return function_of(instruction);
    case Kind::Convert: return Operation::Convert;
    case Kind::Round: return Operation::Round;
    case Kind::MinMax: return Operation::MinMax;
    case Kind::Compare: return Operation::Compare;
    case Kind::ToInteger: return has_tiny_format(instruction) ? Operation::Quantize : Operation::ToInteger;
    case Kind::Pass: case Kind::Copy: case Kind::Select: return Operation::Move;
    case Kind::Store: return Operation::Store;
    case Kind::Atomic: return Operation::Atomic;
    case Kind::Matrix: return Operation::MatrixMultiply;
    default: return Operation::Other;
  }
  // clang-format on
}

bool is_float_product_in_tensor_memory(Op op) { return op == Op::UTCHMMA || op == Op::UTCQMMA || op == Op::UTCOMMA; }

bool reduces_floats_in_memory(const Instruction& instruction) {
  return (instruction.op == Op::UBLKRED || instruction.op == Op::LDGMC) && nth_format(instruction, 0);
}

bool sums_in_memory(const Instruction& instruction, const Semantics& step) {
  const bool may_be_multicast = instruction.op == Op::REDG && instruction.has(Mod::SYS);
  return step.kind == Kind::Atomic && step.typed && instruction.has(Mod::ADD) && !may_be_multicast;
}

bool has_tiny_format(const Instruction& instruction) { return instruction.has_any({Mod::E2M1, Mod::E2M3, Mod::E3M2}); }

Source source_of(const Instruction& instruction) {
  const Op op = instruction.op;
  if (op == Op::LDS || op == Op::LDSM || op == Op::ATOMS) return Source::Shared;
  if (op == Op::LDL) return Source::Local;
  return op == Op::LDTM ? Source::TensorCore : Source::Global;
}

Space space_of(const Instruction& instruction) {
  using enum Op;
  // clang-format off
  switch (instruction.op) {
    case STL: return Space::None;
    case STS: case STSM: case STAS: case STTM: case ATOMS: case REDAS: return Space::Shared;
    case ST: case ATOM: return Space::Generic;
    default: return Space::Global;
  }
  // clang-format on
}

bool is_register(const Operand& operand) {
  return (operand.kind == OperandKind::Register || operand.kind == OperandKind::UniformRegister) && !is_zero(operand);
}

bool is_zero(const Operand& operand) {
  return (operand.kind == OperandKind::Register && operand.index == sass::kRZ) ||
         (operand.kind == OperandKind::UniformRegister && operand.index == sass::kURZ);
}

bool is_predicate(const Operand& operand) {
  return (operand.kind == OperandKind::Predicate || operand.kind == OperandKind::UniformPredicate) &&
         operand.index != sass::kPT;
}

sass::Slot slot_of(const Operand& operand, int word) {
  if (operand.kind == OperandKind::Predicate) return sass::predicate_slot(operand.index);
  if (operand.kind == OperandKind::UniformPredicate) return sass::uniform_predicate_slot(operand.index);
  if (operand.kind == OperandKind::UniformRegister) return sass::uniform_slot(operand.index + word);
  return sass::register_slot(operand.index + word);
}

uint32_t apply_table(const Instruction& instruction, const Semantics& step, uint32_t a, uint32_t b, uint32_t c) {
  const auto table = static_cast<uint32_t>(instruction.operands[step.first_source + kMaxArguments].value);
  uint32_t result = 0;
  for (uint32_t row = 0; row < 8; ++row) {
    if ((table >> row & 1U) != 0)
      result |= ((row & 4U) != 0 ? a : ~a) & ((row & 2U) != 0 ? b : ~b) & ((row & 1U) != 0 ? c : ~c);
  }
  return result;
}

}  // namespace nanscope::arithmetic
