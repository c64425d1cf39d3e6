// Sets over all four register files, so that one dataflow pass serves them all.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace nanscope::sass {

// One register or predicate, numbered across the files. RZ, URZ and PT have no slot.
using Slot = uint16_t;

inline constexpr int kGeneralRegisters = 255;
inline constexpr int kUniformRegisters = 96;
inline constexpr int kPredicates = 7;

constexpr Slot register_slot(int index) { return static_cast<Slot>(index); }
constexpr Slot uniform_slot(int index) { return static_cast<Slot>(kGeneralRegisters + index); }
constexpr Slot predicate_slot(int index) { return static_cast<Slot>(uniform_slot(kUniformRegisters) + index); }
constexpr Slot uniform_predicate_slot(int index) { return static_cast<Slot>(predicate_slot(kPredicates) + index); }
inline constexpr Slot kSlots = uniform_predicate_slot(kPredicates);

class RegisterSet {
 public:
  static RegisterSet range(Slot first, int count) {
    RegisterSet set;
    for (int i = 0; i < count; ++i) set.insert(static_cast<Slot>(first + i));
    return set;
  }

  void insert(Slot slot) { words_[slot / kWordBits] |= bit(slot); }
  void erase(Slot slot) { words_[slot / kWordBits] &= ~bit(slot); }
  bool contains(Slot slot) const { return (words_[slot / kWordBits] & bit(slot)) != 0; }
  bool empty() const { return !intersects(*this); }

  bool intersects(const RegisterSet& other) const {
    uint64_t common = 0;
    for_each_word([&](size_t i) { common |= words_[i] & other.words_[i]; });
    return common != 0;
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (size_t i = 0; i < words_.size(); ++i) {
      for (uint64_t rest = words_[i]; rest != 0; rest &= rest - 1) {
        visit(static_cast<Slot>(i * kWordBits + std::countr_zero(rest)));
      }
    }
  }

  template <class Visit>
  void for_each_shared_with(const RegisterSet& other, Visit visit) const {
    if (intersects(other)) (*this & other).for_each(visit);
  }

  RegisterSet& operator|=(const RegisterSet& other) {
    for_each_word([&](size_t i) { words_[i] |= other.words_[i]; });
    return *this;
  }
  RegisterSet& operator&=(const RegisterSet& other) {
    for_each_word([&](size_t i) { words_[i] &= other.words_[i]; });
    return *this;
  }
  RegisterSet& operator-=(const RegisterSet& other) {
    for_each_word([&](size_t i) { words_[i] &= ~other.words_[i]; });
    return *this;
  }
  friend RegisterSet operator|(RegisterSet a, const RegisterSet& b) { return a |= b; }
  friend RegisterSet operator&(RegisterSet a, const RegisterSet& b) { return a &= b; }
  friend RegisterSet operator-(RegisterSet a, const RegisterSet& b) { return a -= b; }
  bool operator==(const RegisterSet&) const = default;

 private:
  static constexpr int kWordBits = 64;
  static constexpr size_t kWords = (kSlots + kWordBits - 1) / kWordBits;
  static constexpr uint64_t bit(Slot slot) { return uint64_t{1} << (slot % kWordBits); }

  // GCC would keep a loop, and rewriting spends much of its time here.
  template <class Visit>
  static void for_each_word(Visit visit) {
    [&]<size_t... kEach>(std::index_sequence<kEach...>) { (visit(kEach), ...); }
    (std::make_index_sequence<kWords>{});
  }

  std::array<uint64_t, kWords> words_{};
};

}  // namespace nanscope::sass
