// Serves a scheduler's Stats with prometheus-cpp, on a loopback port, and scrapes that port.
#include <curl/curl.h>
#include <prometheus/collectable.h>
#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>

#include <belfry/belfry.hpp>
#include <iostream>
#include <latch>
#include <limits>
#include <memory>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

using namespace std::chrono_literals;

/// Reads the figures at each scrape, so that nothing has to be kept up to date in between.
class TimerMetrics : public prometheus::Collectable {
 public:
  explicit TimerMetrics(const belfry::Scheduler& timers) : timers_(timers) {}

  [[nodiscard]] std::vector<prometheus::MetricFamily> Collect() const override {
    const belfry::Stats stats = timers_.stats();
    return {counter("belfry_added_total", "Timers added", stats.added),
            counter("belfry_cancelled_total", "Timers cancelled", stats.cancelled),
            counter("belfry_runs_total", "Callbacks started", stats.runs),
            counter("belfry_errors_total", "Exceptions caught", stats.errors),
            // Lateness is known only once a run starts. These two show the runs that do not.
            gauge("belfry_oldest_due_seconds", "Longest wait of a due run", stats.oldest_due),
            gauge("belfry_oldest_run_seconds", "Longest run in progress", stats.oldest_run),
            histogram("belfry_lateness_seconds", "Start less deadline", stats.lateness)};
  }

 private:
  static double seconds(std::chrono::duration<double> time) { return time.count(); }

  static prometheus::MetricFamily counter(const char* name, const char* help, std::uint64_t value) {
    prometheus::ClientMetric metric;
    metric.counter.value = static_cast<double>(value);
    return {name, help, prometheus::MetricType::Counter, {metric}};
  }

  static prometheus::MetricFamily gauge(const char* name, const char* help, belfry::Duration time) {
    prometheus::ClientMetric metric;
    metric.gauge.value = seconds(time);
    return {name, help, prometheus::MetricType::Gauge, {metric}};
  }

  static prometheus::MetricFamily histogram(const char* name, const char* help,
                                            const belfry::Histogram& samples) {
    prometheus::ClientMetric metric;
    auto& [count, sum, buckets] = metric.histogram;
    count = samples.count();
    sum = seconds(samples.sum());
    for (belfry::Duration limit = 10us; limit <= 1s; limit *= 10) {
      buckets.push_back({samples.count_at_most(limit), seconds(limit)});
    }
    buckets.push_back({count, std::numeric_limits<double>::infinity()});
    return {name, help, prometheus::MetricType::Histogram, {metric}};
  }

  const belfry::Scheduler& timers_;
};

/// Stands in for the Prometheus server.
std::stringstream scrape(int port) {
  const std::string url = "http://127.0.0.1:" + std::to_string(port) + "/metrics";
  const curl_write_callback append = [](char* data, std::size_t, std::size_t size, void* out) {
    *static_cast<std::stringstream*>(out) << std::string_view(data, size);
    return size;
  };
  std::stringstream page;
  const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(), curl_easy_cleanup);
  curl_easy_setopt(curl.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_NOPROXY, "*");
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, append);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &page);
  const CURLcode result = curl_easy_perform(curl.get());
  if (result != CURLE_OK) throw std::runtime_error(curl_easy_strerror(result));
  return page;
}

/// Stands in for an alerting rule.
void alert_if_above(double limit, const std::string& gauge, std::stringstream page) {
  for (std::string line; std::getline(page, line);) {
    if (line.starts_with(gauge) && std::stod(line.substr(gauge.size())) > limit) {
      std::cout << "alert: " << gauge << " > " << limit << '\n';
    }
  }
}

void print_what_is_the_same_each_time(std::stringstream page) {
  for (std::string line; std::getline(page, line);) {
    const bool varies = line.starts_with("belfry_lateness") && line.find("+Inf") == line.npos;
    if (line.starts_with("belfry_") && !varies) std::cout << line << '\n';
  }
}

int main() {
  std::latch stuck(1);
  std::latch freed(1);
  std::latch ran(3);
  belfry::TimerService timers({.workers = 1});
  const auto metrics = std::make_shared<TimerMetrics>(timers);
  prometheus::Exposer exposer("127.0.0.1:0");  // a real service names its port
  exposer.RegisterCollectable(metrics);
  const int port = exposer.GetListeningPorts().at(0);

  timers.cancel(timers.run_after(1h, [] {}));
  timers.post([&] {
    stuck.count_down();
    freed.wait();
  });
  stuck.wait();
  timers.every(1ms).at_most(3).run([&] { ran.count_down(); });
  std::this_thread::sleep_for(50ms);  // with the only worker stuck, and a run overdue
  alert_if_above(0.02, "belfry_oldest_due_seconds", scrape(port));
  alert_if_above(0.02, "belfry_oldest_run_seconds", scrape(port));

  freed.count_down();
  ran.wait();
  timers.stop();  // the figures are exact at rest
  print_what_is_the_same_each_time(scrape(port));
}

// Output:
// alert: belfry_oldest_due_seconds > 0.02
// alert: belfry_oldest_run_seconds > 0.02
// belfry_added_total 3
// belfry_cancelled_total 1
// belfry_runs_total 4
// belfry_errors_total 0
// belfry_oldest_due_seconds 0
// belfry_oldest_run_seconds 0
// belfry_lateness_seconds_bucket{le="+Inf"} 4
