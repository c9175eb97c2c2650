#pragma once

namespace stress {

// allocations.cpp
void fail_each_allocation();

// exhaustion.cpp
void run_out_of_memory();
void run_out_of_descriptors();
void run_out_of_threads();

// signals.cpp
void interrupt_system_calls();
void stop_and_continue();

}  // namespace stress
