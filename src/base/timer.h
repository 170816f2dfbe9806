/* One-shot timers behind a descriptor from timerfd_create(). */
#pragma once

#include <sys/timerfd.h>

#include "base/clock.h"

/* Makes the timer unreadable for `ns` (positive), or with TFD_TIMER_ABSTIME until then. */
static inline void timer_set(int timer, int flags, int64_t ns)
{
	struct itimerspec when = {.it_value = {.tv_sec = ns / NS_PER_S, .tv_nsec = ns % NS_PER_S}};

	timerfd_settime(timer, flags, &when, NULL);
}
