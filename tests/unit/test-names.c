// SPDX-License-Identifier: GPL-2.0
/* The addresses that a capture collects, and the records of their names. */
#include "capture/mappings/addresses.h"
#include "expect.h"
#include "symbols/names.h"

#define NR_SAMPLES	1000
#define LOOP		0x401000

struct usual_sample {
	struct pmusamp_header header;
	u32 ticks;
	u64 ip;
	u32 counts[4];
};

static bool holds(const GArray *ranges, u64 address)
{
	unsigned int index = ranges_search(ranges, address);

	return index < ranges->len && g_array_index(ranges, struct range, index).first <= address;
}

/* Each place in turn has a sample that leaves the loop, with another record before it or not. */
static void test_one_stray_sample_is_never_missed(void **state G_GNUC_UNUSED)
{
	g_autofree struct usual_sample *samples = g_new(struct usual_sample, NR_SAMPLES);

	for (unsigned int stray = 1; stray < NR_SAMPLES; stray += 7) {
		struct addresses *addresses = addresses_new();
		g_autoptr(GArray) ranges = NULL;

		for (unsigned int i = 0; i < NR_SAMPLES; i++)
			samples[i] = (struct usual_sample){ { PMUSAMP_RECORD_SAMPLE, i % 32, 32 }, i, LOOP + i % 50 };
		samples[stray].ip = LOOP + 0x10005;
		if (stray % 2)
			samples[stray - 1] = (struct usual_sample){ { PMUSAMP_RECORD_CALLCHAIN, 0, 32 }, 0, 0x900001 };
		addresses_add(addresses, &(struct block){ .data = samples, .size = NR_SAMPLES * sizeof(*samples) });
		ranges = addresses_ranges(addresses);
		for (unsigned int i = 0; i < 50; i++)
			assert_true(holds(ranges, LOOP + i));
		assert_true(holds(ranges, LOOP + 0x10005));
		assert_int_equal(holds(ranges, 0x900000), stray % 2);
		assert_false(holds(ranges, LOOP + 0x1000));
		assert_false(holds(ranges, LOOP - 1));
		addresses_free(addresses);
	}
}

static void test_marked_names_come_back_and_damage_is_survived(void **state G_GNUC_UNUSED)
{
	const struct image image = { (char *)"/a", build_id_from("id", 2) };
	g_autoptr(GByteArray) records = g_byte_array_new();
	struct symtab *symtab = symtab_new();
	const struct stored_image *stored;
	GHashTable *images;

	symtab_add(symtab, 100, UINT64_MAX, "__first", true);
	symtab_add(symtab, 100, UINT64_MAX, "first", true);
	symtab_add(symtab, 200, UINT64_MAX, "second", true);
	symtab_mark(symtab, 150, 150);
	names_put(records, &image, symtab);
	symtab_free(symtab);

	images = names_read(records);
	stored = g_hash_table_lookup(images, &image);
	assert_string_equal(symtab_find(stored->symtab, 199), "first");
	assert_null(symtab_find(stored->symtab, 200));
	g_hash_table_destroy(images);

	for (unsigned int bit = 0; bit < records->len * 8; bit++) {
		records->data[bit / 8] ^= BIT(bit % 8);
		images = names_read(records);
		assert_in_range(g_hash_table_size(images), 0, 1);
		g_hash_table_destroy(images);
		records->data[bit / 8] ^= BIT(bit % 8);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_one_stray_sample_is_never_missed),
		cmocka_unit_test(test_marked_names_come_back_and_damage_is_survived),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
