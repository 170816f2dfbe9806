#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append_cause(struct error *err, const char *cause)
{
	size_t used = strlen(err->text);

	/* A message that is too long is cut, which is all that can be done for it. */
	if (snprintf(err->text + used, sizeof(err->text) - used, ": %s", cause) < 0)
		err->text[used] = '\0';
}

void error_format(struct error *err, bool usage, int cause, const char *format, ...)
{
	char buffer[128];
	va_list args;

	va_start(args, format);
	vsnprintf(err->text, sizeof(err->text), format, args);
	va_end(args);
	err->usage = usage;
	if (cause)
		append_cause(err, strerror_r(cause, buffer, sizeof(buffer)));
}

void error_prefix(struct error *err, const char *format, ...)
{
	struct error cause = *err;
	va_list args;

	va_start(args, format);
	vsnprintf(err->text, sizeof(err->text), format, args);
	va_end(args);
	append_cause(err, cause.text);
}
