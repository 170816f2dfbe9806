#include "render/amount.h"

#include <math.h>
#include <stdio.h>

static struct short_text scaled_text(double value, double base, const char *const *units,
				     size_t count)
{
	struct short_text out;
	size_t unit = 0;

	for (; unit + 1 < count && fabs(value) >= 999.5; unit++)
		value /= base;
	bool whole = !unit && value == (double)(int64_t)value;
	int decimals = whole || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
	if (value != 0 && fabs(value) < 0.005)
		snprintf(out.text, sizeof(out.text), "<0.01%s", units[unit]);
	else
		snprintf(out.text, sizeof(out.text), "%.*f%s", decimals, value,
			 value != 0 ? units[unit] : "");
	return out;
}

struct short_text amount_text(enum unit unit, long double value)
{
	static const struct {
		double divisor;
		double base;
		const char *names[7];
	} scales[UNIT_LIMIT] = {
		[UNIT_COUNT] = {1, 1000, {"", "k", "M", "G", "T", "P", "E"}},
		[UNIT_BYTES] = {1, 1024, {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}},
		[UNIT_MILLIPERCENT] = {1000, 1, {"%"}},
		[UNIT_MILLIWATTS] = {1000, 1000, {"W", "kW", "MW"}},
		[UNIT_MILLIJOULES] = {1000, 1000, {"J", "kJ", "MJ", "GJ", "TJ"}},
		[UNIT_MILLICELSIUS] = {1000, 1, {"C"}},
		[UNIT_HERTZ] = {1, 1000, {"Hz", "kHz", "MHz", "GHz"}},
	};
	size_t count = 0;

	if (isnan(value))
		return (struct short_text){"-"};
	if (unit == UNIT_NS)
		return duration_text(value);
	/* Short counts are shown whole. */
	if (unit == UNIT_COUNT && fabsl(value) >= 100 && fabsl(value) < 1e6)
		return exact_text(value, false);
	while (count < COUNT_OF(scales[unit].names) && scales[unit].names[count])
		count++;
	return scaled_text((double)value / scales[unit].divisor, scales[unit].base,
			   scales[unit].names, count);
}

struct short_text metric_text(const struct answer_metric *metric, long double value)
{
	struct short_text out = amount_text(metric->def->unit, value);
	size_t used = strlen(out.text);

	if (!isnan(value) && value != 0)
		snprintf(out.text + used, sizeof(out.text) - used, "%s",
			 metric->per_second	? "/s"
			 : metric->unit_seconds ? "*s"
						: "");
	return out;
}

struct short_text percent_text(double share)
{
	struct short_text out = {""};
	double percent = share * 100;

	if (percent > 0 && percent < 0.05)
		return (struct short_text){"<0.1%"};
	if (!isnan(percent))
		snprintf(out.text, sizeof(out.text), "%.*f%%", percent > 0 && percent < 0.95,
			 percent);
	return out;
}

struct short_text round_duration_text(int64_t ns)
{
	struct short_text out = duration_text(ns);
	char *unit = out.text + strspn(out.text, "-0123456789."), *end = unit;

	if (strchr(out.text, '.')) {
		while (end[-1] == '0')
			end--;
		end -= end[-1] == '.';
		memmove(end, unit, strlen(unit) + 1);
	}
	return out;
}

int decimals_for(int64_t ns)
{
	return ns >= NS_PER_S ? 0 : ns >= NS_PER_MS ? 3 : ns >= NS_PER_US ? 6 : 9;
}

/* printf's %Lf takes most of the time of a large export. */
static struct short_text integer_text(uint64_t value)
{
	struct short_text out;
	char digits[20], *at = digits + sizeof(digits);

	do
		*--at = (char)('0' + value % 10);
	while (value /= 10);
	*(char *)mempcpy(out.text, at, digits + sizeof(digits) - at) = '\0';
	return out;
}

struct short_text exact_text(long double value, bool fractional)
{
	struct short_text out = {""};
	int decimals = 0;

	if (isnan(value))
		return out;
	for (double size = fabs((double)value); fractional && size < 1e8 && decimals < 18;
	     size *= 10)
		decimals++;
	if (!decimals && value > -0.5L && value < 1e18L)
		return integer_text((int64_t)(value + 0.5L));

	char *end = out.text + snprintf(out.text, sizeof(out.text), "%.*Lf", decimals, value);
	if (decimals) {
		while (end[-1] == '0')
			end--;
		end[end[-1] == '.' ? -1 : 0] = '\0';
	}
	return out;
}

bool metric_is_fractional(const struct answer_metric *metric)
{
	return metric->per_second || metric->unit_seconds ||
	       (metric->def->unit == UNIT_COUNT && metric->aggregate.kind == AGGREGATE_AVG);
}
