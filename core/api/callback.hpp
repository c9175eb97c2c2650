#pragma once

#include <belfry/detail/callable.hpp>
#include <belfry/detail/when.hpp>

namespace belfry::detail {

inline CallableSource checked(CallableSource callback) {
  if (callback.ops == nullptr) refuse_argument("callback", "is a null or empty callable");
  return callback;
}

}  // namespace belfry::detail
