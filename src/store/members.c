#include "store/members.h"

#include <xxhash.h>

#include "model/sink.h"

/* /proc gives a process's start no more finely than this. */
#define BIRTH_UNIT_NS (10 * NS_PER_MS)

static uint64_t key_of(const struct segment *segment, const struct table *processes, size_t row)
{
	uint64_t identity[] = {segment->machine, table_at(processes, RESOURCE_NUMBER, row),
			       table_at(processes, RESOURCE_BIRTH, row) / BIRTH_UNIT_NS};

	return XXH3_64bits(identity, sizeof(identity));
}

int members_add_run(struct members *members, struct segment *run, struct error *err)
{
	const struct table *processes;

	TRY(segment_table(run, KIND_PROCESS, &processes, err));
	for (size_t row = 0; row < processes->rows; row++) {
		int64_t at = map_number(&members->index, key_of(run, processes, row));
		if (at < 0 || vector_extend(&members->list, at + 1) < 0)
			return error_memory(err);
		struct member *member = &members->list.items[at];
		if (!member->run || segment_origin(run)->ancestor_count <
					    segment_origin(member->run)->ancestor_count)
			*member = (struct member){run, processes, row};
		members->incomplete |=
			table_at(processes, RESOURCE_NUMBER, row) == NUMBER_OF_NOBODY;
	}
	return 0;
}

const struct member *members_find(const struct members *members, const struct segment *segment,
				  const struct table *processes, size_t row)
{
	if (!members->list.count || segment_origin(segment)->role == ROLE_RUN)
		return NULL;
	uint64_t found = map_get(&members->index, key_of(segment, processes, row));
	return found ? &members->list.items[found - 1] : NULL;
}

void members_free(struct members *members)
{
	vector_free(&members->list);
	map_free(&members->index);
}
