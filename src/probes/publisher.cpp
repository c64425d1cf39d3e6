#include "probes/publisher.h"

#include <cstddef>

#include "probes/launch_key.h"
#include "probes/routine_code.h"
#include "records/channel.h"
#include "sass/logic_tables.h"

namespace nanscope::probes {
namespace {

using records::Cell;
using records::Channel;
using records::ChannelState;
using records::Event;
using rewrite::Label;
using sass::imm;
using sass::pred;
using sass::reg;
using sass::SpecialRegister;

constexpr uint8_t kCounted = 1;  // The site's executions are counted.
constexpr uint8_t kFirst = 2;    // The first sighting in this launch.

// An active lane speaks for its warp, and still has something to say.
class PublisherWriter : RoutineCode {
 public:
  PublisherWriter(const rewrite::Workshop& workshop, const Window& window, const Bindings& bindings)
      : RoutineCode(workshop, window), bindings_(bindings) {}

  Publisher write(std::optional<uint8_t> mark) {
    const Publisher entries{.counted = code_.new_label(), .uncounted = code_.new_label()};
    const Label sighted = code_.new_label();

    code_.bind(entries.uncounted);
    leave_unless_sighted();
    set(kCounted, false);
    code_.jump(sighted);

    code_.bind(entries.counted);
    leave_unless_sighted();
    set(kCounted, true);
    if (mark) code_.emit(Op::UMOV, {}, {sass::ureg(*mark), imm(1)});

    code_.bind(sighted);
    drop_repeats();
    leave_unless_active();
    const Operand peers = reg(window_.y);
    find_peers(peers, cell_);
    elect_speakers(peers, peers, t1_);
    count();
    leave_unless_active();
    reserve_slot();
    write_event();
    write_return();
    return entries;
  }

 private:
  void set(uint8_t predicate, bool value) {
    compare(predicate, value ? Mod::EQ : Mod::NE, kZero, kZero, Mod::AND, kTrue);
  }
  void load_epoch(Operand result, uint8_t pair) {
    point(pair, bindings_.channel_state);
    load_cached(result, field(pair, offsetof(ChannelState, epoch)));
  }
  void load_grid_id(Operand result) { code_.move(result.index, grid_id(code_.sm())); }

  void leave_unless_sighted() {
    compare(kActive, Mod::NE, reg(window_.site()), imm(kNoSite), Mod::AND, kTrue);
    compare(kActive, Mod::NE, reg(window_.sighting()), imm(kNoSighting), Mod::AND, pred(kActive));
    leave_unless_active();
  }

  // Once a run has diverged, every warp comes here all the time. Cached loads can keep up with that; atomics cannot.
  // A stale value only leads to the atomics, and those drop it from the cache. Leaves the cell's address in x.
  void drop_repeats() {
    multiply_add(cell_, reg(window_.site()), records::kSightings, reg(window_.sighting()));
    point(window_.x, bindings_.cells);
    advance(window_.x, cell_, sizeof(Cell));
    load_grid_id(launch_);
    load_epoch(t1_, window_.y);
    load_cached(count_, field(window_.x, offsetof(Cell, count)));
    load_cached(last_launch_, field(window_.x, offsetof(Cell, last_launch)));

    make_launch_key(code_, launch_, t1_);
    compare(kWork, Mod::LT, count_, imm(records::kLargestCount), Mod::AND, pred(kCounted));
    compare(kWork, Mod::NE, last_launch_, launch_, Mod::OR, pred(kWork));
    narrow_active(kWork);
  }

  // Leaves a lane active if its count is due, or its sighting is the launch's first.
  void count() {
    code_.move(t1_.index, imm(1));
    atomic(Mod::ADD, t1_, field(window_.x, offsetof(Cell, count)), t1_);
    atomic(Mod::EXCH, last_launch_, field(window_.x, offsetof(Cell, last_launch)), launch_);
    add(count_, t1_, imm(1));
    compare(kFirst, Mod::NE, last_launch_, launch_, Mod::AND, pred(kActive));
    bit_and(t1_, t1_, count_);
    compare(kWork, Mod::EQ, t1_, kZero, Mod::AND, kTrue);
    compare(kWork, Mod::LE, count_, imm(records::kExactCounts), Mod::OR, pred(kWork));
    combine(kWork, kWork, kCounted, kFirst, sass::kBothOrThird);
    narrow_active(kWork);
  }

  void combine(uint8_t result, uint8_t a, uint8_t b, uint8_t c, uint32_t table) {
    code_.emit(Op::PLOP3, {Mod::LUT}, {pred(result), kTrue, pred(a), pred(b), pred(c), imm(table), imm(0)});
  }
  void narrow_active(uint8_t predicate) { combine(kActive, kActive, predicate, sass::kPT, sass::kBoth); }

  // Leaves the slot's position in t0. Mere counts may fill only half the ring, so that they never crowd out a sighting.
  void reserve_slot() {
    point(window_.x, bindings_.channel);
    point(window_.y, bindings_.channel_state);
    // The tail first: read the other way round, it could have passed the head.
    load(t1_, field(window_.x, offsetof(Channel, tail)), Mod::SYS);
    code_.finish();
    load(t0_, field(window_.y, offsetof(ChannelState, head)), Mod::GPU);
    add(t0_, t0_, sass::negated(t1_));
    code_.move(t1_.index, imm(records::kRingEvents - records::kMostResidentWarps));
    code_.emit(Op::SEL, {}, {t1_, t1_, imm(records::kRingEvents / 2), pred(kFirst)});
    compare(kWork, Mod::GE, t0_, t1_, Mod::AND, pred(kActive));

    combine(kActive, kActive, kWork, sass::kPT, sass::kFirstWithoutSecond);
    code_.move(t1_.index, imm(1));
    store(field(window_.x, offsetof(Channel, lost_counts)), t1_, kWork);
    combine(kWork, kWork, kFirst, sass::kPT, sass::kBoth);
    store(field(window_.x, offsetof(Channel, lost_events)), t1_, kWork);
    atomic(Mod::ADD, t0_, field(window_.y, offsetof(ChannelState, head)), t1_);
  }

  void write_event() {
    bit_and(t1_, t0_, imm(records::kRingEvents - 1));
    point(window_.x, bindings_.channel + offsetof(Channel, ring));
    advance(window_.x, t1_, sizeof(Event));
    const auto put = [&](size_t offset, Operand data) { store(field(window_.x, offset), data); };
    const Operand y0 = reg(window_.y);

    add(cell_, cell_, imm(bindings_.first_site * records::kSightings));
    put(offsetof(Event, cell), cell_);
    put(offsetof(Event, count), count_);
    load_grid_id(t1_);
    put(offsetof(Event, grid_id), t1_);
    load_epoch(t1_, window_.y);
    put(offsetof(Event, epoch), t1_);

    constexpr uint32_t kSecondField = 1U << 16U;
    constexpr uint32_t kThreadZField = 1U << 26U;
    const auto add_field = [&](SpecialRegister source, uint32_t position) {
      read_special(y0, source);
      multiply_add(t1_, y0, position, t1_);
    };
    read_special(t1_, SpecialRegister::CTAID_X);
    put(offsetof(Event, block_x), t1_);
    read_special(t1_, SpecialRegister::CTAID_Y);
    add_field(SpecialRegister::CTAID_Z, kSecondField);
    put(offsetof(Event, block_y), t1_);
    read_special(t1_, SpecialRegister::TID_X);
    add_field(SpecialRegister::TID_Y, kSecondField);
    add_field(SpecialRegister::TID_Z, kThreadZField);
    put(offsetof(Event, thread), t1_);

    const auto forward = [&](int slot, size_t offset) {
      rewrite::load_from_stack(code_, reg(window_.y, 2), slot);
      put(offset, reg(window_.y, 2));
    };
    for (size_t i = 0; i < arithmetic::kMaxArguments; ++i) {
      forward(mailbox::argument(i), offsetof(Event, arguments) + i * sizeof(uint64_t));
    }
    forward(mailbox::kResult, offsetof(Event, result));

    add(t0_, t0_, imm(1));
    code_.finish();
    code_.emit(Op::MEMBAR, {Mod::ALL, Mod::SYS}, {});
    code_.emit(Op::ERRBAR, {}, {});
    put(offsetof(Event, sequence), t0_);
  }

  const Bindings& bindings_;
  const Operand cell_ = reg(window_.site());
  const Operand count_ = reg(window_.sighting());
  const Operand launch_ = t0_;
  const Operand last_launch_ = reg(window_.y);
};

}  // namespace

Publisher write_publisher(const rewrite::Workshop& workshop, const Window& window, const Bindings& bindings,
                          std::optional<uint8_t> mark) {
  return PublisherWriter(workshop, window, bindings).write(mark);
}

}  // namespace nanscope::probes
