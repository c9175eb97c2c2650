#include "arguments.hpp"

#include <CLI/CLI.hpp>
#include <cstdlib>

Arguments parse_arguments(int argc, char** argv) {
  Arguments arguments;
  std::optional<unsigned> port;
  std::optional<unsigned> seconds;
  std::optional<unsigned> idle_ms;

  CLI::App app(
      "An echo server on loopback that closes idle connections. Without --port it "
      "drives itself with a load client and checks the outcome.");
  auto* serve = app.add_option("--port", port, "Just serve, on this port; 0 picks a free one")
                    ->check(CLI::Range(0, 65'535));
  app.add_option("--seconds", seconds, "How long to run: 5, or 600 with --port")
      ->check(CLI::Range(1, 86'400));
  app.add_option("--idle-ms", idle_ms,
                 "The idle timeout: 1500, or 10000 with --port. A request gets twice as long")
      ->check(CLI::Range(100, 600'000));
  app.add_option("--threads", arguments.threads, "The server's I/O threads")
      ->capture_default_str()
      ->check(CLI::Range(1, 64));
  app.add_option("--connections", arguments.connections, "The load client's connections")
      ->capture_default_str()
      ->check(CLI::Range(1, 20'000))
      ->excludes(serve);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::exit(app.exit(error));  // NOLINT(concurrency-mt-unsafe): no other thread exists yet
  }

  if (port) arguments.port = static_cast<std::uint16_t>(*port);
  arguments.duration = std::chrono::seconds(seconds.value_or(port ? 600 : 5));
  const std::chrono::milliseconds idle(idle_ms.value_or(port ? 10'000 : 1500));
  arguments.timeouts = {.idle = idle, .request = 2 * idle};
  return arguments;
}
