/* A ring of batches between the decoder's thread and the tracker's. */
#include <pthread.h>
#include <stdio.h>
#include <xxhash.h>

#include "import/internal.h"

enum {
	BATCH_EVENTS = 2048,
	BATCH_TEXT_BYTES = 1 << 16,
	RING_BATCHES = 32,
	OPENING_BATCHES = 8,
	OPENING_SWITCHES = 8,
	/* A side that had to sleep is woken once this many batches are ready for it. */
	WAKE_BATCHES = 4,
};

struct batch {
	_Alignas(64) struct event events[BATCH_EVENTS];
	size_t count;
	size_t text_size;
	char texts[BATCH_TEXT_BYTES + EVENT_MAX_TEXT];
};

struct opening {
	uint64_t hash;
	unsigned switches;
};

struct feed_pipe {
	struct import *import;
	const struct import_options *options;
	struct sink *sink;
	uint32_t described_epoch;
	struct tracker *tracker;
	XXH3_state_t *digest;
	struct opening openings[ORIGIN_MAX_ANCESTORS]; /* By CPU. */
	struct batch *ring;
	size_t ring_size;

	bool threaded;
	pthread_t thread;
	pthread_mutex_t lock; /* Guards what follows. */
	pthread_cond_t changed;
	uint64_t filled;
	uint64_t emptied;
	bool ended;
	int status;
	struct error error;
};

static struct batch *batch_at(const struct feed_pipe *pipe, uint64_t number)
{
	return &pipe->ring[number % pipe->ring_size];
}

static void begin_batch(struct feed *feed)
{
	struct batch *batch = batch_at(feed->pipe, feed->pipe->filled);

	batch->text_size = 0;
	feed->next = batch->events;
	feed->end = batch->events + BATCH_EVENTS;
}

/* Texts lie end to end, and events point to them only after the digest has seen the batch. */
void feed_keep_text(struct feed *feed)
{
	struct batch *batch = batch_at(feed->pipe, feed->pipe->filled);
	struct event *event = feed->next;

	event->text_size = MIN(event->text_size, EVENT_MAX_TEXT);
	memcpy(batch->texts + batch->text_size, event->text, event->text_size);
	batch->text_size += event->text_size;
	event->text = NULL;
	if (batch->text_size >= BATCH_TEXT_BYTES)
		feed->end = event + 1;
}

static void seal_batch(struct feed_pipe *pipe, struct batch *batch)
{
	XXH3_128bits_update(pipe->digest, batch->events, batch->count * sizeof(struct event));
	XXH3_128bits_update(pipe->digest, batch->texts, batch->text_size);

	const char *text = batch->texts;
	for (struct event *event = batch->events; text < batch->texts + batch->text_size; event++) {
		if (event->text_size)
			event->text = text;
		text += event->text_size;
	}
}

static void note_first_switches(struct feed_pipe *pipe, const struct batch *batch)
{
	struct origin *origin = &pipe->import->outcome->origin;

	for (const struct event *event = batch->events; event < batch->events + batch->count;
	     event++) {
		struct opening *opening = &pipe->openings[event->cpu % ORIGIN_MAX_ANCESTORS];
		if (event->type != EVENT_SWITCH || opening->switches == OPENING_SWITCHES)
			continue;
		int64_t marks[] = {event->time_ns, event->cpu, event->change.next_tid};
		opening->hash = XXH3_64bits_withSeed(marks, sizeof(marks), opening->hash);
		if (++opening->switches == OPENING_SWITCHES)
			origin->first_switches[origin->ancestor_count++] = opening->hash;
	}
}

static void *consume(void *argument)
{
	struct feed_pipe *pipe = argument;

	pthread_mutex_lock(&pipe->lock);
	while (pipe->status == 0 && (pipe->emptied < pipe->filled || !pipe->ended)) {
		if (pipe->emptied == pipe->filled) {
			pthread_cond_wait(&pipe->changed, &pipe->lock);
			continue;
		}
		struct batch *batch = batch_at(pipe, pipe->emptied);
		pthread_mutex_unlock(&pipe->lock);
		int status = tracker_push(pipe->tracker, batch->events, batch->count, &pipe->error);
		pthread_mutex_lock(&pipe->lock);
		pipe->status = status;
		pipe->emptied++;
		if (status < 0 || pipe->filled - pipe->emptied == RING_BATCHES - WAKE_BATCHES)
			pthread_cond_signal(&pipe->changed);
	}
	pthread_mutex_unlock(&pipe->lock);
	return NULL;
}

static void describe(struct feed_pipe *pipe)
{
	const struct trace_facts *facts = &pipe->import->facts;
	struct origin *origin = &pipe->import->outcome->origin;

	origin->role = ROLE_TRACE;
	origin->partial = pipe->import->outcome->damage_count;
	origin->has_wall_clock = facts->has_wall_clock;
	origin->wall_offset_ns = facts->has_wall_clock ? facts->wall_offset_ns : 0;
	snprintf(origin->host, sizeof(origin->host), "%s", pipe->options->host ?: facts->host);
	snprintf(origin->pool, sizeof(origin->pool), "%s", pipe->options->pool ?: "");
	snprintf(origin->boot, sizeof(origin->boot), "%s", facts->boot);
	sink_describe(pipe->sink, origin);
	pipe->described_epoch = pipe->sink->epoch;
}

/* Waits for the first batch, since the decoder has learnt its facts by then. */
static int start(struct feed_pipe *pipe)
{
	describe(pipe);
	pipe->tracker = tracker_new(pipe->sink, &pipe->import->facts);
	if (!pipe->tracker)
		return error_memory(&pipe->error);
	/* Signals are for the caller's thread, which may be waiting for input. */
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	/* The work is the same without a second thread. */
	pipe->threaded =
		pipe->ring_size > 1 && pthread_create(&pipe->thread, NULL, consume, pipe) == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return 0;
}

static int publish(struct feed_pipe *pipe)
{
	pthread_mutex_lock(&pipe->lock);
	pipe->filled++;
	if (pipe->filled - pipe->emptied == WAKE_BATCHES)
		pthread_cond_signal(&pipe->changed);
	while (pipe->status == 0 && pipe->filled - pipe->emptied == RING_BATCHES)
		pthread_cond_wait(&pipe->changed, &pipe->lock);
	int status = pipe->status;
	pthread_mutex_unlock(&pipe->lock);
	return status;
}

static bool is_cancelled(const struct feed_pipe *pipe)
{
	return pipe->options->cancelled && *pipe->options->cancelled;
}

int feed_hand_over(struct feed *feed)
{
	struct feed_pipe *pipe = feed->pipe;
	struct batch *batch = batch_at(pipe, pipe->filled);

	batch->count = feed->next - batch->events;
	if (pipe->filled < OPENING_BATCHES)
		note_first_switches(pipe, batch);
	int status = pipe->tracker ? 0 : start(pipe);
	seal_batch(pipe, batch);
	if (pipe->threaded)
		status = publish(pipe);
	else if (status < 0 || pipe->status < 0)
		status = pipe->status = pipe->status ?: status;
	else
		status = pipe->status =
			tracker_push(pipe->tracker, batch->events, batch->count, &pipe->error);
	begin_batch(feed);
	if (pipe->options->progress)
		pipe->options->progress(pipe->options->context, pipe->import->done,
					pipe->import->total);
	return is_cancelled(pipe) ? -EINTR : status;
}

int feed_open(struct import *import, const struct import_options *options, struct sink *sink,
	      bool threaded, struct error *err)
{
	struct feed_pipe *pipe = import->feed.pipe = malloc(sizeof(*pipe));

	if (!pipe)
		return error_memory(err);
	*pipe = (struct feed_pipe){
		.import = import,
		.options = options,
		.sink = sink,
		.digest = XXH3_createState(),
		.ring_size = threaded ? RING_BATCHES : 1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	pipe->ring = aligned_alloc(64, pipe->ring_size * sizeof(*pipe->ring));
	if (!pipe->ring || !pipe->digest)
		return error_memory(err);
	XXH3_128bits_reset(pipe->digest);
	begin_batch(&import->feed);
	return 0;
}

static void stop(struct feed_pipe *pipe)
{
	if (!pipe->threaded)
		return;
	pthread_mutex_lock(&pipe->lock);
	pipe->ended = true;
	pthread_cond_signal(&pipe->changed);
	pthread_mutex_unlock(&pipe->lock);
	pthread_join(pipe->thread, NULL);
	pipe->threaded = false;
}

int feed_blame(struct feed *feed, int status, struct error *err)
{
	stop(feed->pipe);
	if (is_cancelled(feed->pipe))
		return error_set(err, -EINTR, "interrupted");
	if (feed->pipe->status == 0)
		return status;
	*err = feed->pipe->error;
	return feed->pipe->status;
}

static void finish_digest(struct feed_pipe *pipe, struct import_outcome *outcome)
{
	const struct origin *origin = &outcome->origin;
	const char *const texts[] = {origin->host, origin->pool, origin->boot};
	XXH128_canonical_t digest;

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		XXH3_128bits_update(pipe->digest, texts[i], strlen(texts[i]) + 1);
	XXH3_128bits_update(pipe->digest, &origin->wall_offset_ns, sizeof(origin->wall_offset_ns));
	XXH128_canonicalFromHash(&digest, XXH3_128bits_digest(pipe->digest));
	memcpy(outcome->digest, digest.digest, sizeof(outcome->digest));
}

int feed_finish(struct feed *feed, struct error *err)
{
	struct feed_pipe *pipe = feed->pipe;
	struct import_outcome *outcome = pipe->import->outcome;

	TRY(feed_blame(feed, feed_hand_over(feed), err));
	/* What was learnt late can still be said, unless the sink has sealed some rows. */
	if (pipe->sink->epoch == pipe->described_epoch)
		describe(pipe);
	if (outcome->damage_count)
		sink_note(pipe->sink, SINK_ANY_METRIC, outcome->damage);
	finish_digest(pipe, outcome);
	return tracker_finish(pipe->tracker, &pipe->import->facts, &outcome->summary, err);
}

void feed_close(struct feed *feed)
{
	if (!feed->pipe)
		return;
	stop(feed->pipe);
	tracker_drop(&feed->pipe->tracker);
	XXH3_freeState(feed->pipe->digest);
	free(feed->pipe->ring);
	free(TAKE(feed->pipe));
}
