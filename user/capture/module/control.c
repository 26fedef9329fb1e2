// SPDX-License-Identifier: GPL-2.0
#include "capture/module/control.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <unistd.h>

#define DEVICE "/dev/" PMUSAMP_NAME

/* Room for the most CPUs, targets and events that a message may name. */
#define MESSAGE_SIZE (96 << 10)

struct reply {
	struct nl_msg *message;
	struct nlattr *attrs[PMUSAMP_A_MAX + 1];
	int error;
	char why[128];
};

static int on_reply(struct nl_msg *message, void *data)
{
	struct reply *reply = data;

	nlmsg_get(message);
	reply->message = message;
	return genlmsg_parse(nlmsg_hdr(message), 0, reply->attrs, PMUSAMP_A_MAX, NULL) ? NL_STOP : NL_OK;
}

/* The socket has NETLINK_CAP_ACK, so the extended ack comes straight after the error. */
static int on_error(struct sockaddr_nl *peer G_GNUC_UNUSED, struct nlmsgerr *error, void *data)
{
	const struct nlmsghdr *header = (struct nlmsghdr *)error - 1;
	struct nlattr *why = nla_find((struct nlattr *)(error + 1),
				      nlmsg_datalen(header) - sizeof(*error), NLMSGERR_ATTR_MSG);
	struct reply *reply = data;

	reply->error = -error->error;
	if (why)
		nla_strlcpy(reply->why, why, sizeof(reply->why));
	return NL_STOP;
}

static struct nl_msg *new_message(const struct control *control, enum pmusamp_command command)
{
	struct nl_msg *message = nlmsg_alloc_size(command == PMUSAMP_CMD_CONFIGURE ? MESSAGE_SIZE : 256);

	if (!message)
		g_error("out of memory");
	genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, control->family, 0, 0, command,
		    PMUSAMP_ABI_VERSION);
	nla_put_u32(message, PMUSAMP_A_FD, control->device);
	return message;
}

/* Sends and frees @message. After a success the caller frees @reply's, if it asked for one. */
static bool call(struct control *control, struct nl_msg *message, struct reply *reply,
		 GError **error)
{
	struct reply unused;
	int result;

	reply = reply ?: &unused;
	*reply = (struct reply){};
	nl_socket_modify_cb(control->socket, NL_CB_VALID, NL_CB_CUSTOM, on_reply, reply);
	nl_socket_modify_err_cb(control->socket, NL_CB_CUSTOM, on_error, reply);
	result = nl_send_sync(control->socket, message);
	/* A reply comes before the acknowledgement, in a datagram of its own. */
	if (result >= 0 && reply->message)
		result = nl_wait_for_ack(control->socket);
	if (result >= 0)
		return true;
	nlmsg_free(reply->message);
	if (reply->error == E2BIG)
		return fail(error, ERROR_TOO_LARGE, "%s; make them smaller with --ring-kb", reply->why);
	return fail(error, ERROR_FAILED, "the module refused: %s",
		    *reply->why ? reply->why :
		    reply->error ? g_strerror(reply->error) : nl_geterror(result));
}

static void get(const struct reply *reply, enum pmusamp_attr attr, void *value, size_t size)
{
	if (reply->attrs[attr])
		nla_memcpy(value, reply->attrs[attr], size);
}

#define GET(reply, attr, field) get(reply, PMUSAMP_A_##attr, &(field), sizeof(field))

bool control_status(struct control *control, struct module_status *status, GError **error)
{
	struct reply reply;

	if (!call(control, new_message(control, PMUSAMP_CMD_STATUS), &reply, error))
		return false;
	/* What an older module does not send stays 0. */
	*status = (struct module_status){
		.held = reply.attrs[PMUSAMP_A_HOLDER],
		.by_placeholders = reply.attrs[PMUSAMP_A_PLACEHOLDERS],
	};
	get(&reply, PMUSAMP_A_RELEASE, status->release, sizeof(status->release) - 1);
	GET(&reply, FEATURES, status->features);
	GET(&reply, PERIOD, status->period_cycles);
	GET(&reply, INTERVAL_NS, status->interval_ns);
	GET(&reply, RING_KB, status->ring_kb);
	GET(&reply, MAX_OVERHEAD, status->max_overhead);
	GET(&reply, PMU_VERSION, status->pmu_version);
	GET(&reply, NR_GENERAL, status->nr_general);
	GET(&reply, NR_FIXED, status->nr_fixed);
	GET(&reply, HOLDER, status->holder);
	GET(&reply, CAUSE, status->cause);
	GET(&reply, FIRMWARE, status->firmware_counters);
	nlmsg_free(reply.message);
	return true;
}

GArray *control_core_types(struct control *control, GError **error)
{
	const struct nlattr *attr;
	struct reply reply;
	GArray *types;

	if (!call(control, new_message(control, PMUSAMP_CMD_STATUS), &reply, error))
		return NULL;
	types = g_array_new(FALSE, FALSE, sizeof(u32));
	attr = reply.attrs[PMUSAMP_A_CORE_TYPES];
	if (attr)
		g_array_append_vals(types, nla_data(attr), nla_len(attr) / sizeof(u32));
	nlmsg_free(reply.message);
	return types;
}

static void put_ids(struct nl_msg *message, enum pmusamp_attr attr, const GArray *ids)
{
	if (ids && ids->len)
		nla_put(message, attr, ids->len * sizeof(u32), ids->data);
}

static void put_nonzero(struct nl_msg *message, enum pmusamp_attr attr, u32 value)
{
	if (value)
		nla_put_u32(message, attr, value);
}

/* User instructions are shown as counted, so their grid is laid as counted too. */
static bool is_left_as_counted(const struct event *event)
{
	return event->quantity == QUANTITY_INSTRUCTIONS && event->modes == PMUSAMP_RING_USER;
}

static void get_costs(u32 costs[PMUSAMP_NR_WORK], const struct core_type_info *type, unsigned int index)
{
	for (unsigned int work = 0; work < PMUSAMP_NR_WORK; work++)
		costs[work] = MIN(type->costs[work][index].counted, PMUSAMP_MAX_COST);
}

static u32 sample_ns(const struct core_type_info *type)
{
	const u64 *ns = type->cost_ns;

	return MIN(MAX(ns[PMUSAMP_WORK_USER], ns[PMUSAMP_WORK_KERNEL]), PMUSAMP_MAX_COST);
}

static void put_event(struct nl_msg *message, const struct module_setup *setup, unsigned int type,
		      unsigned int index)
{
	const struct event *event = &g_array_index(setup->counters, struct event, index);
	struct nlattr *nest = nla_nest_start(message, PMUSAMP_LAYOUT_A_EVENT | NLA_F_NESTED);
	struct encoding encoding = event->encodings[setup->layouts[type].pmu];
	u32 costs[PMUSAMP_NR_WORK] = {};

	/* Records have one shape on all core types, so something must stand in. */
	if (!encoding.present)
		encoding = (struct encoding){
			.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_INSTRUCTIONS,
		};
	nla_put_u32(message, PMUSAMP_EVENT_A_TYPE, encoding.type);
	nla_put_u64(message, PMUSAMP_EVENT_A_CONFIG, encoding.config);
	nla_put_u32(message, PMUSAMP_EVENT_A_RINGS, event->modes);
	if (event->period)
		nla_put_u64(message, PMUSAMP_EVENT_A_PERIOD, event->period);

	if (setup->costs && !is_left_as_counted(event))
		get_costs(costs, &setup->costs->core_types[type], index);
	nla_put(message, PMUSAMP_EVENT_A_COST, sizeof(costs), costs);
	if (setup->costs && setup->flags & PMUSAMP_F_REGIONS)
		nla_put_u32(message, PMUSAMP_EVENT_A_MARKER_COST,
			    MIN(setup->costs->core_types[type].marker_costs[MARKER_PRIVATE][index].counted,
				PMUSAMP_MAX_COST));
	nla_nest_end(message, nest);
}

static void put_layout(struct nl_msg *message, const struct module_setup *setup, unsigned int type)
{
	struct nlattr *nest = nla_nest_start(message, PMUSAMP_A_LAYOUT | NLA_F_NESTED);

	nla_put_u32(message, PMUSAMP_LAYOUT_A_ID, type);
	nla_put_u32(message, PMUSAMP_LAYOUT_A_CPU, setup->layouts[type].cpu);
	if (setup->costs)
		nla_put_u32(message, PMUSAMP_LAYOUT_A_COST_NS, sample_ns(&setup->costs->core_types[type]));
	/* No PMU has this many counters, so the module goes on to say which of them fit. */
	for (unsigned int i = 0; i < MIN(setup->counters->len, PMUSAMP_MAX_COUNTERS); i++)
		put_event(message, setup, type, i);
	nla_nest_end(message, nest);
}

bool control_configure(struct control *control, const struct module_setup *setup, GError **error)
{
	struct nl_msg *message = new_message(control, PMUSAMP_CMD_CONFIGURE);

	nla_put_u32(message, PMUSAMP_A_FLAGS, setup->flags);
	put_ids(message, PMUSAMP_A_CPUS, setup->cpus);
	put_ids(message, PMUSAMP_A_PIDS, setup->pids);
	put_ids(message, PMUSAMP_A_TIDS, setup->tids);
	if (setup->cgroup)
		nla_put_u32(message, PMUSAMP_A_CGROUP_FD, setup->cgroup->fd);
	put_nonzero(message, PMUSAMP_A_RING_KB, setup->ring_kb);
	put_nonzero(message, PMUSAMP_A_MAX_OVERHEAD, setup->max_overhead);
	put_nonzero(message, PMUSAMP_A_MAX_THREADS, setup->max_threads);
	if (setup->callers)
		nla_put_u32(message, PMUSAMP_A_MAX_CALLERS, setup->max_callers);
	if (setup->interval_ns)
		nla_put_u64(message, PMUSAMP_A_INTERVAL_NS, setup->interval_ns);
	for (unsigned int type = 0; type < MAX_CORE_TYPES; type++)
		if (setup->layouts[type].cpu >= 0)
			put_layout(message, setup, type);
	control->as_counted = 0;
	for (unsigned int i = 0; i < MIN(setup->counters->len, PMUSAMP_MAX_TRIGGERS); i++)
		if (is_left_as_counted(&g_array_index(setup->counters, struct event, i)))
			control->as_counted |= BIT(i);
	return call(control, message, NULL, error);
}

bool control_start(struct control *control, u64 *epoch_ns, GError **error)
{
	struct reply reply;

	if (!call(control, new_message(control, PMUSAMP_CMD_START), &reply, error))
		return false;
	GET(&reply, EPOCH, *epoch_ns);
	nlmsg_free(reply.message);
	return true;
}

bool control_stop(struct control *control, GError **error)
{
	return call(control, new_message(control, PMUSAMP_CMD_STOP), NULL, error);
}

bool control_pause(struct control *control, bool paused, GError **error)
{
	return call(control, new_message(control, paused ? PMUSAMP_CMD_PAUSE : PMUSAMP_CMD_RESUME), NULL, error);
}

bool control_spin(struct control *control, u32 rounds, u32 iterations, GError **error)
{
	struct nl_msg *message = new_message(control, PMUSAMP_CMD_SPIN);

	nla_put_u32(message, PMUSAMP_A_ROUNDS, rounds);
	nla_put_u32(message, PMUSAMP_A_ITERATIONS, iterations);
	return call(control, message, NULL, error);
}

bool control_set_cost(struct control *control, u32 cpu, const struct core_type_info *costs,
		      unsigned int nr_triggers, GError **error)
{
	struct nl_msg *message = new_message(control, PMUSAMP_CMD_SET_COST);
	u32 counts[PMUSAMP_MAX_TRIGGERS][PMUSAMP_NR_WORK] = {};

	g_assert(nr_triggers <= PMUSAMP_MAX_TRIGGERS);
	for (unsigned int i = 0; i < nr_triggers; i++)
		if (!(control->as_counted & BIT(i)))
			get_costs(counts[i], costs, i);
	nla_put_u32(message, PMUSAMP_A_CPU, cpu);
	nla_put_u32(message, PMUSAMP_A_COST_NS, sample_ns(costs));
	if (nr_triggers)
		nla_put(message, PMUSAMP_A_COSTS, nr_triggers * sizeof(*counts), counts);
	return call(control, message, NULL, error);
}

static bool open_device(struct control *control, bool load, GError **error)
{
	if (load && !geteuid() && access(DEVICE, F_OK))
		g_spawn_command_line_sync("/sbin/modprobe --quiet " PMUSAMP_NAME, NULL, NULL, NULL, NULL);
	control->device = open(DEVICE, O_RDWR | O_CLOEXEC);
	if (control->device >= 0)
		return true;
	if (errno == EPERM || errno == EACCES)
		return fail(error, ERROR_UNAVAILABLE,
			    "no permission to use the module; run as root, or with CAP_PERFMON");
	if (errno != ENOENT)
		return fail(error, ERROR_UNAVAILABLE, "cannot open " DEVICE ": %s", g_strerror(errno));
#ifndef __x86_64__
	return fail(error, ERROR_NEEDS_PERF, "the module is for x86-64 only");
#endif
	if (!access("/sys/module/" PMUSAMP_NAME, F_OK))
		return fail(error, ERROR_UNAVAILABLE,
			    "the module is loaded, but " DEVICE " is missing; pass the device into this container");
	return fail(error, ERROR_UNAVAILABLE,
		    "the module is not loaded; run 'sudo insmod pmusamp.ko' where it was built, or 'sudo modprobe pmusamp' if it is installed");
}

static bool find_family(struct control *control, GError **error)
{
	int on = 1;

	control->socket = nl_socket_alloc();
	if (!control->socket || genl_connect(control->socket))
		return fail(error, ERROR_UNAVAILABLE, "cannot open a netlink socket: %s", g_strerror(errno));
	nl_socket_set_buffer_size(control->socket, 0, 2 * MESSAGE_SIZE);
	/* The guardian takes the socket over, with no idea how far the numbers have come. */
	nl_socket_disable_seq_check(control->socket);
	setsockopt(nl_socket_get_fd(control->socket), SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on));
	setsockopt(nl_socket_get_fd(control->socket), SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on));
	control->family = genl_ctrl_resolve(control->socket, PMUSAMP_NAME);
	if (control->family < 0)
		return fail(error, ERROR_UNAVAILABLE, "the module does not answer on netlink: %s; load it again",
			    nl_geterror(control->family));
	return true;
}

struct control *control_open(bool load, GError **error)
{
	OWNED(control) *control = g_new0(struct control, 1);

	if (!open_device(control, load, error) || !find_family(control, error))
		return NULL;
	return g_steal_pointer(&control);
}

void control_free(struct control *control)
{
	if (control->device >= 0)
		close(control->device);
	nl_socket_free(control->socket);
	g_free(control);
}
