// This stands in for the version header of Asio 1.18.
#define ASIO_VERSION_HPP
#define ASIO_VERSION 101800

#include <belfry/asio.hpp>  // belfry: .* needs Asio 1.19 or later
