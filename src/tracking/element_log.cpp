#include "tracking/element_log.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <tuple>

namespace nanscope::tracking {
namespace {

using host_stack::Tensor;

constexpr uint64_t kLongestSearch = uint64_t{256} << 20U;
constexpr size_t kMostAllocations = 1U << 16U;

uint64_t elements_in(const Tensor& tensor) {
  return std::reduce(tensor.shape.begin(), tensor.shape.end(), uint64_t{1}, std::multiplies{});
}

auto worth(const records::ElementRecord& element) {
  return std::tuple(!element.tensor.empty(), element.index.has_value(), element.offset.has_value(),
                    element.shape.has_value(), element.allocation_bytes != 0);
}

}  // namespace

std::optional<std::vector<uint64_t>> index_in(const Tensor& tensor, uint64_t address) {
  if (address < tensor.address) return std::nullopt;
  std::vector<size_t> axes(tensor.shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, std::greater{}, [&](size_t axis) { return tensor.strides[axis]; });
  std::vector<uint64_t> index(axes.size());
  uint64_t rest = (address - tensor.address) / tensor.element_bytes;
  for (const size_t axis : axes) {
    if (tensor.strides[axis] == 0) break;
    index[axis] = std::min(rest / tensor.strides[axis], tensor.shape[axis] - 1);
    rest -= index[axis] * tensor.strides[axis];
  }
  return rest == 0 ? std::optional(index) : std::nullopt;
}

records::ElementRecord ElementLog::describe(const Home& home) const {
  if (home.allocation.size == 0) return {};
  records::ElementRecord element{.allocation = {.context = host_stack::launch_context(home.made_at)},
                                 .allocation_bytes = home.allocation.size};
  std::vector<const Tensor*> fits;
  if (const auto known = tensors_.find({home.made, home.allocation.address}); known != tensors_.end()) {
    for (const Tensor& tensor : known->second) {
      if (home.address == 0 || index_in(tensor, home.address)) fits.push_back(&tensor);
    }
  }
  // The others are its views.
  const auto best = std::ranges::max_element(
      fits, {}, [](const Tensor* tensor) { return std::pair(!tensor->name.empty(), elements_in(*tensor)); });
  const auto is_named_neighbour = [&](const Tensor* other) {
    return !other->name.empty() && other->address != (*best)->address;
  };
  const Tensor* tensor = fits.empty() || std::ranges::any_of(fits, is_named_neighbour) ? nullptr : *best;
  if (tensor != nullptr) {
    element.tensor = tensor->name;
    element.shape = tensor->shape;
  }
  if (home.address == 0) return element;
  if (tensor != nullptr) element.index = index_in(*tensor, home.address);
  element.offset =
      (home.address - home.allocation.address) / (tensor != nullptr ? tensor->element_bytes : home.element_bytes);
  return element;
}

void ElementLog::write_if_better(uint64_t value, Entry& entry) {
  const auto before = worth(entry.written);
  for (const Home& home : entry.homes) {
    if (records::ElementRecord element = describe(home); worth(element) > worth(entry.written))
      entry.written = std::move(element);
  }
  entry.written.value = value;
  if (worth(entry.written) > before) writer_.write(entry.written);
}

void ElementLog::note(const Root& root, Outcome outcome) {
  if (root.is_poison && (outcome < Outcome::MayBeSwallowed || entries_.contains(root.number))) return;
  if (root.homes.empty() && !root.may_be_shared) return;
  Entry& entry = entries_[root.number];
  entry.homes = root.homes;
  entry.may_be_shared = root.may_be_shared;
  if (root.is_poison) {
    const auto is_located = [](const Home& home) { return home.address != 0; };
    if (std::ranges::none_of(entry.homes, is_located)) return unlocated_.push_back(root.number);
    std::erase_if(entry.homes, std::not_fn(is_located));
  }
  write_if_better(root.number, entry);
  if (outcome >= Outcome::MayBeSwallowed && entry.written.tensor.empty() && !entry.written.index)
    has_question_ |= !std::exchange(entry.has_asked, true);
}

void ElementLog::locate_poison(MemoryMap& memory, const DeviceReader& read) {
  for (const uint64_t value : std::exchange(unlocated_, {})) {
    Entry& entry = entries_.at(value);
    std::optional<Home> best;
    bool is_slack = true;
    bool has_seen_all = true;
    for (Home home : std::exchange(entry.homes, {})) {
      const Buffer* buffer = memory.find(home.allocation.address);
      const bool is_intact = buffer != nullptr && !buffer->is_gone && buffer->made == home.made;
      const auto bytes =
          is_intact ? read({home.allocation.address, std::min(home.allocation.size, kLongestSearch)}) : std::nullopt;
      has_seen_all &= bytes && bytes->size() == home.allocation.size;
      const auto runs = bytes ? find_poison(*bytes, home.element_bytes) : std::nullopt;
      if (!runs) continue;
      const bool may_be_slack = buffer->kind != Buffer::Kind::Whole && runs->first != 0 &&
                                runs->first + runs->bytes == home.allocation.size &&
                                runs->bytes <= most_slack_of_block(home.allocation.size);
      home.address = home.allocation.address + runs->first;
      if (!best || (is_slack && !may_be_slack)) std::tie(best, is_slack) = std::pair(home, may_be_slack);
    }
    if (best && (!is_slack || has_seen_all)) {
      entry.homes = {*best};
      write_if_better(value, entry);
      has_question_ = true;
    } else if (has_seen_all && entry.may_be_shared) {
      writer_.write(records::ElementRecord{.value = value, .is_shared = true});
    }
  }
}

void ElementLog::take(const Listed& listed, MemoryMap& memory) {
  if (tensors_.size() > kMostAllocations) tensors_.clear();
  decltype(tensors_) now;
  for (const Tensor& tensor : listed.tensors) {
    // Any other allocation may be divided up again without our knowing.
    if (const Buffer* buffer = memory.find(tensor.address); buffer != nullptr && buffer->kind == Buffer::Kind::Pooled)
      now[{buffer->made, buffer->range.address}].push_back(tensor);
  }
  now.merge(tensors_);
  tensors_ = std::move(now);
  for (auto& [value, entry] : entries_) write_if_better(value, entry);
}

}  // namespace nanscope::tracking
