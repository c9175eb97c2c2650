#pragma once

#include <utility>

namespace belfry::detail {

/// The cancellation slot that an operation under cancel_after sees.
///
/// What a socket leaves in a slot points back into that socket. Asio lets a socket be destroyed
/// with a read pending, and the aborted read then joins the back of the context's queue. A limit
/// that is ahead of it there would follow the pointer into freed memory, and cannot know. So this
/// slot keeps its own copy of what is pointed to: the address of the reactor's state for that
/// descriptor. The reactor reuses such state but never frees it, and finds no such read in it.
template <class Asio>
class LimitSlot : public Asio::Slot {
  using Reactor = typename Asio::Reactor;
  using DescriptorState = typename Reactor::per_descriptor_data;

 public:
  LimitSlot() = default;
  explicit LimitSlot(typename Asio::Slot slot) noexcept : Asio::Slot(slot) {}

  template <class Canceller, class... Args>
  Canceller& emplace(Args&&... args) {
    return Asio::Slot::template emplace<Canceller>(std::forward<Args>(args)...);
  }

  template <class Canceller, class Descriptor, class Direction>
  Canceller& emplace(Reactor*&& reactor, DescriptorState*&& state, Descriptor&& descriptor,
                     Direction&& direction) {
    return Asio::Slot::template emplace<WithOwnState<Canceller>>(reactor, *state, descriptor,
                                                                 direction)
        .canceller;
  }

 private:
  template <class Canceller>
  struct WithOwnState {
    WithOwnState(Reactor* reactor, DescriptorState original, int descriptor, int direction)
        : state(original), canceller(reactor, &state, descriptor, direction) {}

    void operator()(typename Asio::Cancellation type) { canceller(type); }

    DescriptorState state;
    Canceller canceller;
  };
};

}  // namespace belfry::detail
