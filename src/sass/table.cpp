#include "sass/table.h"

#include <algorithm>
#include <charconv>
#include <stdexcept>
#include <string_view>
#include <unordered_map>

#include "sass/tables/families.h"
#include "sass/tables/fields.h"
#include "support/error.h"

namespace nanscope::sass {
namespace {

constexpr int kFormShift = 9;
constexpr int kForms = 8;
constexpr uint16_t kUniformOpcode = 0x1000;
constexpr uint16_t kSharedUnit = 0x100;  // These opcodes run outside the warp's partition, and have no operand cache.
constexpr uint8_t kNarrowUniformField = 6;

std::string_view take_until(std::string_view& text, char separator) {
  const size_t end = std::min(text.find(separator), text.size());
  const std::string_view head = text.substr(0, end);
  text.remove_prefix(std::min(end + 1, text.size()));
  return head;
}

// Calls visit(value, text, is_usual) for each valid value of a list written as Choice::names is.
template <class Visit>
void for_each_value(std::string_view names, Visit visit) {
  for (size_t value = 0; !names.empty(); ++value) {
    std::string_view word = take_until(names, ' ');
    if (word.find('=') != std::string_view::npos) {
      const std::string_view number = take_until(word, '=');
      std::from_chars(number.data(), number.data() + number.size(), value);
    }
    const bool is_usual = word.starts_with('*');
    if (is_usual) word.remove_prefix(1);
    if (word != "?") visit(value, word == "-" ? std::string_view() : word, is_usual || word == "-");
  }
}

Mod modifier_named(std::string_view text) {
  static const auto& by_name = []() -> auto& {
    auto& map = *new std::unordered_map<std::string_view, Mod>;
    for (size_t i = 0; i < kModCount; ++i) map.emplace(name(static_cast<Mod>(i)), static_cast<Mod>(i));
    return map;
  }
  ();
  const auto found = by_name.find(text);
  if (found == by_name.end()) throw std::logic_error(fmt::format("the modifier {} is missing from names.h", text));
  return found->second;
}

ModifierField parse(const Choice& choice) {
  ModifierField parsed{.field = choice.field};
  for_each_value(choice.names, [&](size_t value, std::string_view text, bool is_usual) {
    parsed.values.resize(value + 1);
    ModifierField::Value& entry = parsed.values[value];
    entry.is_valid = true;
    while (!text.empty()) entry.names.at(entry.size++) = modifier_named(take_until(text, '.'));
    if (entry.size != 0) parsed.named.push_back(static_cast<uint8_t>(value));
    if (is_usual) parsed.usual = static_cast<uint8_t>(value);
  });
  return parsed;
}

// Gives a B or C source the fields that it has in this form.
OperandSpec placed(OperandSpec spec, Forms form) {
  const bool c_is_lower = (form & (form::kImmediateC | form::kConstantC | form::kUniformC)) != 0;
  const bool is_lower = spec.source == Source::LoneC || (spec.source == Source::C) == c_is_lower;
  const field::Place& place = is_lower ? field::kLower : spec.is_swizzled ? field::kUpperHalves : field::kUpper;
  if (is_lower && (form & (form::kImmediateB | form::kImmediateC)) != 0) {
    return {.kind = OperandKind::Immediate, .value = field::kImmediate, .number = spec.number};
  }
  if (spec.may_negate) spec.negate = place.negate;
  if (spec.may_take_absolute) spec.absolute = place.absolute;
  if (spec.is_swizzled) spec.selector = spec.selector.exists() ? split(place.swizzle, spec.selector) : place.swizzle;

  if (is_lower && (form & (form::kConstantB | form::kConstantC)) != 0) {
    spec.kind = OperandKind::Constant;
    spec.bank = field::kBank;
    spec.value = field::kWordOffset;
    spec.scale = 2;
  } else if (is_lower && (form & (form::kUniformB | form::kUniformC)) != 0) {
    spec.kind = OperandKind::UniformRegister;
    spec.index = place.index;
  } else {
    spec.index = place.index;
    spec.reuse = spec.source == Source::B ? field::kReuseB : field::kReuseC;
  }
  return spec;
}

void make_uniform(OperandSpec& spec) {
  if (spec.kind == OperandKind::Register) spec.kind = OperandKind::UniformRegister;
  if (spec.kind == OperandKind::Predicate) spec.kind = OperandKind::UniformPredicate;
  spec.reuse = {};
}

// The tables give uniform registers the eight bits that they have from sm_100 on.
void narrow_uniform_fields(OperandSpec& spec) {
  if (spec.kind == OperandKind::UniformRegister) spec.index.width = std::min(spec.index.width, kNarrowUniformField);
  spec.uniform.width = std::min(spec.uniform.width, kNarrowUniformField);
}

Bits claimed_by(const OperandSpec& spec) {
  return spec.index.mask() | spec.uniform.mask() | spec.bank.mask() | spec.value.mask() | spec.negate.mask() |
         spec.absolute.mask() | spec.selector.mask() | spec.reuse.mask();
}

}  // namespace

int generation_of(Sm sm) {
  switch (sm.number) {
    case 75:
    case 80:
    case 86:
    case 89:
    case 90:
    case 100:
    case 103:
    case 120:
      return sm.number;
    case 87:
    case 88:
      return 86;
    case 121:
      return 120;
    default:
      return 0;
  }
}

bool is_supported(Sm sm) { return generation_of(sm) != 0; }

const Table& Table::of(Sm sm) {
  // Never freed: a guest library's other threads may still be decoding while the process exits.
  const auto built = []<int Generation>() -> const Table& {
    static const Table* const table = new Table(Generation);
    return *table;
  };
  switch (generation_of(sm)) {
    case 75:
      return built.operator()<75>();
    case 80:
      return built.operator()<80>();
    case 86:
      return built.operator()<86>();
    case 89:
      return built.operator()<89>();
    case 90:
      return built.operator()<90>();
    case 100:
      return built.operator()<100>();
    case 103:
      return built.operator()<103>();
    case 120:
      return built.operator()<120>();
    default:
      throw Error("sm_{} is not a supported architecture", sm.number);
  }
}

Table::Table(int generation) : generation_(generation), by_opcode_(field::kOpcode.largest() + 1), by_op_(kOpCount) {
  for (const auto add_family : tables::kFamilies) add_family(*this);
}

void Table::add(const Row& row) {
  if (generation_ < row.since || generation_ >= row.before) return;
  if (row.forms == 0) return add_layout(row, row.opcode, 0, false);

  // Blackwell's arithmetic has no constant operands.
  const Forms forms = generation_ < 100 ? row.forms : row.forms & ~(form::kConstantB | form::kConstantC);
  const bool has_twin = row.uniform_form.op != Op::NOP && generation_ >= row.uniform_form.since;
  for (int number = 1; number < kForms; ++number) {
    const int form = 1 << number;
    if ((forms & form) == 0) continue;
    const int uniform = (form & (form::kUniformB | form::kUniformC)) != 0 || row.is_uniform ? kUniformOpcode : 0;
    add_layout(row, row.opcode | number << kFormShift | uniform, form, false);
    if (has_twin && (row.uniform_form.forms & form) != 0) {
      add_layout(row, row.uniform_form.opcode | number << kFormShift | kUniformOpcode, form, true);
    }
  }
}

void Table::add_layout(const Row& row, uint16_t opcode, int form, bool is_twin) {
  Layout layout{.op = is_twin ? row.uniform_form.op : row.op,
                .pipe = is_twin ? Pipe::Uniform : row.pipe,
                .uses_scoreboard = !is_twin && (row.pipe == Pipe::Variable || row.is_redirected),
                .is_uniform = is_twin || row.is_uniform,
                .fixed_bits = field::kOpcode.place(opcode),
                .finish = row.finish};
  Bits free = field::kGuard.mask() | field::kGuardNegated.mask() | field::kControl.mask() | field::kHints.mask();

  for (const Choice& choice : row.modifiers) {
    ModifierField parsed = parse(choice);
    if (std::ranges::count(parsed.values, true, &ModifierField::Value::is_valid) > 1) {
      free |= choice.field.mask();
    } else {
      layout.fixed_bits |= choice.field.place(parsed.values.size() - 1);
      if (parsed.named.empty()) continue;
    }
    layout.modifiers.push_back(std::move(parsed));
  }

  for (OperandSpec spec : row.operands) {
    if (spec.source != Source::None) spec = placed(spec, form);
    if (layout.is_uniform && form != 0) make_uniform(spec);
    if ((opcode & kSharedUnit) != 0 || (row.is_redirected && generation_ >= 120)) spec.reuse = {};
    if (generation_ < 100) narrow_uniform_fields(spec);
    free |= claimed_by(spec);
    if (spec.reuse.exists()) layout.reuse_mask |= spec.reuse.mask() | field::kHints.mask();
    OperandField& operand = layout.operands.emplace_back(OperandField{spec});
    if (spec.suffixes == nullptr) continue;
    for_each_value(spec.suffixes, [&](size_t value, std::string_view text, bool /*is_usual*/) {
      operand.suffix_texts.resize(value + 1);
      operand.suffix_texts[value] = text;
    });
  }

  layout.fixed_mask = ~free;
  const auto number = static_cast<uint16_t>(layouts_.size());
  by_opcode_[opcode].push_back(number);
  by_op_[static_cast<size_t>(layout.op)].push_back(number);
  layouts_.push_back(std::move(layout));
}

Operand default_operand(const OperandSpec& spec) {
  const bool is_predicate = spec.kind == OperandKind::Predicate || spec.kind == OperandKind::UniformPredicate;
  return {.kind = spec.kind,
          .index = is_predicate ? kPT : kRZ,
          .count = spec.kind == OperandKind::Other ? spec.uniform_count : spec.count,
          .is_result = spec.is_result,
          .negated = spec.default_negated,
          .addressing = spec.addressing,
          .value = spec.default_value};
}

bool is_default(const Operand& operand, const OperandSpec& spec) {
  const Operand usual = default_operand(spec);
  return operand.index == usual.index && operand.uniform == usual.uniform && operand.negated == usual.negated &&
         operand.selector == 0 && operand.value == usual.value;
}

}  // namespace nanscope::sass
