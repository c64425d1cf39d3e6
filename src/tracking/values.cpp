#include "tracking/values.h"

#include <utility>

#include <boost/container_hash/hash.hpp>

namespace nanscope::tracking {
namespace {

constexpr uint32_t kFirstHopsKept = 5;
constexpr uint32_t kLongestWay = 16;

// A report makes a finding of it, or says that it rests on order.
bool is_landmark(const Hop& hop) { return hop.what <= Hop::What::Became || hop.basis == Basis::Order; }

bool has_landmark(const Hop* hop, uint64_t place) {
  for (; hop != nullptr; hop = hop->before.get()) {
    if (is_landmark(*hop) && hop->place == place) return true;
  }
  return false;
}

}  // namespace

Way extend(const Way& way, Hop hop) {
  if (!way) {
    hop.what = Hop::What::Start;
    hop.start_place = hop.signature = hop.place;
    return std::make_shared<const Hop>(std::move(hop));
  }
  if (hop.what == Hop::What::Became && has_landmark(way.get(), hop.place)) hop.what = Hop::What::Passed;
  const bool is_repeat =
      is_landmark(*way) && way->what != Hop::What::Start && has_landmark(way->before.get(), way->place);
  const bool drops_last =
      way->length >= kLongestWay || is_repeat || (way->length > kFirstHopsKept && !is_landmark(*way));
  hop.before = drops_last ? way->before : way;
  hop.left_out = drops_last ? way->left_out + 1 : 0;
  if (drops_last) hop.basis = std::max(hop.basis, way->basis);
  hop.length = hop.before->length + 1;
  hop.start_place = way->start_place;
  hop.signature = hop.before->signature;
  if (is_landmark(hop)) boost::hash_combine(hop.signature, hop.place);
  return std::make_shared<const Hop>(std::move(hop));
}

Way unseen_start(const Stamp& writer) {
  const uint64_t place = boost::hash_value(std::pair(writer.kernel->name_hash(), writer.caller.place()));
  return extend(nullptr, {.basis = Basis::Arguments, .stamp = writer, .place = place});
}

const Hop& start_of(const Way& way) {
  const Hop* hop = way.get();
  while (hop->before) hop = hop->before.get();
  return *hop;
}

}  // namespace nanscope::tracking
