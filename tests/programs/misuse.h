/* SPDX-License-Identifier: GPL-2.0 */
/* The cases of "misuse CASE [N]". Each returns if the module behaved, and exits if not. */
#ifndef MISUSE_H
#define MISUSE_H

#include "client.h"

#define expect(error, call) expect_at(__FILE__, __LINE__, error, call)

/* A small capture of whole CPUs, by cycles. Its last event is instructions:u. */
extern const struct setup usual;
/* The N of the command line: a seed, or a number of rounds. */
extern unsigned int argument;

/* An error must be @wanted, and must come with an extended ack. */
void expect_at(const char *file, int line, int wanted, int got);
int start_capture(const struct setup *setup);
void work(unsigned int turns);
void reap(pid_t child);
/* Stops a running capture, whose rows must then sum to its totals. */
void finish_capture(int fd, const struct setup *setup);

void any_tail(void);
void odd_mappings(void);
void lasting_mapping(void);
void shared_descriptors(void);
void racing_calls(void);

void odd_markers(void);
void unread_markers(void);
void racing_markers(void);

void malformed_messages(void);
void random_messages(void);
void steps_out_of_order(void);
void limits(void);
void new_costs(void);
void select_bits(void);
void odd_cgroups(void);
void racing_moves(void);
void no_capability(void);

void load_cycles(void);
void failing_allocations(void);
void reboot_in_capture(void);

#endif
