/* The system calls that the file probe looks at. */
#pragma once

#include "base/macros.h"
#include "collect/bpf/file_report.h"

/* Fills in the shapes for a machine as uname(2) names it. False if it is not supported. */
bool file_calls_describe(const char *machine, struct file_settings *settings);
