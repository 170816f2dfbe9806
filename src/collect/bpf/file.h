/* Who reads and writes which file, on the whole host. */
#pragma once

#include <bpf/libbpf.h>

#include "collect/collector.h"

/* Gives -EPERM where BPF is not allowed. */
int bpf_file_open(struct collection *into, struct collector **out, struct error *err);

/*
 * Has the file probe's hook go on to a loaded tp_btf/sys_exit program, after each successful call
 * that sends or receives on a socket. False if it cannot, as when files are not recorded: the
 * caller then attaches the program itself.
 */
bool bpf_file_share_hook(struct collection *into, const struct bpf_program *program);
