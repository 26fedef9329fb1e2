// SPDX-License-Identifier: GPL-2.0
#include "cli/refusals.h"

#include "cli/words.h"

#define DROP		"; drop it"
#define FOR_PERF	"write the trace for perf with 'pmusamp export -o run.perf.data'"
#define ASK_PERF	FOR_PERF ", and give this option to perf"
#define USE_PERF	"; use perf for that"

/* The lists are of words with spaces between them. Where a command has an option of that name, it wins. */
static const struct refusal {
	const char *commands;
	const char *names;
	const char *advice;
} options[] = {
	/* What is measured. */
	{ "stat record top", "--all-user", "add :u to each event, as in -e cycles:u,instructions:u" },
	{ "stat record top", "--all-kernel", "add :k to each event, as in -e cycles:k,instructions:k" },
	{ "record top", "-u --uid", "name that user's processes, as in -p \"$(pgrep -d, -u USER)\"" },
	{ "stat", "--for-each-cgroup", "give one cgroup with -G, or use 'pmusamp record -a' and 'pmusamp report --sort cgroup'" },
	{ "record", "--all-cgroups", "give -a, and then use 'pmusamp report --sort cgroup'" },
	{ "top", "--all-cgroups", "give -a --sort cgroup" },
	{ "stat", "--cputype", "name the core type in each event, as in -e cpu_core/cycles/, or its CPUs with -C" },
	{ "stat", "-g --group", "put the events in braces, as in -e '{cycles,instructions}'" },
	{ "record top", "--group", "all events are always read together" DROP },
	{ "stat record", "--filter --exclude-perf", "every hit of a tracepoint is counted; to filter them, use perf" },
	{ "stat record top", "-v --verbose", "'pmusamp doctor' and 'pmusamp status' tell why counting fails" DROP },
	{ "stat", "-b --bpf-prog --bpf-counters --bpf-attr-map", "pmusamp has no BPF counters" USE_PERF },
	{ "record", "--off-cpu --setup-filter --clang-path --clang-opt", "pmusamp loads no BPF program" USE_PERF },
	{ "stat record top", "--pfm-events", "give libpfm4's names to -e" },

	/* How stat counts and prints. */
	{ "stat", "--topdown --td-level", "use -M topdown, which is the first level; for deeper ones, use perf" },
	{ "stat", "--metric-only", "each metric of -M has a line of its own; pick those from the output of -x," },
	{ "stat", "--metric-no-group --metric-no-merge --metric-no-threshold",
	  "a metric's events are always one group; if they do not fit, give --passes" },
	{ "stat", "--scale --no-scale", "counts are scaled only if events take turns; with --passes, none do" },
	{ "stat", "--hybrid-merge --no-merge", "core types are summed; for one alone, write an event as cpu_core/cycles/" },
	{ "stat", "--per-cache --per-cluster --percore-show-thread", "use -A, --per-core, --per-die, --per-socket or --per-node" },
	{ "stat", "--table", "-r gives the mean and its standard error; for each run's counts, loop over 'pmusamp stat -x, --append -o FILE'" },
	{ "stat", "--summary --no-csv-summary", "the intervals add up to the total, and without -I the total alone is printed" },
	{ "stat", "--interval-clear", "intervals are printed one below the other; for a screen that refreshes, use 'pmusamp top'" },
	{ "stat", "-T --transaction", "name the events with -e; 'pmusamp list tx' shows those that this CPU has" },
	{ "stat", "--smi-cost --iostat", "pmusamp counts only the core's events" USE_PERF },
	{ "stat", "--skip-zero --record-tpebs --tpebs-mode --affinity --no-affinity", "it has no counterpart" DROP },

	/* What a sample holds. */
	{ "record top", "-b --branch-any -j --branch-filter --branch-history --stitch-lbr", "pmusamp takes no branch records" USE_PERF },
	{ "record", "-S --snapshot --overwrite --switch-output --switch-output-event --switch-max-files --tail-synthesize",
	  "--keep-last TIME holds the last moments, and writes them at the end and at each SIGUSR2" },
	{ "record", "--max-size", "bound the trace with --timeout or --keep-last TIME, or shrink it with -z" },
	{ "record", "-T --timestamp -P --period --sample-cpu --sample-identifier -s --stat --running-time --timestamp-boundary",
	  "every row has its time, length, CPU, thread and counts" DROP },
	{ "record", "-k --clockid", "times are always on CLOCK_MONOTONIC" DROP },
	{ "record", "--switch-events", "a context switch ends a row, whose reason is 'switch'" DROP },
	{ "record", "-W --weight --sample-mem-info", "-d records the latency and the level of a load, where the CPU gives them" },
	{ "record", "-R --raw-samples", "a tracepoint is counted, but its fields are not kept; drop it, or use perf for those" },
	{ "record", "--intr-regs --user-regs --phys-data --data-page-size --code-page-size --transaction --aux-sample",
	  "a row does not hold that" USE_PERF },
	{ "record", "--user-callchains --kernel-callchains", "-g records the callers in both modes" },
	{ "record", "-n --no-samples", "for totals alone, use 'pmusamp stat'" },
	{ "record", "--strict-freq", "-F is a timer that is never adjusted, and the summary tells of any throttling" DROP },
	{ "record", "--latency", "pmusamp has no profile by wall time" USE_PERF },

	/* How samples get to the file. */
	{ "record top", "-m --mmap-pages", "give each CPU's ring in KiB, as in --ring-kb 4096" },
	{ "record top", "-r --realtime", "start pmusamp under chrt, which its command inherits, or raise --ring-kb" },
	{ "record", "--compression-level", "use -z, which has one level" },
	{ "record", "--no-buffering --mmap-flush", "for rows as they come, use 'pmusamp drain'" },
	{ "record", "--aio --affinity --threads --per-thread", "one thread empties a ring for each CPU; drop it, and raise --ring-kb if rows are lost" },
	{ "record", "--timestamp-filename", "put the time in the name, as in -o \"run.$(date +%s).data\"" },
	{ "record", "-B --no-buildid -N --no-buildid-cache", "there is no cache of build ids; drop it, or give --no-names to end sooner" },
	{ "record", "--buildid-all --buildid-mmap --kcore --vmlinux --debuginfod", "the trace stores the names of its addresses by itself" DROP },
	{ "record top", "--synth --num-thread-synthesize --proc-map-timeout --no-bpf-event --namespaces --data-mmap",
	  "mappings are collected in one way only" DROP },

	/* Reading a trace. */
	{ "report", "--header --header-only -I --show-info --stats", "'pmusamp info' shows how a trace was made" },
	{ "script", "-I --show-info", "'pmusamp info' shows how a trace was made" },
	{ "report", "--tasks -T --threads", "use --sort comm,pid,tid" },
	{ "report", "--time", "use --from and --to, as in --from 2s --to 2.5s" },
	{ "report", "--time-quantum", "use 'pmusamp export --bin 100ms --by symbol', or 'pmusamp phases'" },
	{ "report", "--ns", "a report has no times; 'pmusamp export' gives them in nanoseconds" },
	{ "report", "-D --dump-raw-trace", "'pmusamp export --raw' prints every row as it was recorded" },
	{ "script", "-D --dump-raw-trace --dump-unsorted-raw-trace", "--raw prints every row as it was recorded" },
	{ "report", "-t --field-separator", "use --csv; here -t names threads" },
	{ "report", "-p --parent -x --exclude-other --ignore-callees", "use -g callee, or C in the browser, to see what calls a function" },
	{ "report", "-F --fields", "--sort chooses the keys, and -n and -M add columns" },
	{ "top", "--fields", "--sort chooses the keys, and -n and -M add columns" },
	{ "report top", "-w --column-widths", "columns fit their contents" DROP },
	{ "report", "-d --dsos -S --symbols --symbol-filter -U --hide-unresolved",
	  "search with / in the browser, or pipe the table through grep" },
	{ "top", "--dsos --symbols", "search with / in the browser, or pipe the tables through grep" },
	{ "top", "--comms", "name the processes, as in -p \"$(pgrep -d, NAME)\"" },
	{ "script", "-S --symbols --dsos --addr-range", "add --fields +symbol,dso, and pipe the rows through grep" },
	{ "report top", "-H --hierarchy", "Enter opens a line in the browser; for a table, give several keys to --sort" },
	{ "report", "--group --skip-empty", "the events that were counted are always side by side" DROP },
	{ "report top", "--group-sort-idx", "rank by another event with Tab in the browser, or with 'pmusamp report -e EVENT'" },
	{ "report", "--show-cpu-utilization", "use --sort mode; an event that was counted as :u and :k has those columns already" },
	{ "report top", "--percentage", "a share is always of all the rows that pass the filters" DROP },
	{ "report", "--socket-filter", "name that socket's CPUs with -C" },
	{ "report", "--mem-mode", "record with -d, and use --sort page, --sort data or --sort level" },
	{ "report", "--stdio2 --gtk --stdio-color --pretty", "use --stdio, --tui or --csv" },
	{ "report", "--no-call-graph", "use -g none" },
	{ "report", "-q --quiet", "--csv has no header of totals, and warnings go to standard error" },
	{ "report script", "-v --verbose", "'pmusamp info' shows how a trace was made, and all its warnings" },
	{ "report script", "-k --vmlinux --ignore-vmlinux", "the kernel's names are from the trace, or from --kallsyms FILE" },
	{ "report", "-m --modules", "the names in the kernel's modules are always used" DROP },
	{ "top", "-k --vmlinux --ignore-vmlinux --kallsyms", "the kernel's names are from /proc/kallsyms" DROP },
	{ "report script top", "--demangle --demangle-kernel", "C++ and Rust names are demangled by default" DROP },
	{ "report script", "--no-inline", "an inlined function is always a part of its caller" DROP },
	{ "report script", "--inline --no-demangle --full-source-path --max-stack --addr2line", ASK_PERF },
	{ "report", "--mmaps --samples --show-ref-call-graph --disable-order", ASK_PERF },
	{ "report", "--source --no-source --asm-raw --objdump --disassembler-style --prefix --prefix-strip --percent-type",
	  "to annotate code, " FOR_PERF ", and run 'perf annotate'" },
	{ "top", "--no-source --asm-raw --objdump --addr2line --disassembler-style --prefix --prefix-strip --sym-annotate",
	  "to annotate code, record it, " FOR_PERF ", and run 'perf annotate'" },
	{ "report script", "-b --branch-stack --branch-history --total-cycles --stitch-lbr --max-blocks",
	  "pmusamp takes no branch records" USE_PERF },
	{ "report script", "--itrace --insn-trace --xed --call-trace --call-ret-trace --graph-function",
	  "pmusamp takes no trace of instructions" USE_PERF },
	{ "report script top", "--switch-on --switch-off --show-on-off-events",
	  "mark regions in the program and give --regions to the capture, or start and stop 'pmusamp record' with --control" },
	{ "report top", "--raw-trace", "a tracepoint is counted, but its fields are not kept" USE_PERF },
	{ "report", "--latency --parallelism", "pmusamp has no profile by wall time" USE_PERF },

	/* script alone. */
	{ "script", "-a --all-cpus", "rows of all CPUs are written, unless -C names some" DROP },
	{ "script", "-G --hide-call-graph", "a row is one line, with no callers" DROP },
	{ "script", "--reltime", "add --fields +elapsed_ns" },
	{ "script", "--deltatime", "each row has its length, in dur_ns" DROP },
	{ "script", "-s --script -g --gen-script -l --list --dlfilter --dlarg --list-dlfilters",
	  "pipe --format jsonl into a program of your own; for flame graphs, use 'pmusamp report --folded'" },
	{ "script", "--per-event-dump", "every row has all the events; pick some with --fields" },
	{ "script", "--show-switch-events --show-task-events --show-lost-events",
	  "switches, execs, exits and losses are rows, and the field 'reason' tells them apart" DROP },
	{ "script", "--show-mmap-events --show-kernel-path --stop-bt", ASK_PERF },
	{ "script", "--show-cgroup-events", "add --fields +cgroup, for a trace that was recorded with -a" },
	{ "script", "--show-bpf-events --show-namespace-events --show-round-events --show-text-poke-events -L --Latency --merge-callchains",
	  "a trace does not hold that" USE_PERF },
	{ "script", "-d --debug-mode", "a trace's order and totals are always checked" DROP },
	{ "script", "--guestmount --guestvmlinux --guestkallsyms --guestmodules --guest-code",
	  "a guest's code gets no names; use 'perf kvm' for that" },

	/* top alone. */
	{ "top", "-K --hide_kernel_symbols", "count user mode alone, as in -e cycles:u -c 2M" },
	{ "top", "-U --hide_user_symbols", "count the kernel alone, as in -e cycles:k -c 2M" },
	{ "top", "-z --zero --overwrite", "each table covers only the time since the last" DROP },
	{ "top", "--ignore-callees", "with -g, C in the browser shows what calls a function" },
	{ "top", "-f --count-filter", "use --percent-limit" },
	{ "top", "--dump-symtab --max-stack", "it has no counterpart" DROP },
}, commands[] = {
	{ NULL, "annotate", FOR_PERF ", and run 'perf annotate -i run.perf.data'" },
	{ NULL, "mem", "use 'pmusamp record -d', and then 'pmusamp report --sort data', or page or level" },
	{ NULL, "c2c", "'pmusamp record -d' samples data addresses; to find contended cache lines, use 'perf c2c'" },
	{ NULL, "trace", "'pmusamp report --sort entry' gives the cost of each kind of system call; to list the calls, use 'perf trace' or strace" },
	{ NULL, "sched timechart",
	  "each context switch ends a row, so 'pmusamp plot --by tid' shows what ran when; for scheduling delays, use 'perf sched'" },
	{ NULL, "evlist", "'pmusamp info' shows a trace's events" },
	{ NULL, "archive buildid-cache buildid-list", "a trace stores the names of its addresses, so copy it as it is" },
	{ NULL, "data inject", "'pmusamp export' converts a trace to CSV, JSON Lines, Perfetto's format or perf's" },
	{ NULL, "probe", "add the probe with 'perf probe', and count it like any tracepoint, as in -e probe:NAME" },
	{ NULL, "test check", "'pmusamp doctor' checks that this machine counts right" },
	{ NULL, "daemon", "for a long run, use 'pmusamp record --keep-last TIME'" },
	{ NULL, "bench config ftrace iostat kallsyms kmem kvm kwork lock", "it has no counterpart" USE_PERF },
};

char *refusal_of_option(const char *command, const char *option, bool abbreviated)
{
	for (const struct refusal *entry = options; entry < options + G_N_ELEMENTS(options); entry++) {
		const char *name;

		if (!words_contain(entry->commands, command))
			continue;
		name = abbreviated ? words_complete(entry->names, option, NULL) : option;
		if (name && words_contain(entry->names, name))
			return g_strdup_printf("perf's %s is not supported: %s", name, entry->advice);
	}
	return NULL;
}

char *refusal_of_command(const char *name)
{
	g_autofree char *lower = g_ascii_strdown(name, -1);

	for (const struct refusal *entry = commands; entry < commands + G_N_ELEMENTS(commands); entry++)
		if (words_contain(entry->names, lower))
			return g_strdup_printf("perf's command '%s' is not supported: %s", lower, entry->advice);
	return NULL;
}
