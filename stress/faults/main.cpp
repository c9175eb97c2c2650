#include "faults/faults.hpp"
#include "support/named_checks.hpp"

int main(int argc, char** argv) {
  return stress::run_named_check(argc, argv,
                                 {{"allocations", stress::fail_each_allocation},
                                  {"memory", stress::run_out_of_memory},
                                  {"descriptors", stress::run_out_of_descriptors},
                                  {"threads", stress::run_out_of_threads},
                                  {"interrupts", stress::interrupt_system_calls},
                                  {"sigstop", stress::stop_and_continue}});
}
