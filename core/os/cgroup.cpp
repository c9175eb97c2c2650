#include "os/cpus.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <initializer_list>
#include <string_view>

#include "os/syscalls.hpp"

namespace belfry::detail::os {
namespace {

using std::string_view;

/// Several times the longest cgroup paths in use, and small enough for a fiber's stack.
using TextBuffer = std::array<char, 1024>;

/// The lines of the file whose path is these parts, joined. It has none if it cannot be opened.
class FileLines {
 public:
  FileLines(std::initializer_list<string_view> path) noexcept {
    std::size_t size = 0;
    for (const string_view part : path) {
      if (size + part.size() >= buffer_.size()) return;
      size += part.copy(&buffer_[size], part.size());
    }
    file_ = std::fopen(buffer_.data(), "re");
  }
  FileLines(const FileLines&) = delete;
  FileLines& operator=(const FileLines&) = delete;
  ~FileLines() {
    if (file_ != nullptr) std::fclose(file_);
  }

  /// Returns the next line, which is valid until the next call, and empty at the end. A very long
  /// line comes in pieces.
  string_view next() noexcept {
    const int room = static_cast<int>(buffer_.size());
    return file_ != nullptr && std::fgets(buffer_.data(), room, file_) != nullptr ? buffer_.data()
                                                                                  : "";
  }

 private:
  TextBuffer buffer_{};
  std::FILE* file_ = nullptr;
};

/// Takes from `text` what comes before `separator` or the end of the line.
string_view take_field(string_view& text, char separator) noexcept {
  const string_view field = text.substr(0, std::min(text.find(separator), text.find('\n')));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

bool lists_cpu(string_view controllers) noexcept {
  while (!controllers.empty()) {
    if (take_field(controllers, ',') == "cpu") return true;
  }
  return false;
}

/// The table of mounts has a space or a backslash in a path as a backslash and three octal digits.
string_view unescape_path(string_view path, TextBuffer& into) noexcept {
  std::size_t size = 0;
  for (std::size_t i = 0; i < path.size(); ++i, ++size) {
    into[size] = path[i];
    if (path[i] != '\\' || i + 3 >= path.size()) continue;
    std::from_chars(&path[i + 1], &path[i + 3] + 1, into[size], 8);
    i += 3;
  }
  return {into.data(), size};
}

/// No limit is "max" or -1, which leave zero here, as does anything else that is not a number.
unsigned whole_cpus(string_view quota_text, string_view period_text) noexcept {
  std::uint64_t quota = 0;
  std::uint64_t period = 0;
  std::from_chars(quota_text.data(), quota_text.data() + quota_text.size(), quota);
  std::from_chars(period_text.data(), period_text.data() + period_text.size(), period);
  if (quota == 0 || period == 0) return no_cpu_quota;
  return static_cast<unsigned>(std::min<std::uint64_t>((quota - 1) / period + 1, no_cpu_quota));
}

enum class CgroupVersion { one, two };

/// A mounted tree of cgroups.
struct CgroupMount {
  [[nodiscard]] unsigned quota_of(string_view group) const noexcept {
    if (version == CgroupVersion::one) {
      return whole_cpus(FileLines{root, folder, group, "/cpu.cfs_quota_us"}.next(),
                        FileLines{root, folder, group, "/cpu.cfs_period_us"}.next());
    }
    FileLines file{root, folder, group, "/cpu.max"};
    string_view line = file.next();
    const string_view quota = take_field(line, ' ');
    return whole_cpus(quota, line);
  }

  /// Returns the least quota of `group` and its ancestors up to `top`.
  [[nodiscard]] unsigned least_quota(string_view group) const noexcept {
    if (!group.starts_with(top) || group.starts_with("/..")) return no_cpu_quota;
    group.remove_prefix(top == "/" ? 0 : top.size());
    if (!group.empty() && !group.starts_with('/')) return no_cpu_quota;
    unsigned least = quota_of("");
    for (; group.size() > 1; group = group.substr(0, group.rfind('/'))) {
      least = std::min(least, quota_of(group));
    }
    return least;
  }

  CgroupVersion version;
  string_view root;
  string_view folder;
  string_view top;  // the group that `folder` shows; a container often sees only its own
};

/// Whether a line of mountinfo ends in " - <type> <source> <options>" of a tree with CPU quotas.
bool mounts_cgroups(string_view line, CgroupVersion version) noexcept {
  const std::size_t dash = line.find(" - ");
  if (dash == string_view::npos) return false;
  line.remove_prefix(dash + 3);
  const string_view type = take_field(line, ' ');
  take_field(line, ' ');
  return version == CgroupVersion::two ? type == "cgroup2" : type == "cgroup" && lists_cpu(line);
}

// A line of mountinfo starts "<id> <parent> <device> <top> <folder>".
unsigned quota_in_mounts(string_view root, CgroupVersion version, string_view group) noexcept {
  unsigned least = no_cpu_quota;
  TextBuffer top_buffer;
  TextBuffer folder_buffer;
  FileLines mounts{root, "/proc/self/mountinfo"};
  for (string_view line = mounts.next(); !line.empty(); line = mounts.next()) {
    if (!mounts_cgroups(line, version)) continue;
    for (int skipped = 0; skipped < 3; ++skipped) take_field(line, ' ');
    const string_view top = unescape_path(take_field(line, ' '), top_buffer);
    const string_view folder = unescape_path(take_field(line, ' '), folder_buffer);
    least = std::min(least, CgroupMount{version, root, folder, top}.least_quota(group));
  }
  return least;
}

}  // namespace

// Each line is "<number>:<controllers>:<group>". Version 2 has the number 0.
unsigned read_cpu_quota(const char* root) noexcept {
  const NoCancellation no_cancellation;
  unsigned least = no_cpu_quota;
  FileLines groups{root, "/proc/self/cgroup"};
  for (string_view line = groups.next(); !line.empty(); line = groups.next()) {
    const auto version = take_field(line, ':') == "0" ? CgroupVersion::two : CgroupVersion::one;
    const string_view controllers = take_field(line, ':');
    if (version == CgroupVersion::one && !lists_cpu(controllers)) continue;
    least = std::min(least, quota_in_mounts(root, version, take_field(line, '\n')));
  }
  return least;
}

}  // namespace belfry::detail::os
