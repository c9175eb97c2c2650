// This is compiled with -fno-exceptions.
#define ASIO_NO_EXCEPTIONS

#include <belfry/asio.hpp>  // belfry: .* needs exceptions
