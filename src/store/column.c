#include "store/column.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum {
	/* With up to 7 bits of shift, this is the most that one 8-byte load can give. */
	WIDEST_PACKED = 56,
	SAMPLES = 64,
};

static unsigned bit_length(uint64_t value)
{
	return value ? 64 - __builtin_clzll(value) : 0;
}

static unsigned usable_width(unsigned bits)
{
	return bits > WIDEST_PACKED ? 64 : bits;
}

static uint64_t low_mask(unsigned width)
{
	return width < 64 ? (UINT64_C(1) << width) - 1 : UINT64_MAX;
}

static size_t packed_size(size_t count, unsigned width)
{
	return (count * width + 7) / 8;
}

/* A sample is enough: a rare wide value that it misses only becomes a patch. */
static unsigned choose_width(const uint64_t *values, size_t count)
{
	size_t stride = (count / SAMPLES) | 1, sampled = 0;
	unsigned lengths[65] = {0}, longest = 0;

	for (size_t i = stride / 2; i < count; i += stride, sampled++) {
		unsigned length = bit_length(values[i]);
		lengths[length]++;
		longest = MAX(longest, length);
	}

	unsigned best = usable_width(longest);
	size_t best_bits = sampled * best, patches = 0;
	/* A patch also pays for its position, and for being slower. */
	size_t overhead = bit_length(count) + 8;
	for (unsigned width = longest; width-- > 0;) {
		patches += lengths[width + 1];
		size_t bits = sampled * width + patches * (overhead + longest - width);
		if (width <= WIDEST_PACKED && bits < best_bits) {
			best = width;
			best_bits = bits;
		}
	}
	return best;
}

/* Writes the width and the low bits, and gives the OR of all the values. */
VECTORISED static uint64_t put_bits(struct buffer *out, const uint64_t *values, size_t count,
				    unsigned width)
{
	uint8_t *at = buffer_room(out, 1 + packed_size(count, width) + sizeof(uint64_t));
	uint64_t mask = low_mask(width), pending = 0, all = 0;
	size_t filled = 0;

	if (!at)
		return 0;
	*at++ = width;
	out->bytes.count += 1 + packed_size(count, width);
	for (size_t i = 0; i < count; i++)
		all |= values[i];
	if (width == 64)
		memcpy(at, values, count * sizeof(*values));
	if (width == 64 || width == 0)
		return all;

#define PUT(bits, bit_count)                           \
	do {                                           \
		pending |= (bits) << filled;           \
		filled += (bit_count);                 \
		memcpy(at, &pending, sizeof(pending)); \
		at += filled / 8;                      \
		pending >>= filled & ~7U;              \
		filled %= 8;                           \
	} while (0)

	size_t i = 0;
	/* Each store waits for the one before, so narrow values go two at a time. */
	if (width * 2 <= WIDEST_PACKED)
		for (; i + 2 <= count; i += 2)
			PUT((values[i] & mask) | (values[i + 1] & mask) << width, 2 * width);
	for (; i < count; i++)
		PUT(values[i] & mask, width);
	return all;
}

void column_pack(struct buffer *out, const uint64_t *values, size_t count)
{
	unsigned width = choose_width(values, count);
	uint64_t mask = low_mask(width);
	uint64_t all = put_bits(out, values, count, width);

	if (all <= mask) {
		buffer_put_varint(out, 0);
		return;
	}

	CLEANUP(mem_free) uint64_t *positions = reallocarray(NULL, count, 2 * sizeof(uint64_t));
	if (!positions) {
		out->failed = true;
		return;
	}
	uint64_t *highs = positions + count;
	size_t patches = 0;
	for (size_t i = 0; i < count; i++) {
		positions[patches] = i;
		patches += values[i] > mask;
	}
	for (size_t i = 0; i < patches; i++)
		highs[i] = values[positions[i]] >> width;
	buffer_put_varint(out, patches);
	put_bits(out, positions, patches, bit_length(count - 1));
	put_bits(out, highs, patches, usable_width(bit_length(all >> width)));
}

struct bits {
	const uint8_t *bytes;
	size_t width;
	uint64_t mask;
};

static struct bits take_bits(struct cursor *in, size_t count)
{
	unsigned width = cursor_below(in, 65);

	if (width != usable_width(width))
		cursor_fail(in);
	const uint8_t *bytes = cursor_take(in, packed_size(count, width));
	return (struct bits){.bytes = bytes, .width = width, .mask = low_mask(width)};
}

static inline uint64_t bits_at(struct bits bits, size_t index)
{
	uint64_t word;

	memcpy(&word, bits.bytes + index * bits.width / 8, sizeof(word));
	return word >> (index * bits.width % 8) & bits.mask;
}

#ifdef __x86_64__
/*
 * Eight values fill a whole number of bytes, so one pattern of shuffles and shifts serves every
 * group. Each 128-bit lane loads the bytes of two values. Gives the number of values done.
 */
__attribute__((target("avx2"))) static size_t unpack_avx2(struct bits bits, uint64_t *values,
							  size_t count)
{
	uint64_t shuffle[8], shift[8];
	size_t offset[4], width = bits.width;

	for (size_t i = 0; i < 8; i++) {
		offset[i / 2] = (i & ~1U) * width / 8;
		shuffle[i] =
			0x0706050403020100 + 0x0101010101010101 * (i * width / 8 - offset[i / 2]);
		shift[i] = i * width % 8;
	}

	const __m256i mask = _mm256_set1_epi64x((long long)bits.mask);
	const __m256i shuffles[2] = {_mm256_loadu_si256((void *)shuffle),
				     _mm256_loadu_si256((void *)(shuffle + 4))};
	const __m256i shifts[2] = {_mm256_loadu_si256((void *)shift),
				   _mm256_loadu_si256((void *)(shift + 4))};
	size_t done = 0;
	for (const uint8_t *at = bits.bytes; done + 8 <= count; done += 8, at += width) {
		for (size_t half = 0; half < 2; half++) {
			__m256i words =
				_mm256_loadu2_m128i((const void *)(at + offset[2 * half + 1]),
						    (const void *)(at + offset[2 * half]));
			words = _mm256_srlv_epi64(_mm256_shuffle_epi8(words, shuffles[half]),
						  shifts[half]);
			_mm256_storeu_si256((void *)(values + done + 4 * half),
					    _mm256_and_si256(words, mask));
		}
	}
	return done;
}
#endif

void column_unpack(struct cursor *in, uint64_t *values, size_t count)
{
	struct bits low = take_bits(in, count);
	size_t done = 0;

	if (in->failed || !low.width) {
		memset(values, 0, count * sizeof(*values));
		done = count;
	}
#ifdef __x86_64__
	if (!done && count >= 16 && __builtin_cpu_supports("avx2"))
		done = unpack_avx2(low, values, count);
#endif
	for (; done < count; done++)
		values[done] = bits_at(low, done);

	size_t patches = cursor_below(in, low.width < 64 ? count + 1 : 1);
	if (!patches)
		return;
	struct bits positions = take_bits(in, patches), highs = take_bits(in, patches);
	for (size_t i = 0; i < patches && !in->failed; i++) {
		uint64_t position = bits_at(positions, i);
		if (position < count)
			values[position] |= bits_at(highs, i) << low.width;
		else
			cursor_fail(in);
	}
}

bool column_skip_zeros(struct cursor *in)
{
	return cursor_left(in) >= 2 && !in->at[0] && !in->at[1] && cursor_take(in, 2);
}
