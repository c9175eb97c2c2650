#include <belfry/detail/when.hpp>
#include <stdexcept>
#include <string>

namespace belfry::detail {

void refuse_argument(const char* name, const char* fault) {
  throw std::invalid_argument(std::string("belfry: ") + name + " " + fault);
}

}  // namespace belfry::detail
