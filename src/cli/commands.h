/* The commands, each defined in the file of its name. */
#pragma once

#include "cli/cli.h"

extern const struct command command_doctor;
extern const struct command command_import;
extern const struct command command_info;
extern const struct command command_metrics;
extern const struct command command_query;
extern const struct command command_record;
extern const struct command command_run;
