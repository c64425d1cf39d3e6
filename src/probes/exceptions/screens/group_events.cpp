#include "probes/exceptions/screens/group_events.h"

#include <map>
#include <vector>

#include "probes/exceptions/site_check.h"
#include "records/channel.h"
#include "rewrite/integer_code.h"

namespace nanscope::probes {
namespace {

using records::PublishedSites;

class GroupEventWriter {
 public:
  GroupEventWriter(const rewrite::Stretch& stretch, rewrite::Index before, const PublishedNans& published,
                   Classifiers& classifiers)
      : stretch_(stretch), before_(before), published_(published), classifiers_(classifiers) {}

  void learn_what_is_published() const {
    rewrite::Emitter code = open();
    rewrite::Scratch scratch(code, point(), {});
    learn_published_groups(code, scratch, stretch_, published_);
    scratch.restore(code);
    code.finish();
  }

  void skip_if_known(uint32_t bit, rewrite::Label label) const {
    rewrite::Emitter code = open();
    rewrite::Scratch scratch(code, point(), {});
    const uint8_t is_known = scratch.take_predicate();
    const sass::Operand mask = sass::reg(scratch.take_register());
    const sass::Operand known = sass::ureg(published_.copies.at(bit / PublishedSites::kSites));
    code.move(mask.index, sass::imm(1U << bit % PublishedSites::kSites));
    test_bits(code, is_known, sass::kBoth, rewrite::kZero, mask, known);
    if (scratch.saved_anything()) {
      const rewrite::Label stay = code.new_label();
      code.branch_if_none(is_known, stay, is_known);
      scratch.restore(code);
      code.jump(label);
      code.bind(stay);
      scratch.restore(code);
    } else {
      code.branch_if_any(is_known, label, is_known);
    }
    code.finish();
  }

  void publish_if_nan(const Site& site, SiteName name) const {
    const sass::Instruction& instruction = stretch_.instruction(site.instruction);
    const RoutineRegisters& registers = classifiers_.registers();
    registers.require_room(point());
    rewrite::Emitter code = open();
    rewrite::Scratch scratch(code, point(),
                             registers_of_event(instruction, site) | registers_of(Value{sass::reg(registers.link, 2)}));
    FailureFlag meets(code, scratch, scratch.take_predicate());
    const uint8_t spare = code.needs_vote() ? scratch.take_predicate() : meets.predicate();
    std::optional<Value> result;
    if (site.checked_on == arithmetic::CheckedOn::Result) result = preview_result(code, scratch, instruction, site);
    test_for_nan(meets, stretch_, site);

    const rewrite::Label done = code.new_label();
    code.branch_if_none(meets.predicate(), done, spare);
    post_values(code, registers, instruction, site, result);
    classifiers_.call(code, site, name, meets.so_far());
    code.bind(done);
    scratch.restore(code);
    code.finish();
  }

 private:
  rewrite::Emitter open() const { return stretch_.before(before_, rewrite::Stream::Stubs); }
  const rewrite::Point& point() const { return stretch_.point(before_); }

  const rewrite::Stretch& stretch_;
  rewrite::Index before_;
  const PublishedNans& published_;
  Classifiers& classifiers_;
};

}  // namespace

void publish_groups(const rewrite::Stretch& stretch, const Screen& screen, const PublishedNans& published,
                    const std::function<SiteName(const Site&)>& name_of, Classifiers& classifiers) {
  std::map<uint32_t, std::vector<const Site*>> by_bit;
  for (const Site* site : screen.flooded_sites) {
    const uint32_t bit = published.number_of(*site);
    if (bit / PublishedSites::kSites == published.word_of_groups) by_bit[bit].push_back(site);
  }
  if (by_bit.empty()) return;

  rewrite::Assembly& assembly = stretch.context().assembly;
  const GroupEventWriter writer(stretch, screen.before, published, classifiers);
  writer.learn_what_is_published();
  for (const auto& [bit, sites] : by_bit) {
    const rewrite::Label next_group = assembly.new_label();
    for (const Site* site : sites) {
      SiteName name = name_of(*site);
      name.group_bit = bit;
      writer.skip_if_known(bit, next_group);
      writer.publish_if_nan(*site, name);
    }
    assembly.bind(next_group, rewrite::Stream::Stubs);
  }
}

}  // namespace nanscope::probes
