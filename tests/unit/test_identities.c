/* In a fork storm, new processes merge into (other) and the old ones keep their names. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "collect/identities.h"

static void a_storm_is_merged(void **state)
{
	enum { FORKS = 200000, BURST = 32768, PER_S = 8192 };
	CLEANUP(identities_free) struct identities table = {0};
	int64_t start_ns = clock_read_ns(CLOCK_BOOTTIME);
	size_t named = 0;

	assert_int_equal(identities_start_tick(&table, start_ns), 0);
	for (size_t pid = 2; pid < 2 + FORKS; pid++) {
		struct task_label label = {.id = pid, .birth_ns = start_ns + pid, .name = "storm"};
		struct resource *process = identities_process(&table, &label, 0, 0);
		assert_non_null(process);
		named += process != &resource_other;
	}
	int64_t seconds = (clock_read_ns(CLOCK_BOOTTIME) - start_ns) / NS_PER_S + 1;
	assert_in_range(named, BURST, BURST + PER_S * seconds);
	assert_true(table.merged);

	struct task_label old = {.id = 1, .birth_ns = 1, .name = "old"};
	assert_string_equal(identities_process(&table, &old, 0, 0)->texts[PROCESS_COMMAND], "old");
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(a_storm_is_merged)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
