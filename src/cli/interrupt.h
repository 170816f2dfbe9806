/* Puts off death by SIGINT, SIGTERM or SIGHUP until a scope has cleaned up. A second one kills. */
#pragma once

#include <signal.h>

/* The signal that came, or 0. System calls that it breaks give EINTR. */
extern volatile sig_atomic_t interrupt_signal;

struct interrupt_guard {
	struct sigaction before[3];
};

struct interrupt_guard interrupt_defer(void);
/* Does not return if a signal came. Suits CLEANUP. */
void interrupt_resume(const struct interrupt_guard *guard);

/* Until the end of the scope. */
#define DEFER_INTERRUPTS          \
	CLEANUP(interrupt_resume) \
	__attribute__((unused)) struct interrupt_guard guard_ = interrupt_defer()
