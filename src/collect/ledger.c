#include "collect/ledger.h"

int ledger_add(struct ledger *ledger, struct resource *who, struct cpu *cpu,
	       const struct cpu_usage *usage)
{
	const void *key[] = {who, cpu};
	int64_t number = intern_add(&ledger->keys, key, sizeof(key));

	if (number < 0 || vector_extend(&ledger->entries, number + 1) < 0)
		return -ENOMEM;
	struct ledger_entry *entry = &ledger->entries.items[number];
	entry->who = who;
	entry->cpu = cpu;
	cpu_usage_add(&entry->usage, usage);
	return 0;
}

void ledger_write(struct ledger *ledger, struct collection *into)
{
	VECTOR_EACH(entry, &ledger->entries) {
		if (entry->cpu)
			collection_charge_thread(into, entry->who, entry->cpu, &entry->usage);
		else
			collection_charge_process(into, entry->who, &entry->usage);
	}
	ledger_free(ledger);
}

void ledger_free(struct ledger *ledger)
{
	intern_free(&ledger->keys);
	vector_free(&ledger->entries);
}
