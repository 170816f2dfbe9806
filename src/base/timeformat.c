#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/timetext.h"

struct short_text duration_text(long double ns)
{
	static const struct {
		double below_ns;
		double unit_ns;
		const char *name;
	} units[] = {
		{999.5, 1, "ns"},	  {999.5e3, 1e3, "us"},	 {999.5e6, 1e6, "ms"},
		{999.5e9, 1e9, "s"},	  {5997e9, 60e9, "min"}, {359820e9, 3600e9, "h"},
		{INFINITY, 86400e9, "d"},
	};
	struct short_text out;
	size_t i = 0;

	while (i + 1 < COUNT_OF(units) && fabsl(ns) >= units[i].below_ns)
		i++;
	double number = (double)ns / units[i].unit_ns;
	int decimals = i == 0 || fabs(number) >= 99.95 ? 0 : fabs(number) >= 9.995 ? 1 : 2;
	snprintf(out.text, sizeof(out.text), "%.*f%s", decimals, number,
		 ns == 0 ? "" : units[i].name);
	return out;
}

static void append_fraction(struct short_text *out, int64_t fraction_ns, int decimals,
			    const char *suffix)
{
	char digits[24];
	size_t used = strlen(out->text);

	snprintf(digits, sizeof(digits), ".%09" PRId64, fraction_ns);
	snprintf(out->text + used, sizeof(out->text) - used, "%.*s%s", decimals ? decimals + 1 : 0,
		 digits, suffix);
}

static struct short_text own_clock_text(int64_t ns, int decimals)
{
	struct short_text out;

	snprintf(out.text, sizeof(out.text), "@%s%" PRId64, ns < 0 ? "-" : "",
		 imaxabs(ns / NS_PER_S));
	append_fraction(&out, imaxabs(ns % NS_PER_S), decimals, "");
	return out;
}

struct short_text instant_text(int64_t ns, bool wall)
{
	time_t seconds = floor_div(ns, NS_PER_S);
	struct short_text out;
	struct tm parts;

	if (!wall)
		return own_clock_text(ns, 9);
	strftime(out.text, sizeof(out.text), "%FT%T", gmtime_r(&seconds, &parts));
	append_fraction(&out, ns - seconds * NS_PER_S, 9, "Z");
	return out;
}

struct short_text instant_local_text(int64_t ns, bool wall, int decimals)
{
	time_t seconds = floor_div(ns, NS_PER_S);
	struct short_text out;
	struct tm parts;

	if (!wall)
		return own_clock_text(ns, decimals);
	strftime(out.text, sizeof(out.text), "%F %T", localtime_r(&seconds, &parts));
	append_fraction(&out, ns - seconds * NS_PER_S, decimals, "");
	return out;
}
