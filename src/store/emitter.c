#include "store/emitter.h"

static void drop_rejected(struct emitter *emitter)
{
	struct parts *parts = &emitter->parts;
	bool counter = emitter->binding->metric->type == TYPE_COUNTER;
	size_t kept = 0;

	for (size_t i = 0; i < parts->count; i++) {
		emitter->tuples[kept] = emitter->tuples[i];
		parts->step[kept] = parts->step[i];
		parts->group[kept] = parts->group[i];
		if (counter) {
			parts->amount[kept] = parts->amount[i];
		} else {
			parts->cell[kept] = parts->cell[i];
			parts->span[kept] = parts->span[i];
		}
		kept += parts->group[i] != GROUP_NONE;
	}
	parts->count = kept;
}

int emitter_flush(struct emitter *emitter)
{
	struct binding *binding = emitter->binding;
	const struct metric_def *metric = binding->metric;
	struct parts *parts = &emitter->parts;

	TRY(binding_groups(binding, emitter->tuples, parts->count, parts->group, emitter->err));
	if (binding->selection->request->filter_count)
		drop_rejected(emitter);
	if (metric->flags & METRIC_NO_TOTAL)
		for (size_t i = 0; i < parts->count; i++)
			TRY(binding_member(binding, emitter->tuples[i], &parts->member[i],
					   emitter->err));
	if (metric->type == TYPE_COUNTER && metric->from != KIND_HOST) {
		for (size_t i = 0; i < parts->count; i++) {
			uint64_t from = table_at(binding->tuples, TUPLE_FROM, emitter->tuples[i]);
			bool to_nobody = metric->to != KIND_HOST &&
					 table_at(binding->tuples, TUPLE_TO, emitter->tuples[i]) ==
						 RESOURCE_NOBODY;
			if (from == RESOURCE_NOBODY || from == binding->nobody || to_nobody)
				*emitter->unattributed += parts->amount[i];
		}
	}

	int rc = emitter->consumer.take(emitter->consumer.context, parts, emitter->err);
	parts->count = 0;
	return rc;
}

int emitter_take_amounts(struct emitter *emitter, size_t step, const uint32_t *tuples, size_t count,
			 uint64_t *amounts)
{
	struct parts *parts = &emitter->parts;

	while (count) {
		size_t at = parts->count, taken = MIN(count, PARTS_AT_ONCE - at);
		for (size_t i = 0; i < taken; i++) {
			uint32_t tuple = emitter->tuples[at + i] = tuples[i];
			parts->step[at + i] = step;
			parts->amount[at + i] = amounts[tuple];
			amounts[tuple] = 0;
		}
		tuples += taken;
		count -= taken;
		parts->count += taken;
		if (parts->count == PARTS_AT_ONCE)
			TRY(emitter_flush(emitter));
	}
	return 0;
}
