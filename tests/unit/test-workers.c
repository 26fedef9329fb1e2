// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "expect.h"

#include "util/proc.h"
#include "util/workers.h"

#define NR_JOBS		200
#define JOB_SIZE	(1 << 20)	/* nothing reads that much */
#define BAD_JOB		(NR_JOBS + 1)

static _Atomic unsigned int nr_states, nr_far;
static bool check_place;

static void *state_new(void *data)
{
	nr_states++;
	return data;
}

static void state_free(void *state G_GNUC_UNUSED)
{
}

/* They end out of order. */
static bool run(void *state G_GNUC_UNUSED, struct job *job, GError **error)
{
	unsigned int number = GPOINTER_TO_UINT(job->data);

	nr_far += check_place && sched_getcpu() != (int)job->cpu;
	g_usleep(number % 7 * 100UL);
	g_string_printf(job->output, "%u\n", number);
	return number != BAD_JOB || fail(error, ERROR_FAILED, "a bad job");
}

static struct workers *new_workers(int fd, const GPtrArray *nodes)
{
	nr_states = 0;
	return workers_new(&(struct workers_spec){ fd, "the file", 4, 8, nodes, state_new, state_free, NULL, run });
}

static bool submit(struct workers *workers, unsigned int number, u32 cpu, GError **error)
{
	struct job *job = workers_job(workers);

	job->data = GUINT_TO_POINTER(number);
	job->size = JOB_SIZE;
	job->cpu = cpu;
	return workers_submit(workers, error);
}

static void assert_in_order(const GPtrArray *nodes, const u32 cpus[2])
{
	g_autoptr(GString) expected = g_string_new(NULL);
	int fd = memfd_create("jobs", 0);
	OWNED(workers) *workers = new_workers(fd, nodes);
	char written[4 * NR_JOBS] = {};

	for (unsigned int i = 0; i < NR_JOBS; i++) {
		assert_true(submit(workers, i, cpus[i % 2], NULL));
		g_string_append_printf(expected, "%u\n", i);
	}
	assert_true(workers_flush(workers, NULL));
	assert_int_equal(pread(fd, written, sizeof(written), 0), expected->len);
	assert_string_equal(written, expected->str);
	close(fd);
}

TEST(jobs_are_written_in_order)
{
	assert_in_order(NULL, (u32[]){ UINT32_MAX, UINT32_MAX });
	assert_int_equal(nr_states > 1, workers_can_help());
}

TEST(one_job_at_a_time_takes_no_thread)
{
	int fd = memfd_create("jobs", 0);
	OWNED(workers) *workers = new_workers(fd, NULL);

	for (unsigned int i = 0; i < 5; i++)
		assert_true(submit(workers, i, 0, NULL) && workers_flush(workers, NULL));
	assert_int_equal(nr_states, 1);
	close(fd);
}

/* Two CPUs pose as a node each. */
TEST(a_job_runs_on_the_node_of_its_data)
{
	g_autoptr(GPtrArray) nodes = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	struct cpu_mask allowed;
	u32 cpus[2] = {};

	sched_getaffinity(0, sizeof(allowed), allowed.set);
	for (u32 cpu = 0; cpu < MAX_CPUS && nodes->len < 2; cpu++) {
		if (CPU_ISSET_S(cpu, sizeof(allowed), allowed.set)) {
			cpus[nodes->len] = cpu;
			g_ptr_array_add(nodes, g_array_append_val(ids_new(), cpu));
		}
	}
	if (nodes->len < 2) {
		print_message("this needs two CPUs\n");
		g_clear_pointer(&nodes, g_ptr_array_unref);
		skip();
		return;
	}
	assert_in_order(nodes, cpus);
	{
		int fd = memfd_create("jobs", 0);
		OWNED(workers) *workers = new_workers(fd, nodes);

		assert_true(proc_move_to(nodes->pdata[0], &allowed));
		check_place = true;
		for (unsigned int i = 0; i < NR_JOBS; i++)
			assert_true(submit(workers, i, cpus[i % 2], NULL));
		assert_true(workers_flush(workers, NULL));
		check_place = false;
		proc_move_back(&allowed);
		assert_int_equal(nr_far, 0);
		close(fd);
	}
}

static void assert_fails(const char *path, unsigned int first, const char *message)
{
	int fd = open(path, O_WRONLY);
	OWNED(workers) *workers = new_workers(fd, NULL);
	g_autoptr(GError) error = NULL;

	for (unsigned int i = 0; i < NR_JOBS && submit(workers, first + i, 0, &error); i++)
		;
	assert_non_null(error);
	assert_non_null(strstr(error->message, message));
	assert_false(workers_flush(workers, NULL));
	close(fd);
}

TEST(a_failed_job_or_write_is_reported)
{
	assert_fails("/dev/null", BAD_JOB - 20, "a bad job");
	assert_fails("/dev/full", 0, "cannot write the file");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(jobs_are_written_in_order),
		cmocka_unit_test(one_job_at_a_time_takes_no_thread),
		cmocka_unit_test(a_job_runs_on_the_node_of_its_data),
		cmocka_unit_test(a_failed_job_or_write_is_reported),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
