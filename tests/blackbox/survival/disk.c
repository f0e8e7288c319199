// Preloaded into the server, so that its disk can fail, fill up and lose power. A PART of the store is
// `store.redb`, `store.sums` or `segments`, and a test gives orders by making a file beside it.
//
// While PART.full exists, writes to it fail. If PART.cut exists, the next sync removes that and kills the
// process instead. If PART.eio exists, the next read removes that and fails. If PART.lie exists, the next write
// removes that and claims more bytes than it was given, which makes its thread panic.
//
// Before each write that goes through, the bytes that it replaces are added to FILE.undo, which the file's next
// sync empties.
//
// With KILL_AT_STEP or FULL_AT_STEP in the environment, that write, sync or renaming kills the process, or fails
// along with all that follow.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// False for a file that is no part of the store.
static int path_of(int file, char path[PATH_MAX]) {
  char link[32];
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  ssize_t length = readlink(link, path, PATH_MAX - 16);
  if (length < 0) return 0;
  path[length] = 0;
  return strstr(path, "/store.redb") || strstr(path, "/store.sums") || strstr(path, "/segments/");
}

static int order_for(int file, const char *suffix, char path[PATH_MAX]) {
  if (!path_of(file, path)) return 0;
  if (strstr(path, "/segments/")) *strrchr(path, '/') = 0;
  strcat(path, suffix);
  return 1;
}

static int takes_order(int file, const char *suffix) {
  char path[PATH_MAX];
  return order_for(file, suffix, path) && unlink(path) == 0;
}

static int fails(int error) {
  errno = error;
  return -1;
}

// Counts a step, and says whether the disk is full by then.
static int step_fails(void) {
  static atomic_long steps;
  const char *kill_at = getenv("KILL_AT_STEP"), *full_at = getenv("FULL_AT_STEP");
  long step = steps++;
  if (kill_at && step >= atol(kill_at)) raise(SIGKILL);
  return full_at && step >= atol(full_at);
}

ssize_t pread64(int file, void *bytes, size_t count, off64_t offset) {
  return takes_order(file, ".eio") ? fails(EIO) : syscall(SYS_pread64, file, bytes, count, offset);
}

ssize_t pread(int file, void *bytes, size_t count, off_t offset) { return pread64(file, bytes, count, offset); }

ssize_t pwrite64(int file, const void *bytes, size_t count, off64_t offset) {
  char path[PATH_MAX];
  if (order_for(file, ".full", path) && (access(path, F_OK) == 0 || step_fails())) return fails(ENOSPC);
  if (takes_order(file, ".lie")) return count + 1;
  if (path_of(file, path)) {
    uint64_t header[2] = {offset, count};
    char *record = calloc(1, sizeof header + count);
    memcpy(record, header, sizeof header);
    int reader = open(path, O_RDONLY);
    int undo = open(strcat(path, ".undo"), O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (syscall(SYS_pread64, reader, record + sizeof header, count, offset) < 0) abort();
    if (write(undo, record, sizeof header + count) < 0) abort();
    close(reader);
    close(undo);
    free(record);
  }
  return syscall(SYS_pwrite64, file, bytes, count, offset);
}

// What is written during the sync may or may not be covered by it, and counts as covered.
static int synced(int file, long call) {
  char path[PATH_MAX];
  if (takes_order(file, ".cut")) raise(SIGKILL);
  if (step_fails()) return fails(ENOSPC);
  int result = syscall(call, file);
  if (result == 0 && path_of(file, path)) unlink(strcat(path, ".undo"));
  return result;
}

int fsync(int file) { return synced(file, SYS_fsync); }
int fdatasync(int file) { return synced(file, SYS_fdatasync); }

int rename(const char *from, const char *to) {
  return step_fails() ? fails(ENOSPC) : renameat(AT_FDCWD, from, AT_FDCWD, to);
}
