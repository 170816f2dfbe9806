#include "import/tracefs/preamble.h"

static const char magic[10] = "\x17\x08\x44tracing";

bool preamble_probe(const uint8_t *head, size_t size)
{
	return size >= sizeof(magic) && !memcmp(head, magic, sizeof(magic));
}

int preamble_read_start(struct preamble *preamble, struct cursor *in)
{
	preamble->reached = in->at;
	if (!preamble_probe(in->at, cursor_left(in)))
		return -EBADMSG;
	cursor_take(in, sizeof(magic));
	preamble->version = cursor_text(in);
	preamble->big_endian = take_number(in, 1, false);
	preamble->formats.swap = preamble->big_endian != HOST_IS_BIG_ENDIAN;
	cursor_take(in, 1); /* The recorder's long, which need not be the kernel's. */
	preamble->page.size = take_number(in, 4, preamble->formats.swap);
	return in->failed ? -EBADMSG : 0;
}

/* The number after `key` in the declaration of `field`, or 0. */
static unsigned declared(const char *text, const char *field, const char *key)
{
	const char *line = strstr(text, field);
	const char *value = line ? strstr(line, key) : NULL;

	return value ? strtoul(value + strlen(key), NULL, 10) : 0;
}

int preamble_read_page(struct preamble *preamble, struct cursor *in)
{
	bool swap = preamble->formats.swap;
	char text[1024];

	preamble->reached = in->at;
	if (!take_word(in, "header_page"))
		return -EBADMSG;
	copy_text(text, sizeof(text), take_counted(in, 8, swap));
	if (!take_word(in, "header_event") || take_counted(in, 8, swap).failed)
		return -EBADMSG;

	struct page_layout *page = &preamble->page;
	page->commit_size = declared(text, " commit;", "size:");
	page->data_offset = declared(text, " data;", "offset:");
	/* Since Linux 6.8 the ring buffer's pages can be larger than the machine's. */
	page->size = MAX(page->size, page->data_offset + declared(text, " data;", "size:"));
	return 0;
}

static int read_subsystem(struct preamble *preamble, struct cursor *in)
{
	bool swap = preamble->formats.swap;

	preamble->reached = in->at;
	for (uint32_t left = take_number(in, 4, swap); left && !in->failed; left--) {
		preamble->reached = in->at;
		TRY(raw_formats_add(&preamble->formats, take_counted(in, 8, swap)));
	}
	return in->failed ? -EBADMSG : 0;
}

int preamble_read_formats(struct preamble *preamble, struct cursor *in)
{
	preamble->reached = in->at;
	for (uint32_t left = take_number(in, 4, preamble->formats.swap); left; left--) {
		cursor_text(in);
		TRY(read_subsystem(preamble, in));
	}
	return in->failed ? -EBADMSG : 0;
}

int preamble_read_rest(struct preamble *preamble, struct cursor *in)
{
	TRY(preamble_read_page(preamble, in));
	TRY(read_subsystem(preamble, in)); /* The tracers' own records. */
	return preamble_read_formats(preamble, in);
}
