#include "store/emitter.h"

int emitter_flush(struct emitter *emitter)
{
	struct binding *binding = emitter->binding;
	uint32_t groups[EMITTER_BATCH];
	size_t kept = 0, count = emitter->count;

	emitter->count = 0;
	TRY(binding_groups(binding, emitter->tuples, count, groups, emitter->err));
	for (size_t i = 0; i < count; i++) {
		if (groups[i] == GROUP_NONE)
			continue;
		struct part *part = &emitter->parts[kept];
		if (kept++ != i)
			*part = emitter->parts[i];
		part->group = groups[i];
		part->member = 0;
		if (binding->metric->flags & METRIC_NO_TOTAL)
			TRY(binding_member(binding, emitter->tuples[i], &part->member,
					   emitter->err));
		if (binding_unattributed(binding, emitter->tuples[i]))
			*emitter->unattributed += part->cell.sum;
	}
	return emitter->consumer.take(emitter->consumer.context, emitter->parts, kept,
				      emitter->err);
}
