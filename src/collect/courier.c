#include "collect/courier.h"

#include <assert.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "base/clock.h"

#define PATIENCE_NS (250 * NS_PER_MS)

enum { MAX_STUCK = 64 };

struct runner {
	pthread_t thread;
	sem_t start;
	sem_t done;
	atomic_bool dismissed;
	atomic_int holders; /* The courier and the thread. The last one frees it. */
	uint64_t subject;
	void (*errand)(void *data);
	_Alignas(max_align_t) char data[ERRAND_MAX_BYTES];
};

static void let_go(struct runner *runner)
{
	if (--runner->holders == 0)
		free(runner);
}

static void *run_errands(void *context)
{
	struct runner *runner = context;

	for (;;) {
		if (sem_wait(&runner->start) < 0)
			continue;
		if (runner->dismissed)
			break;
		runner->errand(runner->data);
		sem_post(&runner->done);
	}
	let_go(runner);
	return NULL;
}

static struct runner *hire(void)
{
	CLEANUP(mem_free) struct runner *runner = calloc(1, sizeof(*runner));

	if (!runner)
		return NULL;
	sem_init(&runner->start, 0, 0);
	sem_init(&runner->done, 0, 0);
	runner->holders = 2;
	if (pthread_create(&runner->thread, NULL, run_errands, runner) != 0)
		return NULL;
	pthread_detach(runner->thread);
	return TAKE(runner);
}

static void dismiss(struct runner *runner)
{
	runner->dismissed = true;
	sem_post(&runner->start);
	let_go(runner);
}

/* Also dismisses the runners that have come back. */
static bool is_stuck(struct courier *courier, uint64_t subject)
{
	size_t kept = 0;
	bool stuck = false;

	VECTOR_EACH(runner, &courier->stuck) {
		if (sem_trywait(&(*runner)->done) == 0) {
			dismiss(*runner);
		} else {
			stuck |= (*runner)->subject == subject;
			courier->stuck.items[kept++] = *runner;
		}
	}
	courier->stuck.count = kept;
	return stuck || kept >= MAX_STUCK;
}

static bool comes_back(struct runner *runner)
{
	int64_t limit_ns = clock_read_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
	struct timespec limit = {.tv_sec = limit_ns / NS_PER_S, .tv_nsec = limit_ns % NS_PER_S};

	while (sem_clockwait(&runner->done, CLOCK_MONOTONIC, &limit) < 0)
		if (errno != EINTR)
			return false;
	return true;
}

int courier_run(struct courier *courier, uint64_t subject, void (*errand)(void *data), void *data,
		size_t size)
{
	assert(size <= ERRAND_MAX_BYTES);
	if (is_stuck(courier, subject))
		return -EBUSY;
	TRY(vector_reserve(&courier->stuck, courier->stuck.count + 1));
	struct runner *runner = courier->ready = courier->ready ?: hire();
	if (!runner)
		return -EAGAIN;

	runner->subject = subject;
	runner->errand = errand;
	memcpy(runner->data, data, size);
	sem_post(&runner->start);
	if (!comes_back(runner)) {
		courier->stuck.items[courier->stuck.count++] = TAKE(courier->ready);
		return -ETIMEDOUT;
	}
	memcpy(data, runner->data, size);
	return 0;
}

void courier_free(struct courier *courier)
{
	if (courier->ready)
		dismiss(TAKE(courier->ready));
	VECTOR_EACH(runner, &courier->stuck)
		dismiss(*runner);
	vector_free(&courier->stuck);
}
