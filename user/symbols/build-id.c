// SPDX-License-Identifier: GPL-2.0
#include "symbols/build-id.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define NOTE_ALIGN(size) (((size_t)(size) + 3) & ~(size_t)3)

struct build_id build_id_from(const void *bytes, size_t size)
{
	struct build_id id = {};

	if (size && size <= sizeof(id.bytes)) {
		id.size = size;
		memcpy(id.bytes, bytes, size);
	}
	return id;
}

static struct build_id build_id_of_elf(int fd)
{
	const void *bytes = NULL;
	struct build_id id;
	ssize_t size;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
	id = build_id_from(bytes, MAX(size, 0));
	elf_end(elf);
	return id;
}

struct build_id build_id_of_file(int fd)
{
	struct build_id id = build_id_of_elf(fd);
	struct stat file;

	if (id.size || fstat(fd, &file))
		return id;
	return build_id_from((u64[]){ file.st_size,
				      file.st_mtim.tv_sec * NSEC_PER_SEC + file.st_mtim.tv_nsec },
			     2 * sizeof(u64));
}

/* A hash of that length starts with so small a number once in 2^28 times. */
bool build_id_is_stand_in(const struct build_id *id)
{
	u64 size;

	memcpy(&size, id->bytes, sizeof(size));
	return id->size == 2 * sizeof(u64) && size < BIT(36);
}

static char *notes_path(const char *path)
{
	if (!strcmp(path, KERNEL_PATH))
		return g_strdup("/sys/kernel/notes");
	return g_strdup_printf("/sys/module/%.*s/notes/.note.gnu.build-id",
			       MAX((int)strlen(path) - 2, 0), *path ? path + 1 : path);
}

/* sysfs gives bare notes, with no ELF file around them for libelf to open. */
struct build_id build_id_of_kernel(const char *path)
{
	g_autofree char *file = notes_path(path);
	g_autofree char *notes = NULL;
	size_t size = 0, at = 0;

	g_file_get_contents(file, &notes, &size, NULL);
	while (at + sizeof(Elf64_Nhdr) <= size) {
		const Elf64_Nhdr *note = (const void *)(notes + at);
		const char *name = (const char *)(note + 1);

		at += sizeof(*note) + NOTE_ALIGN(note->n_namesz) + NOTE_ALIGN(note->n_descsz);
		if (at <= size && note->n_type == NT_GNU_BUILD_ID && !strcmp(name, ELF_NOTE_GNU))
			return build_id_from(name + NOTE_ALIGN(note->n_namesz), note->n_descsz);
	}
	return (struct build_id){};
}

int regular_open(const char *path)
{
	struct stat file;

	if (stat(path, &file))
		return -1;
	errno = ENOEXEC;
	return S_ISREG(file.st_mode) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
}

int vdso_open(void)
{
	const ElfW(Ehdr) *image = (const void *)getauxval(AT_SYSINFO_EHDR);
	int fd = image ? memfd_create("vdso", MFD_CLOEXEC) : -1;
	ssize_t size;

	if (fd < 0)
		return -1;
	size = image->e_shoff + image->e_shnum * image->e_shentsize;
	if (write(fd, image, size) == size)
		return fd;
	close(fd);
	return -1;
}
