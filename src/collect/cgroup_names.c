#include "collect/cgroup_names.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum {
	CONTAINER_ID_LENGTH = 64,
	/* As `docker ps`, `podman ps` and `crictl ps` show it. */
	SHORT_ID_LENGTH = 12,
};

/* Each is a component of the path, or a part of one. */
struct findings {
	char unit[NAME_MAX + 1];
	char container[NAME_MAX + 1];
	char job[NAME_MAX + 1];
	char task[3 * (NAME_MAX + 1)];
	bool in_slurm;
	bool in_lxc;
};

static bool matches(const char *glob, const char *component)
{
	return fnmatch(glob, component, FNM_EXTMATCH) == 0;
}

/* ID, RUNTIME-ID, RUNTIME-ID.scope or SLICE:RUNTIME:ID. A monitor, conmon, is outside. */
static const char *container_id(const char *component)
{
	size_t length = strlen(component) - (matches("*.scope", component) ? strlen(".scope") : 0);

	if (length < CONTAINER_ID_LENGTH || strstr(component, "conmon-"))
		return NULL;
	const char *id = component + length - CONTAINER_ID_LENGTH;
	if (id > component && id[-1] != '-' && id[-1] != ':')
		return NULL;
	return strspn(id, "0123456789abcdef") == CONTAINER_ID_LENGTH ? id : NULL;
}

static void find_container(struct findings *found, const char *component)
{
	const char *id = container_id(component);

	if (id)
		snprintf(found->container, SHORT_ID_LENGTH + 1, "%.*s", SHORT_ID_LENGTH, id);
	else if (matches("lxc.payload.?*", component))
		snprintf(found->container, NAME_MAX + 1, "%s", component + strlen("lxc.payload."));
	else if (found->in_lxc)
		snprintf(found->container, NAME_MAX + 1, "%s", component);
	found->in_lxc = !*found->container && strcmp(component, "lxc") == 0;
}

/* slurm/uid_U/job_J/step_S/task_T in v1, and slurmstepd.scope/job_J/step_S/user/task_T in v2. */
static void find_slurm(struct findings *found, const char *component)
{
	size_t used = strlen(found->task);

	if (!found->in_slurm)
		found->in_slurm = matches("@(slurm|slurm_*|*slurmstepd*.scope)", component);
	else if (!*found->job && matches("job_[0-9]*", component))
		snprintf(found->job, sizeof(found->job), "%s", component + strlen("job_"));
	else if (*found->job && !used && matches("step_?*", component))
		snprintf(found->task, sizeof(found->task), "%s.%s", found->job,
			 component + strlen("step_"));
	else if (used && matches("task_[0-9]*", component))
		snprintf(found->task + used, sizeof(found->task) - used, ".%s",
			 component + strlen("task_"));
}

static void examine(struct findings *found, const char *path)
{
	while (*(path += strspn(path, "/"))) {
		char component[NAME_MAX + 1];
		size_t length = strcspn(path, "/");
		snprintf(component, sizeof(component), "%.*s", (int)MIN(length, NAME_MAX), path);
		path += length;

		/* The innermost unit that is the host's: a container may run a systemd too. */
		if (!*found->container &&
		    matches("?*.@(service|scope|socket|mount|swap)", component))
			memcpy(found->unit, component, sizeof(component));
		find_container(found, component);
		find_slurm(found, component);
	}
}

struct named_cgroup *cgroup_name(const char *path)
{
	struct findings found = {0};

	examine(&found, path);
	const char *texts[] = {path, found.unit, found.container, found.job, found.task};
	size_t size = sizeof(struct named_cgroup);
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		size += strlen(texts[i]) + 1;
	struct named_cgroup *cgroup = calloc(1, size);
	if (!cgroup)
		return NULL;

	const char **copies[] = {
		&cgroup->resource.texts[CGROUP_PATH],
		&cgroup->resource.texts[CGROUP_UNIT],
		&cgroup->resource.texts[CGROUP_CONTAINER],
		&cgroup->job,
		&cgroup->task,
	};
	char *at = cgroup->texts;
	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		*copies[i] = at;
		at = stpcpy(at, texts[i]) + 1;
	}
	return cgroup;
}
