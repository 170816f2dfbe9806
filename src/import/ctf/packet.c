#include "import/ctf/packet.h"

#include <fcntl.h>
#include <inttypes.h>

#define PACKET_MAGIC 0xc1fc1fc1

int ctf_file_map(const struct ctf_file *file, struct mapping *out, struct error *err)
{
	if (file->bytes) {
		*out = (struct mapping){.bytes = file->bytes, .size = file->size};
		return 0;
	}
	CLEANUP(fd_close) int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd < 0 || file_map(fd, out) < 0 ? error_system(err, "cannot be read") : 0;
}

void ctf_file_unmap(const struct ctf_file *file, struct mapping *mapping)
{
	if (!file->bytes)
		file_unmap(mapping);
	*mapping = (struct mapping){0};
}

static int read_header(const struct ctf_program *program, uint32_t first_step, struct ctf_input *in,
		       struct error *err)
{
	struct event unused;
	enum ctf_fault fault = ctf_run(program, first_step, in, &unused);

	if (fault == CTF_OVERRUN)
		return error_set(err, -EINVAL, "the file ends within a packet's header");
	if (fault == CTF_NO_OPTION)
		return error_set(err, -EINVAL, "a packet's header selects no option of a variant");
	return 0;
}

static int find_class(const struct ctf_program *program, struct ctf_packet *packet,
		      struct error *err)
{
	const struct ctf_metadata *metadata = program->metadata;
	const uint64_t *slots = packet->input.slots;
	uint16_t roles = program->header_roles;

	if (roles & 1 << CTF_MAGIC && (uint32_t)slots[CTF_MAGIC] != PACKET_MAGIC)
		return error_set(err, -EINVAL, "no CTF packet begins here");
	if (slots[CTF_UUID] != CTF_VARIES && metadata->has_uuid &&
	    memcmp(packet->input.packet + slots[CTF_UUID] / 8, metadata->uuid, CTF_UUID_SIZE) != 0)
		return error_set(err, -EINVAL, "the packet is of another trace");

	uint64_t number = roles & 1 << CTF_STREAM_CLASS
				  ? map_get(&program->stream_ids, slots[CTF_STREAM_CLASS])
				  : MIN(program->streams.count, 1);
	if (!number)
		return error_set(err, -EINVAL, "the metadata has no stream %" PRIu64,
				 slots[CTF_STREAM_CLASS]);
	packet->class = &program->streams.items[number - 1];
	return 0;
}

static int set_sizes(struct ctf_packet *packet, struct error *err)
{
	struct ctf_input *in = &packet->input;
	bool has_content = ctf_packet_has(packet, CTF_CONTENT_BITS);
	uint64_t total = in->end;

	if (ctf_packet_has(packet, CTF_TOTAL_BITS))
		total = in->slots[CTF_TOTAL_BITS];
	else if (has_content)
		total = ctf_align(in->slots[CTF_CONTENT_BITS], 8);
	uint64_t content = has_content ? in->slots[CTF_CONTENT_BITS] : total;
	if (total == 0 || total % 8 || content > total || content < in->at)
		return error_set(err, -EINVAL,
				 "a packet of %" PRIu64 " bits cannot have %" PRIu64 " of content",
				 total, content);
	packet->cut = total > in->end;
	packet->size = MIN(total, in->end) / 8;
	in->end = MIN(content, in->end);
	return 0;
}

int ctf_packet_open(const struct ctf_program *program, const uint8_t *bytes, size_t size,
		    uint64_t *slots, struct ctf_packet *out, struct error *err)
{
	*out = (struct ctf_packet){.input = {.packet = bytes, .end = size * 8, .slots = slots}};
	slots[CTF_UUID] = CTF_VARIES;
	TRY(read_header(program, program->packet_header, &out->input, err));
	TRY(find_class(program, out, err));
	TRY(read_header(program, out->class->packet_context, &out->input, err));
	TRY(set_sizes(out, err));
	if (slots[CTF_CLOCK] > out->class->time.most_cycles)
		return error_set(err, -ERANGE,
				 "the packet's time is more than 146 years from zero");
	if (slots[CTF_CPU] >= EVENT_MAX_CPUS)
		return error_set(err, -ERANGE, "CPU %" PRIu64 " is past the limit of %d",
				 slots[CTF_CPU], EVENT_MAX_CPUS - 1);
	return 0;
}
