/* Failures are negative errno values, with a message that gains context as it rises. */
#pragma once

#include <errno.h>

#include "base/macros.h"

struct error {
	bool usage; /* The request was wrong, rather than its execution. */
	char text[1024];
};

void error_format(struct error *err, bool usage, int cause, const char *format, ...) PRINTF(4, 5);
void error_prefix(struct error *err, const char *format, ...) PRINTF(2, 3);

/* Each sets the message and yields the code, for use in a return statement. */
#define error_set(err, code, ...) (error_format(err, false, 0, __VA_ARGS__), (code))
#define error_usage(err, ...) (error_format(err, true, 0, __VA_ARGS__), -EINVAL)
#define error_memory(err) error_set(err, -ENOMEM, "out of memory")
/* Puts "context: " before the message. */
#define error_wrap(err, code, ...) (error_prefix(err, __VA_ARGS__), (code))
/* Appends the text of errno, and yields -errno. */
#define error_system(err, ...)                                 \
	({                                                     \
		int cause_ = errno;                            \
		error_format(err, false, cause_, __VA_ARGS__); \
		cause_ > 0 ? -cause_ : -EIO;                   \
	})
