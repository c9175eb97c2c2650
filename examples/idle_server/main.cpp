// An echo server whose threads share one TimerService. The timers are in connection.cpp.
#include <belfry/belfry.hpp>
#include <cstdlib>
#include <exception>
#include <iomanip>
#include <iostream>
#include <thread>

#include "arguments.hpp"
#include "load_client.hpp"
#include "server.hpp"

using namespace std::chrono_literals;

namespace {

belfry::ScopedTimer report_progress(belfry::Scheduler& timers, const Server& server) {
  return timers.every(1s).run_scoped([&timers, &server](belfry::Tick& tick) {
    std::cout << std::setw(3) << tick.count() << " s: " << timers.size() << " timers live, "
              << timers.stats().added << " added, " << server.closures().idle
              << " connections closed as idle\n";
  });
}

void print_timers(const belfry::Stats& stats) {
  const auto micros = [&](double fraction) { return stats.lateness.quantile(fraction) / 1us; };
  std::cout << "\ntimers          " << stats.added << " added, " << stats.cancelled
            << " cancelled, " << stats.runs << " run\n"
            << "lateness        p50 " << micros(0.5) << " us, p90 " << micros(0.9) << " us, p99 "
            << micros(0.99) << " us, max " << micros(1) << " us\n";
}

void print_connections(const Closures& closures, const LoadReport& report) {
  std::cout << "echoes          " << report.echoes << ", " << report.garbled << " garbled\n"
            << "closed as idle  " << closures.idle << ", expected " << report.silent << '\n';
  if (report.starved > 0) {
    std::cout << "                and " << report.starved << " that this busy machine left idle\n";
  }
  std::cout << "closed overdue  " << closures.overdue << ", expected " << report.trickling << '\n'
            << "closed early    " << report.early << '\n'
            << "survivors       " << report.survivors << '\n'
            << (report.passed() ? "OK\n" : "FAILED\n");
}

bool run(const Arguments& arguments) {
  belfry::TimerService timers;
  const Server server(timers, arguments.timeouts, arguments.port.value_or(0), arguments.threads);
  std::cout << "Serving on 127.0.0.1:" << server.port() << " for " << arguments.duration.count()
            << " s with " << arguments.threads << " threads; idle timeout "
            << arguments.timeouts.idle.count() << " ms, request deadline "
            << arguments.timeouts.request.count() << " ms\n";
  if (arguments.port) {
    const belfry::ScopedTimer progress = report_progress(timers, server);
    std::this_thread::sleep_for(arguments.duration);
    return true;
  }

  const Load load{.connections = affordable_connections(arguments.connections, arguments.threads),
                  .timeouts = arguments.timeouts,
                  .duration = arguments.duration,
                  .patience = 10s};
  std::cout << "Driving " << load.connections
            << " connections: 1 in 5 falls silent, 1 in 100 never ends its request\n";
  const belfry::ScopedTimer progress = report_progress(timers, server);
  const LoadReport report = drive_load(server.port(), load);
  timers.cancel_and_wait(progress.id());
  print_timers(timers.stats());
  print_connections(server.closures(), report);
  return report.passed();
}

}  // namespace

int main(int argc, char** argv) try {
  std::cout << std::unitbuf;
  return run(parse_arguments(argc, argv)) ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::cerr << "idle_server: " << error.what() << '\n';
  return EXIT_FAILURE;
}
