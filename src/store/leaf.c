#include "store/leaf.h"

/* A histogram's extent is a count, not a length of time. */
static uint64_t length_mask(enum metric_type type)
{
	return type == TYPE_HISTOGRAM ? 0 : UINT64_MAX;
}

VECTORISED struct span leaf_pack(struct buffer *out, enum metric_type type, const struct row *rows,
				 const uint16_t *order, size_t count, struct leaf *scratch)
{
	struct span span = {INT64_MAX, INT64_MIN};
	uint64_t is_length = length_mask(type), previous_end = 0;

	for (size_t i = 0; i < count; i++) {
		struct row row = rows[order ? order[i] : i];
		uint64_t length = row.extent & is_length;
		int64_t end_ns = (int64_t)((uint64_t)row.start_ns + MAX(length, 1));

		span.start_ns = MIN(span.start_ns, row.start_ns);
		span.end_ns = MAX(span.end_ns, end_ns);
		scratch->tuple[i] = row.tuple;
		scratch->extent[i] = row.extent;
		scratch->value[i] = row.value;
		scratch->start[i] = zigzag((int64_t)(row.start_ns - previous_end));
		previous_end = row.start_ns + length;
	}
	scratch->start[0] =
		zigzag((int64_t)((uint64_t)unzigzag(scratch->start[0]) - span.start_ns));
	if (type == TYPE_GAUGE)
		for (size_t i = 0; i < count; i++)
			scratch->value[i] = zigzag((int64_t)scratch->value[i]);

	column_pack(out, scratch->tuple, count);
	column_pack(out, scratch->extent, count);
	column_pack(out, scratch->value, count);
	column_pack(out, scratch->start, count);
	return span;
}

VECTORISED void leaf_unpack(struct cursor *in, enum metric_type type, int64_t start_ns,
			    size_t count, struct leaf *out)
{
	uint64_t is_length = length_mask(type), previous_end = start_ns;

	column_unpack(in, out->tuple, count);
	column_unpack(in, out->extent, count);
	column_unpack(in, out->value, count);
	column_unpack(in, out->start, count);
	for (size_t i = 0; i < count; i++) {
		out->start[i] = previous_end + unzigzag(out->start[i]);
		previous_end = out->start[i] + (out->extent[i] & is_length);
	}
	if (type == TYPE_GAUGE)
		for (size_t i = 0; i < count; i++)
			out->value[i] = unzigzag(out->value[i]);
}

const uint64_t *leaf_unpack_amounts(struct cursor *in, size_t count, struct leaf *out)
{
	column_unpack(in, out->tuple, count);
	bool has_slices = !column_skip_zeros(in);
	if (has_slices)
		column_unpack(in, out->extent, count);
	if (has_slices && column_skip_zeros(in))
		return out->extent;
	column_unpack(in, out->value, count);
	for (size_t i = 0; has_slices && i < count; i++)
		out->value[i] += out->extent[i];
	return out->value;
}
