#pragma once

#include <belfry/detail/asio_context_gate.hpp>
#include <concepts>
#include <memory>

// In the asio_*.hpp headers, the parameter `Asio` is StandaloneAsio from <belfry/asio.hpp> or
// BoostAsio from <belfry/boost_asio.hpp>. Each gives one library's names, and holds no logic.
namespace belfry::detail {

/// Owns a context's gate, and closes it when the context shuts down. Services shut down newest
/// first, so that is before the context empties its queue.
template <class Asio>
class GateService final : public Asio::Context::service {
 public:
  using key_type = GateService;
  static inline typename Asio::Context::id id;  // the key where there is no RTTI

  explicit GateService(typename Asio::Context& owner) : Asio::Context::service(owner) {}
  ~GateService() override { gate_->close(); }  // one made during the shutdown is not shut down

  [[nodiscard]] const std::shared_ptr<ContextGate>& gate() const noexcept { return gate_; }

 private:
  void shutdown() override { gate_->close(); }

  std::shared_ptr<ContextGate> gate_ = std::make_shared<ContextGate>();
};

template <class E, class Asio>
concept HasContext = Asio::template can_query_context<E> || requires(const E& executor) {
  { executor.context() } -> std::convertible_to<typename Asio::Context&>;
};

template <class Asio, HasContext<Asio> E>
std::shared_ptr<ContextGate> gate_of(const E& executor) {
  if constexpr (Asio::template can_query_context<E>) {
    return Asio::template service<GateService<Asio>>(Asio::query_context(executor)).gate();
  } else {
    return Asio::template service<GateService<Asio>>(executor.context()).gate();
  }
}

}  // namespace belfry::detail
