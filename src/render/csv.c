#include "render/flat.h"
#include "render/quote.h"
#include "render/render.h"

int render_csv(FILE *out, struct answer *answer)
{
	struct flat_syntax syntax = {.quote = quote_csv,
				     .instant_quote = "",
				     .between_records = "",
				     .after_record = "\n"};
	const char *names[FLAT_MAX_FIELDS];
	size_t count = flat_names(answer, names);

	/* A lone empty field would be a blank line, which readers skip. */
	syntax.unknown = count == 1 ? "\"\"" : "";
	for (size_t i = 0; i < count; i++) {
		syntax.leads[i] = i ? "," : "";
		fprintf(out, "%s%s", syntax.leads[i], names[i]);
	}
	fputc('\n', out);
	return flat_write(out, answer, &syntax);
}
