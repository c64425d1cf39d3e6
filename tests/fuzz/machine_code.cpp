#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "cubin/elf.h"
#include "cubin/fatbin.h"
#include "fuzz/targets.h"
#include "probes/twin_plan.h"
#include "sass/instruction.h"
#include "support/error.h"

namespace nanscope::fuzz {
namespace {

void rewrite_first_kernel(const cubin::Cubin& image, const cubin::LineTable& lines) {
  const auto anywhere = [](std::string_view) { return std::optional<uint64_t>(0x7f05'0000'0000); };
  if (image.kernels().empty()) return;
  const probes::TwinPlan plan(image, image.kernels().front(), {.verify = true});
  plan.describe(lines, 0);
  plan.build_twin({.constant_bank = anywhere(""), .original = {.variable = anywhere, .function = anywhere}});
}

std::vector<std::byte> with_section(std::string_view name_start, Input contents) {
  static const cubin::MappedFile file(std::getenv("FUZZ_CUBIN"));
  const cubin::Elf original(file.bytes());
  cubin::SectionIndex index = 1;
  while (!original.section_name(index).starts_with(name_start)) ++index;
  Elf64_Shdr header = original.section(index);
  header.sh_offset = file.bytes().size();
  header.sh_size = contents.size();
  std::vector<std::byte> image(file.bytes().begin(), file.bytes().end());
  image.insert(image.end(), contents.begin(), contents.end());
  std::memcpy(&image[original.header().e_shoff + index * sizeof header], &header, sizeof header);
  return image;
}

}  // namespace

void elf(Input input) {
  const cubin::Cubin image(input);
  image.constant_symbols();
  for (const cubin::FunctionId kernel : image.kernels()) image.call_graph(kernel);
  rewrite_first_kernel(image, cubin::LineTable(image));
}

void fatbin(Input input) {
  for (const cubin::PackedCubin& packed : cubin::find_device_code(input).cubins) cubin::unpack(packed);
}

void nv_info(Input input) {
  const std::vector<std::byte> image = with_section(".nv.info.", input);
  const cubin::Cubin changed(image);
  for (const cubin::FunctionId kernel : changed.kernels()) changed.function(kernel);
  rewrite_first_kernel(changed, {});
}

void line_table(Input input) {
  const std::vector<std::byte> image = with_section(".debug_line", input);
  const cubin::Cubin changed(image);
  const cubin::LineTable lines(changed);
  for (const cubin::FunctionId kernel : changed.kernels()) {
    const size_t size = changed.elf().contents(kernel).size();
    for (uint32_t offset = 0; offset < size; offset += sass::kWordBytes) lines.frames(kernel, offset);
  }
}

// A word, then its target. Whatever decodes must encode again, to a word that means the same.
void instruction(Input input) {
  if (input.size() <= sizeof(sass::Word)) return;
  const auto word = cubin::load<sass::Word>(input, 0, "a word");
  const sass::Sm sm{static_cast<int>(input[sizeof word])};
  const sass::Instruction first = sass::decode(sass::without_reuse(sass::decode(word, sm)), sm);
  const std::string text = sass::to_string(first, sm);
  try {
    const sass::Word again = sass::encode(sm, first.op, {first.modifiers.data(), first.modifiers.size()},
                                          {first.operands.data(), first.operands.size()}, first.guard);
    const sass::Instruction second = sass::decode(sass::with_control(again, first.control), sm);
    if (sass::to_string(second, sm) != text) throw Error("it becomes {}", sass::to_string(second, sm));
    if (second.reads != first.reads || second.writes != first.writes) throw Error("its registers change");
  } catch (const Error& error) {
    throw std::logic_error(fmt::format("{} on sm_{}: {}", text, sm.number, error.what()));
  }
}

}  // namespace nanscope::fuzz
