// With -G nothing is inlined, so a routine is a call of a function with a well-known name.
#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "arithmetic/routines/finder.h"

namespace nanscope::arithmetic {

namespace {

constexpr uint8_t kFirstArgumentRegister = 4;  // Also that of the result.

struct Named {
  std::string_view name;  // Of the function for doubles.
  Operation operation = Operation::Other;
  int arguments = 1;
  Form form = Form::Accurate;
};

using enum Operation;
// clang-format off
constexpr auto kNames = std::to_array<Named>({
    {"sqrt", Sqrt}, {"rsqrt", Rsqrt}, {"exp", Exp}, {"exp2", Exp2}, {"exp10", Exp10}, {"expm1", Expm1}, {"log", Log},
    {"log2", Log2}, {"log10", Log10}, {"log1p", Log1p}, {"pow", Pow, 2}, {"sin", Sin}, {"cos", Cos}, {"tan", Tan},
    {"asin", Asin}, {"acos", Acos}, {"sinh", Sinh}, {"cosh", Cosh}, {"tanh", Tanh}, {"acosh", Acosh}, {"atanh", Atanh},
    {"__exp", Exp, 1, Form::Fast}, {"__exp10", Exp10, 1, Form::Fast}, {"__log", Log, 1, Form::Fast},
    {"__log2", Log2, 1, Form::Fast}, {"__log10", Log10, 1, Form::Fast}, {"__sin", Sin, 1, Form::Fast},
    {"__cos", Cos, 1, Form::Fast}, {"__pow", FastPow, 2, Form::Fast}, {"__fdivide", Divide, 2, Form::Fast},
    {"asinh"}, {"atan"}, {"atan2", Other, 2}, {"cbrt"}, {"erf"}, {"erfc"}, {"normcdf"}});
// The audit lists what these are made of instead.
constexpr auto kSpecialNames = std::to_array<Named>({
    {"rcbrt", Rcbrt}, {"logb", Logb}, {"sinpi", SinPi}, {"cospi", CosPi}, {"erfcx", Erfcx}, {"erfinv", Erfinv},
    {"erfcinv", Erfcinv}, {"normcdfinv", Normcdfinv}, {"lgamma", Lgamma}, {"tgamma", Tgamma}, {"y0", BesselY0},
    {"y1", BesselY1}, {"cyl_bessel_i0", BesselI0}, {"cyl_bessel_i1", BesselI1}, {"fmod", Fmod, 2},
    {"remainder", Remainder, 2}, {"remquo", Remainder, 2}, {"j0"}, {"j1"}});
// clang-format on

// The C function, or C++'s overload for floats, whose own line is in a header and of no use to anyone.
std::optional<Format> format_if_named(std::string_view symbol, const Named& named) {
  if (symbol.find(named.name) == std::string_view::npos) return std::nullopt;
  const std::string name(named.name);
  if (symbol == name) return Format::F64;
  const std::string mangled = std::to_string(name.size()) + name;
  const std::string floats(named.arguments, 'f');
  const bool is_static = symbol.starts_with("_ZN") && symbol.find("_INTERNAL_") != std::string_view::npos &&
                         symbol.ends_with(mangled + "E" + floats);
  const bool is_overload = is_static || symbol == "_Z" + mangled + floats || symbol == "_ZSt" + mangled + floats;
  return is_overload || symbol == name + "f" ? std::optional(Format::F32) : std::nullopt;
}

void add_call(Finder& finder, Index call, const Named& named, Format format) {
  const uint8_t words = format == Format::F64 ? 2 : 1;
  const ValueId result = finder.ssa().result(call, sass::register_slot(kFirstArgumentRegister + words - 1));
  if (result == kNone) return;
  Routine routine{.operation = named.operation,
                  .format = format,
                  .form = named.form,
                  .site = call,
                  .shown = call,
                  .instructions = {call},
                  .results = {result}};
  for (int n = 0; n < named.arguments; ++n) {
    routine.arguments.push_back({sass::reg(static_cast<uint8_t>(kFirstArgumentRegister + n * words), words), format});
  }
  finder.add(std::move(routine), {.values = {result}});
}

}  // namespace

void find_named_calls(Finder& finder) {
  const rewrite::Program& program = finder.ssa().program();
  for (const rewrite::Call& call : program.calls) {
    if (finder.ssa().step(call.instruction).kind != Kind::Call || call.callees.size() != 1) continue;
    // Only a function with a section of its own keeps to the calling convention.
    const rewrite::Procedure& callee = program.procedures[call.callees.front()];
    if (program.sections[program.section_of(callee.entry)].first != callee.entry) continue;

    const auto try_name = [&](const Named& named) {
      if (const auto format = format_if_named(callee.name, named)) add_call(finder, call.instruction, named, *format);
    };
    std::ranges::for_each(kNames, try_name);
    if (finder.purpose() == Purpose::Probing) std::ranges::for_each(kSpecialNames, try_name);
  }
}

}  // namespace nanscope::arithmetic
