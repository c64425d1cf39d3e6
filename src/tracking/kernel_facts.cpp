#include "tracking/kernel_facts.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <numeric>
#include <set>
#include <utility>

namespace nanscope::tracking {
namespace {

using arithmetic::kPointerBytes;
using arithmetic::Pointers;

// Where any argument may be the pointer, only so many words are kept.
constexpr uint16_t kMostGuessedWords = 512;

Purpose purpose_of(std::string_view name) {
  constexpr auto kNames = std::to_array<std::pair<std::string_view, Purpose>>({
      {"non_finite_check_and_unscale", Purpose::ChecksGradients},
      {"amp_update_scale", Purpose::UpdatesScale},
      {"nanarg", Purpose::SkipsNans},
      {"nanmax", Purpose::SkipsNans},
      {"nanmin", Purpose::SkipsNans},
      {"fmax_kernel", Purpose::SkipsNans},
      {"fmin_kernel", Purpose::SkipsNans},
      {"ArgMax", Purpose::PicksIndex},
      {"ArgMin", Purpose::PicksIndex},
      {"argmax", Purpose::PicksIndex},
      {"argmin", Purpose::PicksIndex},
  });
  const auto found =
      std::ranges::find_if(kNames, [&](const auto& known) { return name.find(known.first) != name.npos; });
  return found != kNames.end() ? found->second : Purpose::Other;
}

Pointers any_argument() {
  Pointers pointers{.words = std::vector<uint16_t>(kMostGuessedWords), .may_be_elsewhere = true};
  std::iota(pointers.words.begin(), pointers.words.end(), 0);
  return pointers;
}

arithmetic::Footprint unknown_footprint() {
  return {.loads = {{.pointers = any_argument()}}, .stores = {{.pointers = any_argument(), .reach = 1}}};
}

}  // namespace

KernelFacts::KernelFacts(arithmetic::Footprint footprint, records::KernelRecord stores,
                         std::span<const Parameter> parameters, std::optional<records::KernelEntry> sites,
                         std::shared_ptr<const records::SiteGroups> site_groups)
    : footprint_(std::move(footprint)),
      stores_(std::move(stores)),
      sites_(sites),
      site_groups_(std::move(site_groups)),
      name_hash_(std::hash<std::string>{}(name())),
      purpose_(purpose_of(name())) {
  find_words(parameters);
}

KernelFacts::KernelFacts(std::string name, std::span<const Parameter> parameters)
    : KernelFacts(unknown_footprint(), {.name = std::move(name)}, parameters, std::nullopt) {
  is_opaque_ = true;
}

void KernelFacts::find_words(std::span<const Parameter> parameters) {
  std::vector<Pointers*> all;
  for (auto& load : footprint_.loads) all.push_back(&load.pointers);
  for (auto& store : footprint_.stores) all.push_back(&store.pointers);
  std::set<uint16_t> used;
  for (const Pointers* pointers : all) used.insert(pointers->words.begin(), pointers->words.end());
  const bool guesses =
      std::ranges::any_of(footprint_.loads, [](const auto& load) { return load.pointers.words.empty(); });

  std::map<size_t, uint16_t> positions;  // By word.
  for (uint32_t number = 0; number < parameters.size(); ++number) {
    const auto [start, size] = parameters[number];
    for (size_t word = (start + kPointerBytes - 1) / kPointerBytes; (word + 1) * kPointerBytes <= start + size;
         ++word) {
      if (!used.contains(static_cast<uint16_t>(word)) && !(guesses && word < kMostGuessedWords)) continue;
      positions[word] = static_cast<uint16_t>(words_.size());
      const auto offset = static_cast<uint32_t>(word * kPointerBytes);
      words_.push_back({number, static_cast<uint32_t>(offset - start), offset});
    }
  }
  for (Pointers* pointers : all) {
    std::erase_if(pointers->words, [&](uint16_t word) { return !positions.contains(word); });
    for (uint16_t& word : pointers->words) word = positions[word];
    pointers->words.shrink_to_fit();
  }
}

Arguments KernelFacts::gather(const void* const* arguments) const {
  Arguments values(words_.size(), boost::container::default_init);
  for (size_t i = 0; i < words_.size(); ++i) {
    std::memcpy(&values[i], static_cast<const char*>(arguments[words_[i].parameter]) + words_[i].offset, kPointerBytes);
  }
  return values;
}

Arguments KernelFacts::gather(std::span<const std::byte> packed) const {
  Arguments values(words_.size());
  for (size_t i = 0; i < words_.size() && words_[i].packed_offset + kPointerBytes <= packed.size(); ++i) {
    std::memcpy(&values[i], &packed[words_[i].packed_offset], kPointerBytes);
  }
  return values;
}

uint64_t KernelFacts::parameter(const Arguments& arguments, size_t number) const {
  const auto position = static_cast<size_t>(std::ranges::find(words_, number, &Word::parameter) - words_.begin());
  return position < arguments.size() ? arguments[position] : 0;
}

}  // namespace nanscope::tracking
