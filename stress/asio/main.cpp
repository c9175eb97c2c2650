// The orders in which an Asio context and a service can be shut down. Each round draws the order of
// the context's services, its operations, and how three things follow or race each other: the stop
// of the service, its destruction, and the destruction of the context.
//
// The sanitizers do most of the checking, so this is a program of its own, which they always watch.

#include <asio/post.hpp>
#include <charconv>
#include <chrono>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "scene.hpp"
#include "support/threads.hpp"
#include "support/watchdog.hpp"

namespace stress {
namespace {

using namespace std::chrono_literals;

enum class Step { stop_service, destroy_service, destroy_context };

/// Runs a context on up to two threads, until it is destroyed.
class Runners {
 public:
  Runners(asio::io_context& context, unsigned count) : context_(context) {
    while (threads_.size() < count) threads_.emplace_back([&context] { context.run(); });
  }
  ~Runners() { context_.stop(); }

 private:
  asio::io_context& context_;
  std::vector<std::jthread> threads_;
};

class Round {
 public:
  explicit Round(Random random) : scene_(random) {}

  void play() {
    Random& random = scene_.random;
    scene_.timers.emplace(belfry::Options{.workers = random.below(2U)});
    scene_.context = std::make_unique<asio::io_context>(random.pick({1, 2}));
    make_services(scene_);
    for (int left = 1 + random.below(40); left > 0; --left) start_operation(scene_);
    if (random.one_in(2)) scene_.executor.reset();

    if (random.one_in(4)) stop_from_a_handler();
    runners_.emplace(*scene_.context, random.pick({0U, 0U, 1U, 2U}));
    if (random.one_in(2)) {
      end_in_turn();
    } else {
      end_at_once();
    }
    scene_.executor.reset();
    require(scene_.alive == 0, "each handler and callable is destroyed, once");
  }

 private:
  /// The stop comes among the turns in which sockets are dropped.
  void stop_from_a_handler() {
    for (int turns = scene_.random.below(60); turns > 0; --turns) scene_.context->poll_one();
    asio::post(*scene_.context, [this] { scene_.timers->stop(); });
    scene_.context->restart();
    scene_.context->poll();
  }

  void end_in_turn() {
    std::vector steps{Step::stop_service, Step::destroy_service, Step::destroy_context};
    scene_.random.shuffle(steps);
    for (const Step step : steps) take(step, scene_.random);
  }

  /// One thread ends the service and another the context. That one may wait until the service has
  /// begun to destroy callables, which is when the two have the most in common.
  void end_at_once() {
    const int alive_at_first = scene_.alive.load(std::memory_order_relaxed);
    // This stop waits for the runs that are due, so it needs the context to run or to go meanwhile.
    if (scene_.random.one_in(3)) stop_mode_ = belfry::Stop::run_due;
    on_threads(2, scene_.random, [&](unsigned thread, Random& random) {
      if (thread == 0) {
        if (random.one_in(2)) take(Step::stop_service, random);
        take(Step::destroy_service, random);
        return;
      }
      const belfry::TimePoint latest = belfry::Clock::now() + random.pick({0ms, 2ms});
      while (scene_.alive.load(std::memory_order_relaxed) == alive_at_first &&
             belfry::Clock::now() < latest) {
        std::this_thread::yield();
      }
      take(Step::destroy_context, random);
    });
  }

  void take(Step step, Random& random) {
    if (random.one_in(3)) spin_for(random.up_to(300us));
    switch (step) {
      case Step::stop_service:
        if (scene_.timers) scene_.timers->stop(stop_mode_);
        break;
      case Step::destroy_service:
        scene_.timers.reset();
        break;
      case Step::destroy_context:
        runners_.reset();
        scene_.context.reset();
        break;
    }
  }

  Scene scene_;
  std::optional<Runners> runners_;
  belfry::Stop stop_mode_ = belfry::Stop::cancel_pending;
};

struct Settings {
  std::uint64_t seed = Random(static_cast<std::uint64_t>(
                                  std::chrono::system_clock::now().time_since_epoch().count()))
                           .below(1'000'000'000U);
  std::uint64_t seconds = 30;
};

std::optional<Settings> parse(std::span<char*> arguments) {
  Settings settings;
  for (; arguments.size() >= 2; arguments = arguments.subspan(2)) {
    const std::string_view name = arguments[0];
    const std::string text = arguments[1];
    if (name != "--seed" && name != "--seconds") return std::nullopt;
    std::uint64_t& value = name == "--seed" ? settings.seed : settings.seconds;
    const char* const end = text.data() + text.size();
    const std::from_chars_result result = std::from_chars(text.data(), end, value);
    if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  }
  if (!arguments.empty()) return std::nullopt;
  return settings;
}

void play_rounds(const Settings& settings) {
  const std::string repeat = "./dev stress --asio --seed " + std::to_string(settings.seed);
  set_failure_hint("Repeat with: " + repeat);
  std::printf("Asio %d. To repeat a failure: %s\n", ASIO_VERSION, repeat.c_str());
  std::fflush(stdout);
  const Watchdog watchdog;
  Random random(settings.seed);
  const belfry::TimePoint start = belfry::Clock::now();
  const std::chrono::duration<double> length(static_cast<double>(settings.seconds));
  std::uint64_t rounds = 0;
  do {
    Round(random.split()).play();
    heartbeat();
    ++rounds;
  } while (belfry::Clock::now() - start < length);
  std::printf("Passed: %" PRIu64 " rounds.\n", rounds);
}

}  // namespace
}  // namespace stress

int main(int argc, char** argv) {
  const auto settings = stress::parse(std::span(argv, static_cast<std::size_t>(argc)).subspan(1));
  if (!settings) {
    std::fputs("Usage: belfry_asio_stress [--seed NUMBER] [--seconds NUMBER]\n", stderr);
    return 2;
  }
  stress::play_rounds(*settings);
}
