#include "cli/interrupt.h"

#include "base/macros.h"

volatile sig_atomic_t interrupt_signal;

static const int signals[] = {SIGINT, SIGTERM, SIGHUP};

static void remember(int signal)
{
	interrupt_signal = signal;
}

struct interrupt_guard interrupt_defer(void)
{
	struct sigaction action = {.sa_handler = remember, .sa_flags = SA_RESETHAND};
	struct interrupt_guard guard;

	for (size_t i = 0; i < COUNT_OF(signals); i++) {
		sigaction(signals[i], NULL, &guard.before[i]);
		if (guard.before[i].sa_handler == SIG_DFL)
			sigaction(signals[i], &action, NULL);
	}
	return guard;
}

void interrupt_resume(const struct interrupt_guard *guard)
{
	for (size_t i = 0; i < COUNT_OF(signals); i++)
		sigaction(signals[i], &guard->before[i], NULL);
	if (interrupt_signal)
		raise(interrupt_signal);
}
