#pragma once

// All of Belfry. Start reading at scheduler.hpp.
#include <belfry/executor.hpp>
#include <belfry/options.hpp>
#include <belfry/policy.hpp>
#include <belfry/schedule.hpp>
#include <belfry/scheduler.hpp>
#include <belfry/scoped_timer.hpp>
#include <belfry/sleep.hpp>
#include <belfry/stats.hpp>
#include <belfry/task.hpp>
#include <belfry/tick.hpp>
#include <belfry/time.hpp>
#include <belfry/timer.hpp>
#include <belfry/timer_group.hpp>
#include <belfry/timer_id.hpp>
#include <belfry/timer_info.hpp>
#include <belfry/timer_loop.hpp>
#include <belfry/timer_service.hpp>
#include <belfry/version.hpp>
#include <belfry/virtual_timers.hpp>
