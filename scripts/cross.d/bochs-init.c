// Process 1 of the Bochs guest: runs /test, prints its exit status on the console and powers off.
#define _GNU_SOURCE
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/reboot.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

// The NUL-terminated strings in a file, as a NULL-terminated array.
static char **read_strings(const char *path) {
  FILE *file = fopen(path, "re");
  if (!file) err(127, "%s", path);
  char **strings = NULL;
  for (size_t count = 0;; count++) {
    strings = reallocarray(strings, count + 1, sizeof *strings);
    if (!strings) err(127, "%s", path);
    size_t capacity = 0;
    strings[count] = NULL;
    if (getdelim(&strings[count], &capacity, '\0', file) < 0) {
      strings[count] = NULL;
      return strings;
    }
  }
}

int main(void) {
  pid_t child = fork();
  if (child == 0) {
    execve("/test", read_strings("/arguments"), read_strings("/environment"));
    err(127, "/test");
  }
  int status;
  if (child < 0 || waitpid(child, &status, 0) < 0) err(127, "running /test");
  printf("\nguest exit status: %d\n", WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
  fflush(stdout);
  tcdrain(STDOUT_FILENO);
  return reboot(RB_POWER_OFF);
}
