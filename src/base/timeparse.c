#include <ctype.h>
#include <string.h>

#include "base/timetext.h"

#define MINUTE_NS (60 * NS_PER_S)
#define HOUR_NS (60 * MINUTE_NS)
#define DAY_NS (24 * HOUR_NS)

/* Each take_ function consumes what it names and returns true, or leaves the text unread. */

static void skip_spaces(const char **at)
{
	while (isspace((unsigned char)**at))
		++*at;
}

static bool at_end(const char *at)
{
	skip_spaces(&at);
	return !*at;
}

static bool take_char(const char **at, const char *choices)
{
	if (!**at || !strchr(choices, **at))
		return false;
	++*at;
	return true;
}

static bool take_word(const char **at, const char *word)
{
	const char *next = *at;

	skip_spaces(&next);
	if (strncasecmp(next, word, strlen(word)) != 0 ||
	    isalpha((unsigned char)next[strlen(word)]))
		return false;
	*at = next + strlen(word);
	return true;
}

static bool take_digits(const char **at, size_t fewest, size_t most, int64_t *out)
{
	size_t count = strspn(*at, "0123456789");

	if (count < fewest || count > most)
		return false;
	for (*out = 0; count--; ++*at)
		*out = *out * 10 + (**at - '0');
	return true;
}

/* A decimal number, in units of 1e-9. Floating point would lose a trace's last digits. */
static bool take_decimal(const char **at, int128_t *out)
{
	int64_t whole = 0;

	if (!take_digits(at, 1, 18, &whole) && !(**at == '.' && isdigit((unsigned char)(*at)[1])))
		return false;
	*out = (int128_t)whole * NS_PER_S;
	if (take_char(at, "."))
		for (int64_t place = NS_PER_S / 10; isdigit((unsigned char)**at); place /= 10)
			*out += (*(*at)++ - '0') * place;
	return true;
}

static bool take_unit(const char **at, int64_t *out_ns)
{
	static const struct {
		int64_t ns;
		const char *words[5];
	} units[] = {
		{1, {"ns", "nsec"}},
		{NS_PER_US, {"us", "µs", "usec"}},
		{NS_PER_MS, {"ms", "msec"}},
		{NS_PER_S, {"s", "sec", "secs", "second", "seconds"}},
		{MINUTE_NS, {"m", "min", "mins", "minute", "minutes"}},
		{HOUR_NS, {"h", "hr", "hrs", "hour", "hours"}},
		{DAY_NS, {"d", "day", "days"}},
		{7 * DAY_NS, {"w", "week", "weeks"}},
	};

	for (size_t i = 0; i < COUNT_OF(units); i++) {
		for (size_t j = 0; j < COUNT_OF(units[i].words) && units[i].words[j]; j++) {
			if (take_word(at, units[i].words[j])) {
				*out_ns = units[i].ns;
				return true;
			}
		}
	}
	return false;
}

static bool take_duration(const char **at, int64_t *out_ns)
{
	const char *start = *at;
	int128_t total = 0;

	for (const char *next = *at;; *at = next) {
		int128_t number;
		int64_t unit;
		skip_spaces(&next);
		if (!take_decimal(&next, &number) || !take_unit(&next, &unit) ||
		    number / NS_PER_S > TIME_LIMIT_NS / unit ||
		    total + number * unit / NS_PER_S > TIME_LIMIT_NS)
			break;
		total += number * unit / NS_PER_S;
	}
	*out_ns = (int64_t)total;
	return *at != start;
}

int duration_parse(const char *text, int64_t *out_ns, struct error *err)
{
	const char *at = text;

	if (!take_duration(&at, out_ns) || !at_end(at))
		return error_usage(err,
				   "cannot read the duration '%s': give a number and a unit, as in "
				   "250ms, 10s, 5m, 1h30m or 7d",
				   text);
	return 0;
}

/* HH:MM, HH:MM:SS or HH:MM:SS.FRACTION. */
static bool take_time_of_day(const char **at, int64_t *out_ns)
{
	const char *next = *at;
	int64_t hour, minute;
	int128_t second_ns = 0;

	skip_spaces(&next);
	if (!take_digits(&next, 1, 2, &hour) || !take_char(&next, ":") ||
	    !take_digits(&next, 2, 2, &minute) ||
	    (take_char(&next, ":") && !take_decimal(&next, &second_ns)) || minute > 59 ||
	    second_ns >= 61 * NS_PER_S)
		return false;
	int64_t ns = hour * HOUR_NS + minute * MINUTE_NS + (int64_t)second_ns;
	if (ns > DAY_NS)
		return false;
	*out_ns = ns;
	*at = next;
	return true;
}

static bool take_date(const char **at, struct tm *out)
{
	int64_t year, month, day;

	if (!take_digits(at, 4, 4, &year) || !take_char(at, "-/") ||
	    !take_digits(at, 1, 2, &month) || !take_char(at, "-/") || !take_digits(at, 1, 2, &day))
		return false;
	*out = (struct tm){.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
	timegm(out); /* Moves 30 February into March. */
	return out->tm_mon == month - 1 && out->tm_mday == day;
}

static bool take_zone(const char **at, int64_t *east_ns)
{
	const char *next = *at;
	int64_t hours, minutes = 0;

	*east_ns = 0;
	if (take_word(at, "z") || take_word(at, "utc"))
		return true;
	skip_spaces(&next);
	bool west = *next == '-';
	if (!take_char(&next, "+-"))
		return false;
	if (take_digits(&next, 4, 4, &hours)) {
		minutes = hours % 100;
		hours /= 100;
	} else if (!take_digits(&next, 2, 2, &hours) ||
		   (take_char(&next, ":") && !take_digits(&next, 2, 2, &minutes))) {
		return false;
	}
	if (hours > 23 || minutes > 59)
		return false;
	*east_ns = (hours * HOUR_NS + minutes * MINUTE_NS) * (west ? -1 : 1);
	*at = next;
	return true;
}

/* Dates beyond the limit lie before or after all data, so clamping changes no answer. */
static int64_t clamp_instant(int128_t ns)
{
	return (int64_t)MAX(-TIME_LIMIT_NS, MIN(ns, TIME_LIMIT_NS));
}

static int64_t zone_offset_s(time_t when)
{
	struct tm local;

	return localtime_r(&when, &local) ? local.tm_gmtoff : 0;
}

static int local_time(struct tm date, int64_t time_of_day_ns, int64_t *out_ns, struct error *err)
{
	/* Tries the offsets in force a day before and a day after, to notice a change of clocks. */
	time_t reading = timegm(&date) + time_of_day_ns / NS_PER_S;
	time_t early = reading - zone_offset_s(reading - DAY_NS / NS_PER_S);
	time_t late = reading - zone_offset_s(reading + DAY_NS / NS_PER_S);
	bool early_fits = early + zone_offset_s(early) == reading;
	bool late_fits = late + zone_offset_s(late) == reading;

	if (early != late && early_fits == late_fits && time_of_day_ns) {
		char text[32], zone[8];
		struct tm parts;
		strftime(text, sizeof(text), "%F %T", gmtime_r(&reading, &parts));
		strftime(zone, sizeof(zone), "%z", localtime_r(&early, &parts));
		return error_usage(err,
				   "%s %s here, as the clocks changed: add the zone, as in '%s%s'",
				   text, early_fits ? "came twice" : "never came", text, zone);
	}
	time_t when = late_fits && !early_fits ? late : early;
	*out_ns = clamp_instant((int128_t)when * NS_PER_S + time_of_day_ns % NS_PER_S);
	return 0;
}

int time_of_day_on(int64_t time_of_day_ns, int64_t day_ns, int days, int64_t *out_ns,
		   struct error *err)
{
	time_t when = floor_div(day_ns, NS_PER_S);
	struct tm day;

	localtime_r(&when, &day);
	struct tm date = {
		.tm_year = day.tm_year, .tm_mon = day.tm_mon, .tm_mday = day.tm_mday + days};
	return local_time(date, time_of_day_ns, out_ns, err);
}

static bool parse_relative(const char *at, struct instant *out)
{
	int128_t seconds;

	*out = (struct instant){.base = INSTANT_FROM_NOW};
	if (take_word(&at, "now") && at_end(at))
		return true;
	if (take_char(&at, "@")) {
		bool negative = take_char(&at, "-");
		if (!take_decimal(&at, &seconds))
			return false;
		*out = (struct instant){INSTANT_OWN_CLOCK,
					clamp_instant(negative ? -seconds : seconds)};
		return at_end(at);
	}
	if (take_char(&at, "+")) {
		out->base = INSTANT_FROM_START;
		return take_duration(&at, &out->ns) && at_end(at);
	}
	bool minus = take_char(&at, "-");
	if (!take_duration(&at, &out->ns) || minus == take_word(&at, "ago"))
		return false;
	out->ns = -out->ns;
	return at_end(at);
}

int instant_parse(const char *text, int64_t now_ns, struct instant *out, struct error *err)
{
	int64_t time_ns = 0, east_ns;
	struct tm date;

	skip_spaces(&text);
	if (parse_relative(text, out))
		return 0;

	const char *at = text;
	*out = (struct instant){.base = INSTANT_TIME_OF_DAY};
	if (take_time_of_day(&at, &out->ns) && at_end(at))
		return 0;

	at = text;
	out->base = INSTANT_WALL;
	bool yesterday = take_word(&at, "yesterday");
	if (yesterday || take_word(&at, "today")) {
		take_time_of_day(&at, &time_ns);
		if (at_end(at))
			return time_of_day_on(time_ns, now_ns, yesterday ? -1 : 0, &out->ns, err);
	} else if (take_date(&at, &date)) {
		bool joined = take_char(&at, "Tt");
		bool timed = take_time_of_day(&at, &time_ns);
		bool zoned = timed && take_zone(&at, &east_ns);
		if (zoned && at_end(at)) {
			out->ns = clamp_instant((int128_t)timegm(&date) * NS_PER_S + time_ns -
						east_ns);
			return 0;
		}
		if ((timed || !joined) && at_end(at))
			return local_time(date, time_ns, &out->ns, err);
	}

	at = text;
	if (take_duration(&at, &time_ns) && at_end(at))
		return error_usage(err,
				   "'%s' is a length of time: type -%s for that long ago, or +%s "
				   "for that long after the data's start",
				   text, text, text);
	return error_usage(
		err,
		"cannot read the time '%s': type one like -5m, '5m ago', yesterday, 13:03, "
		"'2027-01-02 13:03', 2027-01-02T13:03:00Z, +1.5s or @1234.5",
		text);
}
