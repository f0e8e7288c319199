// Preloaded into the server, so that its disk can fill up and lose power.
//
// While STORE/NAME.full exists, writes to NAME fail. Before each write that goes through, the bytes that it
// replaces are added to NAME.undo, which the file's next sync empties. If NAME.cut exists, that sync
// removes it and kills the process instead. While NAME.lie exists, a write claims more bytes than it was
// given, which makes the thread that wrote panic.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// False for a file that is no part of the store.
static int beside(int file, const char *suffix, char path[PATH_MAX]) {
  char link[32];
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  ssize_t length = readlink(link, path, PATH_MAX - 16);
  if (length < 0) return 0;
  strcpy(path + length, suffix);
  return strstr(path, "/store.redb.") || strstr(path, "/journal.");
}

ssize_t pwrite64(int file, const void *bytes, size_t count, off64_t offset) {
  char path[PATH_MAX];
  if (beside(file, ".full", path) && access(path, F_OK) == 0) {
    errno = ENOSPC;
    return -1;
  }
  if (beside(file, ".lie", path) && access(path, F_OK) == 0) return count + 1;
  if (beside(file, ".undo", path)) {
    uint64_t header[2] = {offset, count};
    char *record = calloc(1, sizeof header + count);
    memcpy(record, header, sizeof header);
    int undo = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (pread64(file, record + sizeof header, count, offset) < 0) abort();
    if (write(undo, record, sizeof header + count) < 0) abort();
    close(undo);
    free(record);
  }
  return syscall(SYS_pwrite64, file, bytes, count, offset);
}

static int synced(int file, long call) {
  char path[PATH_MAX];
  if (beside(file, ".cut", path) && unlink(path) == 0) raise(SIGKILL);
  int result = syscall(call, file);
  if (result == 0 && beside(file, ".undo", path)) unlink(path);
  return result;
}

int fsync(int file) { return synced(file, SYS_fsync); }
int fdatasync(int file) { return synced(file, SYS_fdatasync); }
