/* Block requests, from submission to completion. They are matched by device and first sector. */
#include <stdio.h>

#include "track/state.h"

enum {
	SECTOR_BYTES = 512,
	MAX_DISKS = 1 << 12,
	MAX_REQUESTS = 1 << 16,
	MAX_NEIGHBOURS = 256, /* The longest walk along any list. */
	SUBMISSION_BITS = 14,
};

/* Completions can vanish with no report of loss, so a request is given up after this long. */
#define REQUEST_LIFE_NS (60 * NS_PER_S)

struct disk {
	struct resource resource;
	struct queue queue;
	bool used;
	unsigned in_flight;
	int64_t active_ns; /* Its last issue or completion. */
	TAILQ_HEAD(, request) waiting;
	char name[64];
};

struct request {
	struct disk *disk;
	uint64_t key;
	uint64_t sector;
	uint32_t sectors;
	bool issued;
	bool counted;	  /* It was issued once already, and requeued. */
	int64_t since_ns; /* In its present state. */
	struct process *owner;
	struct tuple tuple;
	struct request *same_key;
	TAILQ_ENTRY(request) by_age;
	TAILQ_ENTRY(request) in_queue;
};

/* Most bios are merged, or go to a stacked device, so a slot simply gives way to the next. */
struct submission {
	uint64_t key;
	int64_t time_ns;
	struct process *owner;
};

struct block_state {
	struct map disks;
	struct map requests;
	size_t request_count;
	TAILQ_HEAD(, request) oldest;
	struct submission submissions[1 << SUBMISSION_BITS];
};

static uint64_t key_of(uint32_t device, uint64_t sector)
{
	return sector ^ device * UINT64_C(0xff51afd7ed558ccd);
}

static struct disk *disk_get(struct tracker *tracker, uint32_t device)
{
	if (!tracker->block) {
		if (!(tracker->block = checked(tracker, calloc(1, sizeof(*tracker->block)))))
			return NULL;
		TAILQ_INIT(&tracker->block->oldest);
	}
	struct map *disks = &tracker->block->disks;
	struct disk *disk = map_get_pointer(disks, device);
	if (disk || disks->count >= MAX_DISKS)
		return disk;

	disk = calloc(1, sizeof(*disk));
	if (!disk || map_put(disks, device, (uintptr_t)disk) < 0) {
		free(disk);
		return checked(tracker, NULL);
	}
	snprintf(disk->name, sizeof(disk->name), "%u:%u", device >> 20, device & 0xfffff);
	disk->resource.texts[TEXT_NAME] = disk->name;
	queue_init(&disk->queue, disk->name, tracker->summary.span.start_ns);
	TAILQ_INIT(&disk->waiting);
	return disk;
}

void on_disk(struct tracker *tracker, const struct event *event)
{
	struct disk *disk = disk_get(tracker, event->block.device);

	if (!disk || !event->text_size)
		return;
	snprintf(disk->name, sizeof(disk->name), "%.*s", event->text_size, event->text);
	disk->resource.memo = disk->queue.resource.memo = disk->queue.tuple.memo =
		(struct sink_memo){0};
}

static struct process *hold_actor(struct tracker *tracker, struct cpu *cpu,
				  const struct event *event)
{
	struct thread *thread = event_actor(tracker, cpu, event);

	if (thread)
		thread->process->holds++;
	return thread ? thread->process : NULL;
}

static struct submission *submission_at(struct tracker *tracker, uint64_t key)
{
	return &tracker->block
			->submissions[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SUBMISSION_BITS)];
}

/* The oldest in that state. */
static struct request *find(struct tracker *tracker, uint64_t key, bool issued)
{
	struct request *request = map_get_pointer(&tracker->block->requests, key);

	while (request && request->issued != issued)
		request = request->same_key;
	return request;
}

static bool link_key(struct tracker *tracker, struct request *request)
{
	struct request *last = map_get_pointer(&tracker->block->requests, request->key);

	request->same_key = NULL;
	if (!last)
		return map_put(&tracker->block->requests, request->key, (uintptr_t)request) == 0;
	for (int walked = 0; last->same_key; last = last->same_key)
		if (++walked == MAX_NEIGHBOURS)
			return false;
	last->same_key = request;
	return true;
}

static void unlink_key(struct tracker *tracker, struct request *request)
{
	struct map *requests = &tracker->block->requests;
	struct request *before = map_get_pointer(requests, request->key);

	if (before == request && request->same_key)
		map_probe(requests, request->key)->value = (uintptr_t)request->same_key;
	else if (before == request)
		map_remove(requests, request->key);
	for (; before; before = before->same_key)
		if (before->same_key == request)
			before->same_key = request->same_key;
}

static void enter_queue(struct tracker *tracker, struct request *request, int64_t now_ns)
{
	request->issued = false;
	request->since_ns = now_ns;
	TAILQ_INSERT_TAIL(&request->disk->waiting, request, in_queue);
	queue_count(tracker->sink, &request->disk->queue, METRIC_QUEUE_ENQUEUED, now_ns);
	queue_grow(tracker->sink, &request->disk->queue, now_ns, 1);
}

/* Ends its present state. Unless that is `seen` to happen, the time is not known. */
static void leave_state(struct tracker *tracker, struct request *request, int64_t now_ns, bool seen)
{
	struct disk *disk = request->disk;

	if (request->issued) {
		disk->active_ns = seen ? now_ns : disk->active_ns;
		if (--disk->in_flight == 0)
			queue_set_busy(tracker->sink, &disk->queue, disk->active_ns, false);
		return;
	}
	TAILQ_REMOVE(&disk->waiting, request, in_queue);
	if (seen)
		queue_waited(tracker->sink, &disk->queue, request->since_ns, now_ns);
	queue_count(tracker->sink, &disk->queue, METRIC_QUEUE_DEQUEUED, now_ns);
	queue_grow(tracker->sink, &disk->queue, now_ns, -1);
}

static void request_free(struct tracker *tracker, struct request *request)
{
	unlink_key(tracker, request);
	TAILQ_REMOVE(&tracker->block->oldest, request, by_age);
	tracker->block->request_count--;
	process_release(tracker, request->owner);
	free(request);
}

static void retire(struct tracker *tracker, struct request *request, int64_t now_ns, bool seen)
{
	leave_state(tracker, request, now_ns, seen);
	request_free(tracker, request);
}

/* A new request, which waits. Its owner is whoever submitted its first bio. */
static struct request *request_new(struct tracker *tracker, struct cpu *cpu, struct disk *disk,
				   const struct event *event, int64_t now_ns)
{
	uint64_t key = key_of(event->block.device, event->block.sector);
	struct submission *submission = submission_at(tracker, key);
	struct request *request = checked(tracker, malloc(sizeof(*request)));

	if (!request)
		return NULL;
	*request = (struct request){.disk = disk,
				    .key = key,
				    .sector = event->block.sector,
				    .sectors = event->block.sectors};
	while (!link_key(tracker, request)) {
		struct request *stale = map_get_pointer(&tracker->block->requests, key);
		if (!checked(tracker, stale)) {
			free(request);
			return NULL;
		}
		retire(tracker, stale, now_ns, false);
	}
	bool submitted = submission->owner && submission->key == key &&
			 now_ns - submission->time_ns < REQUEST_LIFE_NS;
	request->owner = submitted ? TAKE(submission->owner) : hold_actor(tracker, cpu, event);
	request->tuple = (struct tuple){.from = request->owner ? &request->owner->resource : NULL,
					.to = &disk->resource};
	TAILQ_INSERT_TAIL(&tracker->block->oldest, request, by_age);
	tracker->block->request_count++;
	enter_queue(tracker, request, now_ns);
	return request;
}

static void rekey(struct tracker *tracker, struct request *request, uint32_t device,
		  uint64_t sector, uint32_t sectors)
{
	unlink_key(tracker, request);
	request->key = key_of(device, sector);
	request->sector = sector;
	request->sectors = sectors;
	/* If it cannot be found again, it expires. */
	link_key(tracker, request);
}

/* A request grows at either end while it waits, and swallows its neighbours. */
static struct request *find_grown(struct tracker *tracker, struct disk *disk, struct request *found,
				  const struct event *event, int64_t now_ns)
{
	struct request *next = TAILQ_FIRST(&disk->waiting);

	for (int walked = 0; next && walked < MAX_NEIGHBOURS; walked++) {
		struct request *request = next;
		next = TAILQ_NEXT(request, in_queue);
		if (request == found || request->sector == event->block.sector ||
		    request->sector - event->block.sector >= event->block.sectors)
			continue;
		if (found)
			retire(tracker, request, now_ns, true);
		else
			found = request;
	}
	if (found)
		rekey(tracker, found, event->block.device, event->block.sector,
		      event->block.sectors);
	return found;
}

static void count_transfer(struct tracker *tracker, struct tuple *tuple, const struct event *event,
			   int64_t now_ns)
{
	bool write = event->detail & BLOCK_WRITE;

	sink_add(tracker->sink, write ? METRIC_DISK_WRITE_BYTES : METRIC_DISK_READ_BYTES, tuple,
		 now_ns, (uint64_t)event->block.sectors * SECTOR_BYTES);
	sink_add(tracker->sink, write ? METRIC_DISK_WRITES : METRIC_DISK_READS, tuple, now_ns, 1);
}

static bool transfers(const struct event *event)
{
	return event->detail & (BLOCK_READ | BLOCK_WRITE) && !(event->detail & BLOCK_DISCARD);
}

static void on_issue(struct tracker *tracker, struct cpu *cpu, struct disk *disk,
		     const struct event *event, int64_t now_ns)
{
	struct request *request =
		find(tracker, key_of(event->block.device, event->block.sector), false);

	if (!request || request->sectors != event->block.sectors)
		request = find_grown(tracker, disk, request, event, now_ns);
	if (!request && !(request = request_new(tracker, cpu, disk, event, now_ns)))
		return;
	leave_state(tracker, request, now_ns, true);
	if (!request->counted && transfers(event))
		count_transfer(tracker, &request->tuple, event, now_ns);
	request->issued = request->counted = true;
	request->since_ns = disk->active_ns = now_ns;
	disk->in_flight++;
	if (has_events(tracker, EVENT_BLOCK_COMPLETE))
		queue_set_busy(tracker->sink, &disk->queue, now_ns, true);
}

static void on_complete(struct tracker *tracker, struct disk *disk, const struct event *event,
			int64_t now_ns)
{
	uint64_t key = key_of(event->block.device, event->block.sector);
	struct request *request = find(tracker, key, true);

	if (request && event->block.sectors < request->sectors) {
		rekey(tracker, request, event->block.device, request->sector + event->block.sectors,
		      request->sectors - event->block.sectors);
	} else if (request) {
		if (transfers(event))
			sink_samples(tracker->sink, METRIC_DISK_LATENCY, &request->tuple, now_ns, 1,
				     MAX(now_ns - request->since_ns, 0));
		retire(tracker, request, now_ns, true);
	} else if ((request = find(tracker, key, false))) {
		if (!request->counted && transfers(event))
			count_transfer(tracker, &request->tuple, event, now_ns);
		retire(tracker, request, now_ns, false);
	} else if (transfers(event) &&
		   (tracker->summary.lost || !has_events(tracker, EVENT_BLOCK_ISSUE))) {
		/* Otherwise it was issued before the trace began. */
		count_transfer(tracker, &(struct tuple){.to = &disk->resource}, event, now_ns);
	}
}

static void expire(struct tracker *tracker, int64_t now_ns)
{
	for (struct request *request; (request = TAILQ_FIRST(&tracker->block->oldest));) {
		if (tracker->block->request_count < MAX_REQUESTS &&
		    now_ns - request->since_ns < REQUEST_LIFE_NS)
			return;
		if (has_events(tracker, EVENT_BLOCK_COMPLETE) && !tracker->summary.lost)
			count_loss(tracker, now_ns, 1);
		retire(tracker, request, now_ns, false);
	}
}

void on_block(struct tracker *tracker, struct cpu *cpu, const struct event *event, int64_t now_ns)
{
	/* Flushes and other commands carry no data, and cannot be told apart. */
	struct disk *disk = event->block.sectors ? disk_get(tracker, event->block.device) : NULL;
	uint64_t key = key_of(event->block.device, event->block.sector);
	struct request *request;

	if (!disk)
		return;
	expire(tracker, now_ns);
	switch (event->type) {
	case EVENT_BLOCK_QUEUE: {
		struct submission *submission = submission_at(tracker, key);
		process_release(tracker, submission->owner);
		*submission = (struct submission){
			.key = key, .time_ns = now_ns, .owner = hold_actor(tracker, cpu, event)};
		break;
	}
	case EVENT_BLOCK_INSERT:
		/* A requeued request is inserted again. */
		request = find(tracker, key, false);
		if (!request || !request->counted)
			request_new(tracker, cpu, disk, event, now_ns);
		break;
	case EVENT_BLOCK_MERGE:
		if ((request = find(tracker, key, false)))
			retire(tracker, request, now_ns, true);
		break;
	case EVENT_BLOCK_ISSUE:
		on_issue(tracker, cpu, disk, event, now_ns);
		break;
	case EVENT_BLOCK_REQUEUE:
		if ((request = find(tracker, key, true))) {
			leave_state(tracker, request, now_ns, true);
			enter_queue(tracker, request, now_ns);
		}
		break;
	default:
		on_complete(tracker, disk, event, now_ns);
	}
	disk->used |= !TAILQ_EMPTY(&disk->waiting) || disk->in_flight;
}

void block_finish(struct tracker *tracker, int64_t now_ns)
{
	for (size_t i = 0; tracker->block && i < tracker->block->disks.capacity; i++) {
		struct disk *disk =
			(struct disk *)(uintptr_t)tracker->block->disks.entries[i].value;
		if (disk && disk->used) {
			queue_set_busy(tracker->sink, &disk->queue, now_ns, false);
			queue_grow(tracker->sink, &disk->queue, now_ns + 1, 0);
		}
	}
}

void block_free(struct tracker *tracker)
{
	struct block_state *block = tracker->block;

	if (!block)
		return;
	while (!TAILQ_EMPTY(&block->oldest))
		request_free(tracker, TAILQ_FIRST(&block->oldest));
	for (size_t i = 0; i < COUNT_OF(block->submissions); i++)
		process_release(tracker, block->submissions[i].owner);
	for (size_t i = 0; i < block->disks.capacity; i++)
		free((void *)(uintptr_t)block->disks.entries[i].value);
	map_free(&block->disks);
	map_free(&block->requests);
	free(TAKE(tracker->block));
}
