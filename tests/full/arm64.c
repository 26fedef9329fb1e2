// SPDX-License-Identifier: GPL-2.0
/* The arm64 guest's first process. As "init N" it is the loop, of N times 10 million instructions. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/wait.h>
#include <unistd.h>

static void loop(unsigned long turns)
{
	__asm__ volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(turns) : : "cc");
}

static void run(char *const command[])
{
	fflush(stdout);
	if (!fork()) {
		execv(command[0], command);
		_exit(127);
	}
	wait(NULL);
}

static void measure(char *size)
{
	run((char *[]){ "/pmusamp", "record", "-e", "instructions:u", "-c", "1000000", "/init", size,
			NULL });
	printf("begin %s\n", size);
	run((char *[]){ "/pmusamp", "export", "--format", "csv", "--fields", "tid,instructions_u",
			NULL });
	printf("end %s\n", size);
}

int main(int argc, char **argv)
{
	if (getpid() != 1) {
		loop(argc > 1 ? strtoul(argv[1], NULL, 10) * 5000000 : 1);
		return 0;
	}
	mount("proc", "/proc", "proc", 0, NULL);
	mount("sysfs", "/sys", "sysfs", 0, NULL);
	mount("devtmpfs", "/dev", "devtmpfs", 0, NULL);
	measure("1");
	measure("3");
	fflush(stdout);
	return reboot(RB_POWER_OFF);
}
