// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "events/request.h"
#include "expect.h"
#include "fake-sysfs.h"
#include "planted.h"
#include "rows/ratio.h"
#include "views/stat/metrics.h"
#include "views/stat/print.h"

/* With 12, 4 and 0 for the events, in the order in which they appear. */
static double value_of(const char *text)
{
	const struct formula *formula = formula_parse(text, NULL);

	assert_non_null(formula);
	return formula_value(formula, (double[MAX_OPERANDS]){ 12, 4 });
}

static void assert_like(const char *pattern, const char *text)
{
	if (!g_pattern_match_simple(pattern, text))
		assert_string_equal(pattern, text);
}

TEST(test_arithmetic_is_as_at_school)
{
	assert_true(value_of("a+b*2") == 20);
	assert_true(value_of(" ( a + b ) * 2 ") == 32);
	assert_true(value_of("a-b-1") == 7);
	assert_true(value_of("a/b/2") == 1.5);
	assert_true(value_of("-a*-b - -1") == 49);
	assert_true(value_of("1e3*a/A + .5") == 1000.5);
	assert_true(value_of("MIN(a, b) + max(0, b - a)") == 4);
}

TEST(test_a_division_by_zero_spoils_the_whole)
{
	assert_true(isnan(value_of("a / (b - 4)")));
	assert_true(isnan(value_of("a + b + 1 / (1 / c)")));
	assert_true(isnan(value_of("min(a, b / c)")));
	assert_true(isnan(value_of("a * 1e308")));
}

TEST(test_a_dash_is_a_minus_outside_generic_names)
{
	assert_true(value_of("cycles-instructions") == 8);
	assert_true(value_of("branches-branch-misses:u") == 8);
	assert_true(value_of("L1-dcache-loads-L1-dcache-load-misses+l1_dcache_load_misses") == 12);
	assert_true(value_of("\"cpu/event=1,umask=2/\"/r2") == 3);
}

TEST(test_only_some_formulas_are_ratios)
{
	assert_true(formula_is_ratio(formula_parse("100 * max(0, a - b) / (a + b) + 1", NULL)));
	assert_false(formula_is_ratio(formula_parse("a - b", NULL)));
	assert_false(formula_is_ratio(formula_parse("a / (b + 1)", NULL)));
}

TEST(test_every_built_in_formula_is_a_ratio_with_a_source)
{
	for_each_metric(metric) {
		assert_non_null(metric_formula(metric));
		assert_true(formula_is_ratio(metric_formula(metric)));
		assert_non_null(metric->source);
		assert_true(!metric->unit || metric_formula(metric)->nr_operands == 2);
	}
}

/* The columns of a trace's metrics, or the error. */
static void assert_view(const struct capture_info *info, const char *list, enum ratio_limit limit,
			const char *expected)
{
	g_autoptr(GString) names = g_string_new(NULL);
	g_autoptr(GArray) ratios = ratios_new();
	g_autoptr(GError) error = NULL;
	bool ok = ratios_add_metrics(info, list, limit, ratios, NULL, &error);

	for_each_ratio(ratio, ratios)
		g_string_append_printf(names, "[%s]", ratio->name);
	assert_like(expected, ok ? names->str : error->message);
}

static void assert_columns(const char *events, const char *list, const char *expected)
{
	OWNED(capture_info) *info = planted_info(events);

	assert_view(info, list, RATIOS_ANY, expected);
}

TEST(test_lists_are_taken_as_people_type_them)
{
	assert_columns(PLANTED_USUAL, " IPC , ipc:K,,cpi_u,ipc", "[ipc][ipc_k][cpi_u]");
	assert_columns(PLANTED_USUAL, "My-own:u = max(cycles, instructions), x=Cycles_K", "[My_own_u][x]");
	assert_columns(PLANTED_USER, "ipc,x=cycles/instructions", "[ipc_u][x_u]");
	assert_columns("instructions,dTLB-load-misses", "mpki", "[dtlb_mpki]");
	assert_columns("branches,branch-misses", "Branch_Miss_Rate", "[branch_miss_rate]");
	assert_columns(PLANTED_USUAL, "", "");
}

TEST(test_a_bad_list_gets_its_cause)
{
	g_autofree char *deep = g_strnfill(1000, '('), *nested = g_strconcat("x=", deep, NULL);

	assert_columns(PLANTED_USUAL, "ipx", "there is no metric 'ipx'; did you mean 'ipc'*");
	assert_columns(PLANTED_USUAL, "cycles/instructions", "the formula 'cycles/instructions' needs a name*");
	assert_columns(PLANTED_USUAL, "x=", "in 'x', a number or an event is missing at the end");
	assert_columns(PLANTED_USUAL, "x=2 cycles", "in 'x', one of + - * / is missing before 'cycles'");
	assert_columns(PLANTED_USUAL, "x=(cycles", "in 'x', ')' is missing at the end");
	assert_columns(PLANTED_USUAL, "x=\"cycles", "in 'x', '\"' is missing at the end");
	assert_columns(PLANTED_USUAL, "x=log(cycles)", "in 'x', there is no function 'log'*");
	assert_columns(PLANTED_USUAL, "x=2×cycles", "in 'x', a formula is in ASCII*");
	assert_columns(PLANTED_USUAL, "x=1", "in 'x', the formula names no event");
	assert_columns(PLANTED_USUAL, "x=a+b+c+d+e+f+g+h+i+j+k+l+m", "in 'x', a formula takes 12 events at most");
	assert_columns(PLANTED_USUAL, nested, "in 'x', a number or an event is missing at the end");
	assert_columns(PLANTED_USUAL, "=cycles", "'' cannot name a metric*");
	assert_columns(PLANTED_USUAL, "x=cycles,x=instructions", "'x' has two formulas*");
	assert_columns(PLANTED_USUAL, "cpu=cycles", "there is a column 'cpu' already*");
	assert_columns(PLANTED_USUAL, "x:u=cycles_k", "'x' is of both modes together*");
	assert_columns(PLANTED_USUAL, "x=branches/cycles", "'x' needs counts of branches and cycles, but*");
	assert_columns(PLANTED_USUAL, "mpki", "'l1d-mpki' needs counts of*");
}

TEST(test_a_trace_has_its_own_metrics_and_formulas)
{
	OWNED(capture_info) *info = planted_info("cycles,r1/name=ex_ret_ops/");
	struct row sum = { .counted = 3, .values = { 100, 240 } };

	info->metrics = g_strsplit("retiring|from-the-future|rate=cycles/time", "|", -1);
	for (int width = 6; width <= 8; width += 2) {
		g_autoptr(GArray) ratios = ratios_new();

		g_free(info->core_family);
		info->core_family = g_strdup(width == 6 ? "zen4" : "zen5");
		assert_true(ratios_add_metrics(info, "topdown", RATIOS_ANY, ratios, NULL, NULL));
		assert_true(ratio_value(ratios_find(ratios, "retiring"), &sum) == 240.0 / width);
	}
	assert_view(info, NULL, RATIOS_ANY, "[retiring][rate]");
	assert_view(info, "rate", RATIOS_ANY, "[rate]");
	assert_view(info, "rate", RATIOS_TIMELESS, "'rate' uses the time*");
	assert_view(info, "n=cycles", RATIOS_OF_ANY_SPAN, "'n' changes with the span*");
	g_clear_pointer(&info->core_family, g_free);
	assert_view(info, "topdown", RATIOS_ANY, "there is no formula for 'topdown'*");
}

static const char *family_of(const char *vendor, int family, int model)
{
	g_autofree char *cpuinfo = g_strdup_printf("processor\t: 0\nvendor_id\t: %s\ncpu family\t: %d\nmodel\t\t: %d\n",
						   vendor, family, model);

	return core_family_name(core_family_of(cpuinfo));
}

TEST(test_cores_are_known_by_their_models)
{
	fake_sysfs(FAKE_PLAIN);
	assert_string_equal(family_of("GenuineIntel", 6, 0x55), "skylake");
	assert_string_equal(family_of("GenuineIntel", 6, 0x8f), "goldencove");
	assert_string_equal(family_of("GenuineIntel", 6, 0x3f), "intel");
	/* A hybrid that the kernel does not know. */
	assert_string_equal(family_of("GenuineIntel", 6, 0xaa), "intel");
	assert_string_equal(family_of("AuthenticAMD", 25, 0x01), "zen");
	assert_string_equal(family_of("AuthenticAMD", 25, 0x61), "zen4");
	assert_string_equal(family_of("AuthenticAMD", 26, 0x44), "zen5");
	assert_string_equal(family_of("HygonGenuine", 24, 0), "unknown");
	fake_sysfs(FAKE_HYBRID);
	assert_string_equal(family_of("GenuineIntel", 6, 0xaa), "goldencove");
}

static void probe_nothing(GArray *events G_GNUC_UNUSED)
{
}

/* Each event's spelling, and a letter for each metric that uses it. */
static void assert_events(const struct request *request, const char *expected)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for_each_event(event, request->events) {
		g_string_append_printf(text, "[%s ", event->spelling);
		for_each_chosen(chosen, &request->metrics)
			if (event->groups & chosen->group)
				g_string_append_c(text, 'a' + chosen - request->metrics.items);
		g_string_append_c(text, ']');
	}
	assert_string_equal(text->str, expected);
}

TEST(test_defaults_serve_a_metric_until_they_give_way)
{
	OWNED(request) *request = request_new();

	fake_sysfs(FAKE_PLAIN);
	assert_true(request_add_defaults(request, DEFAULT_EVENTS, NULL));
	assert_true(request_add_metrics(request, "ipc:u,branch-mpki", probe_nothing, NULL));
	assert_events(request, "[cycles:u a][cycles:k ][instructions:u ab][instructions:k b][branch-misses b]");
	while (request_can_shrink(request))
		assert_true(request_shrink(request, NULL));
	assert_events(request, "[branch-misses b][cycles:u a][instructions:u a][instructions b]");
}

TEST(test_a_hybrids_metric_takes_events_of_the_same_cores)
{
	OWNED(request) *request = request_new();
	GError *error = NULL;

	fake_sysfs(FAKE_HYBRID);
	assert_false(request_add_metrics(request, "x=\"cpu_core/branches/\"/cycles", probe_nothing, &error));
	assert_error(&error, ERROR_UNAVAILABLE, "only some of this CPU's cores have");
	g_array_append_val(request->cpus, (u32){ 1 });
	assert_true(request_add_metrics(request, "x=\"cpu_core/branches/\"/cycles", probe_nothing, NULL));
}

TEST(test_a_view_warns_of_a_metric_over_different_cores)
{
	g_autoptr(GArray) ratios = ratios_new();
	struct capture_info *info;
	struct notices notices = {};

	fake_sysfs(FAKE_HYBRID);
	info = planted_info("cycles,instructions,cpu_core/branches/");
	assert_true(ratios_add_metrics(info, "ipc,x=cpu_core_branches/cycles", RATIOS_ANY, ratios, &notices, NULL));
	assert_int_equal(notices.kept.length, 1);
	assert_like("*only some cores have all the events of 'x'*", notices.kept.head->data);
	notices_move(&notices, NULL);
	capture_info_free(info);
}

TEST(test_stat_carries_uncertainty_and_scaling_over)
{
	OWNED(stat_result) *result = stat_result_new(STAT_BY_ALL, "module");
	struct stat_part *part = stat_add_part(result, PMUSAMP_NO_ID, "");
	struct stat_count counts[] = { stat_count_of("cycles", UNIT_COUNT, 1000), stat_count_of("r1", UNIT_COUNT, 200) };
	g_autoptr(GString) text = g_string_new(NULL);
	struct metric_list list = {};

	counts[0].uncertainty = 200;
	counts[1].share = 0.5;
	g_array_append_vals(part->counts, counts, G_N_ELEMENTS(counts));
	assert_true(metrics_parse(&list, "x=100*r1/cycles,ipc", CORE_UNKNOWN, NULL, NULL));
	stat_add_metrics(part, &list, 0);
	stat_print_table(text, result, NULL);
	assert_like("*\nx  * 20.00\n  uncertainty * +/- 5.00\n  scaled up from * 50.0% of time\nipc * <not counted>\n*",
		    text->str);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_arithmetic_is_as_at_school),
		cmocka_unit_test(test_a_division_by_zero_spoils_the_whole),
		cmocka_unit_test(test_a_dash_is_a_minus_outside_generic_names),
		cmocka_unit_test(test_only_some_formulas_are_ratios),
		cmocka_unit_test(test_every_built_in_formula_is_a_ratio_with_a_source),
		cmocka_unit_test(test_lists_are_taken_as_people_type_them),
		cmocka_unit_test(test_a_bad_list_gets_its_cause),
		cmocka_unit_test(test_a_trace_has_its_own_metrics_and_formulas),
		cmocka_unit_test(test_cores_are_known_by_their_models),
		cmocka_unit_test(test_defaults_serve_a_metric_until_they_give_way),
		cmocka_unit_test(test_a_hybrids_metric_takes_events_of_the_same_cores),
		cmocka_unit_test(test_a_view_warns_of_a_metric_over_different_cores),
		cmocka_unit_test(test_stat_carries_uncertainty_and_scaling_over),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
