#include "probes/exceptions/alike_sites.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace nanscope::probes {
namespace {

using arithmetic::Role;
using arithmetic::Source;
using testing::ElementsAre;
using testing::UnorderedElementsAre;

class AlikeSites : public testing::Test {
 protected:
  uint32_t add(records::SiteRecord site, const std::vector<uint32_t>& from = {},
               arithmetic::Footprint::OfSite accesses = {.loads = 1}) {
    const auto number = static_cast<uint32_t>(table_.sites.size());
    if (site.role != Role::Birth) candidates_.insert(number);
    table_.sites.push_back(std::move(site));
    table_.flow.successors.emplace_back();
    for (const uint32_t earlier : from) table_.flow.successors.at(earlier).push_back(number);
    footprint_.sites.push_back(accesses);
    return number;
  }

  std::vector<std::vector<uint32_t>> groups() const {
    const records::SiteGroups found = group_alike_sites(table_, footprint_, candidates_);
    std::vector<std::vector<uint32_t>> all;
    for (const records::SiteGroups::Group& group : found.groups()) all.push_back(group.sites);
    return all;
  }

  records::KernelRecord table_;
  arithmetic::Footprint footprint_{.stores = {{.pointers = {.words = {0}}}, {.pointers = {.may_be_elsewhere = true}}}};
  std::set<uint32_t> candidates_;
};

TEST_F(AlikeSites, ShareTheirLineTheirPointersAndTheirEnds) {
  const records::SiteRecord load{.role = Role::Entry, .source = Source::Global};
  add(load);
  add(load);
  add({.role = Role::Entry, .source = Source::Global, .stack = 1});
  add(load, {}, {.loads = 2});
  add({.role = Role::Swallow}, {add(load)});

  EXPECT_THAT(groups(),
              UnorderedElementsAre(ElementsAre(0, 1), ElementsAre(2), ElementsAre(3), ElementsAre(4), ElementsAre(5)));
}

TEST_F(AlikeSites, StoresThroughLoadedPointersKeepTheirAddresses) {
  for (const arithmetic::AccessSet store : {1, 2}) {
    for (const uint32_t offset : {16, 16, 32})
      add({.role = Role::Store, .space = arithmetic::Space::Global, .offset = offset}, {}, {.store = store});
  }

  EXPECT_THAT(groups(), UnorderedElementsAre(ElementsAre(0, 1, 2), ElementsAre(3, 4), ElementsAre(5)));
}

TEST_F(AlikeSites, ProductsShareAnEventOnlyWithTheSameCauses) {
  const uint32_t first = add({.role = Role::Birth});
  const uint32_t second = add({.role = Role::Birth});
  for (const uint32_t cause : {first, first, second}) add({.role = Role::Entry, .source = Source::TensorCore}, {cause});

  EXPECT_THAT(groups(), UnorderedElementsAre(ElementsAre(2, 3), ElementsAre(4)));
}

TEST_F(AlikeSites, TheLargestGroupsGetTheBits) {
  for (size_t i = 0; i < records::SiteGroups::kMost; ++i) add({.role = Role::Entry, .source = Source::Argument});
  add({.role = Role::Swallow});
  add({.role = Role::Swallow});

  EXPECT_EQ(groups().size(), records::SiteGroups::kMost);
  EXPECT_EQ(groups().front().size(), 2U);
}

}  // namespace
}  // namespace nanscope::probes
