#include "cubin/elf_writer.h"

#include <algorithm>

#include "support/error.h"

namespace nanscope::cubin {
namespace {

constexpr uint64_t kTableAlignment = 8;
constexpr size_t kSizesOfLikeImages = 64;
constexpr uint64_t kLeastAlignment = 4;  // For cubins that declare none.
constexpr uint64_t kGreatestAlignment = uint64_t{1} << 20;

bool loads_program_headers(const Elf& elf, const Elf64_Phdr& segment) {
  return segment.p_offset == elf.header().e_phoff && segment.p_filesz != 0;
}

// Sections without contents share one file offset, and lie one after another in memory.
std::optional<Elf64_Phdr> span_sections(Elf64_Phdr segment, size_t number, const std::vector<OutputSection>& sections) {
  bool found = false;
  for (const OutputSection& section : sections) {
    if (section.segment != number) continue;
    const Elf64_Shdr& header = section.header;
    if (!found) {
      segment.p_offset = header.sh_offset;
      segment.p_memsz = 0;
      found = true;
    }
    segment.p_filesz = header.sh_offset + section.contents.size() - segment.p_offset;
    segment.p_memsz = section.contents.empty() ? align_up(segment.p_memsz, header.sh_addralign) + header.sh_size : 0;
    segment.p_memsz = std::max(segment.p_memsz, segment.p_filesz);
  }
  return found ? std::optional(segment) : std::nullopt;
}

void write_segments(const Elf& original, const std::vector<OutputSection>& sections, Elf64_Ehdr& header,
                    std::vector<std::byte>& image) {
  const std::vector<Elf64_Phdr> old_segments = original.segments();
  std::vector<std::pair<Elf64_Phdr, bool>> segments;
  for (size_t number = 0; number < old_segments.size(); ++number) {
    if (loads_program_headers(original, old_segments[number])) {
      segments.emplace_back(old_segments[number], true);
    } else if (const auto segment = span_sections(old_segments[number], number, sections)) {
      segments.emplace_back(*segment, false);
    }
  }
  header.e_phnum = static_cast<uint16_t>(segments.size());
  header.e_phoff = segments.empty() ? 0 : image.size();
  for (auto [segment, is_the_table] : segments) {
    if (is_the_table) {
      segment.p_offset = header.e_phoff;
      segment.p_filesz = segment.p_memsz = segments.size() * sizeof(Elf64_Phdr);
    }
    append(image, segment);
  }
}

}  // namespace

uint32_t StringTable::add(std::string_view text) {
  if (text.empty()) return 0;
  const auto offset = static_cast<uint32_t>(bytes_.size());
  append_bytes(bytes_, std::as_bytes(std::span(text)));
  bytes_.push_back(std::byte{0});
  return offset;
}

std::optional<size_t> segment_of(const Elf& elf, SectionIndex index) {
  const Elf64_Shdr& section = elf.section(index);
  if ((section.sh_flags & SHF_ALLOC) == 0) return std::nullopt;
  const bool writable = (section.sh_flags & SHF_WRITE) != 0;
  const std::vector<Elf64_Phdr> segments = elf.segments();
  for (size_t number = 0; number < segments.size(); ++number) {
    const Elf64_Phdr& segment = segments[number];
    if (segment.p_type != PT_LOAD || writable != ((segment.p_flags & PF_W) != 0)) continue;
    if (writable || section.sh_offset - segment.p_offset < segment.p_filesz) return number;
  }
  return std::nullopt;
}

std::vector<std::byte> write_elf(const Elf& original, Elf64_Ehdr header, std::vector<OutputSection> sections) {
  if (sections.size() >= SHN_LORESERVE) throw Error("a twin cannot hold {} sections", sections.size());
  std::vector<std::byte> image(sizeof(header));
  for (OutputSection& section : std::span(sections).subspan(1)) {
    if (section.header.sh_addralign > kGreatestAlignment) {
      throw Error("a section of the cubin asks for an alignment of {} bytes", section.header.sh_addralign);
    }
    image.resize(align_up(image.size(), std::max(section.header.sh_addralign, kLeastAlignment)));
    section.header.sh_offset = image.size();
    if (!section.contents.empty()) section.header.sh_size = section.contents.size();
    append_bytes(image, section.contents);
  }
  // The driver compares an image with all that have the same size and first bytes, so their sizes are spread.
  const size_t spread = std::hash<std::string_view>{}({reinterpret_cast<const char*>(image.data()), image.size()});
  image.resize(align_up(image.size(), kTableAlignment) + spread % kSizesOfLikeImages * kTableAlignment);
  header.e_shoff = image.size();
  header.e_shnum = static_cast<uint16_t>(sections.size());
  for (const OutputSection& section : sections) append(image, section.header);
  write_segments(original, sections, header, image);
  store(image, 0, header, "the ELF header");
  return image;
}

}  // namespace nanscope::cubin
