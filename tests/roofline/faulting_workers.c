/* Four OpenMP threads touch 1,000 fresh pages each inside one region. The program then closes all
 * descriptors, opens a file many times, and checks that nothing else has read from it. */
#include <fcntl.h>
#include <kpmpi.h>
#include <sys/mman.h>
#include <unistd.h>

enum { THREADS = 4, PAGES = 1000, FILES = 40 };

static void touch_pages(int count) {
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  size_t size = page * (size_t)count;
  char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(pages, size, MADV_NOHUGEPAGE);
  for (size_t at = 0; at < size; at += page) {
    pages[at] = 1;
  }
}

int main(int argc, char **argv) {
#pragma omp parallel num_threads(THREADS)
  touch_pages(1);
  kpmpi_push_region("touch");
#pragma omp parallel num_threads(THREADS)
  touch_pages(PAGES);
  kpmpi_pop_region();
  if (argc == 1) {
    return 0;
  }
  for (int file = STDERR_FILENO + 1; file < FILES; file++) {
    dup2(open(argv[0], O_RDONLY), file);
  }
  kpmpi_push_region("after");
  kpmpi_pop_region();
  for (int file = STDERR_FILENO + 1; file < FILES; file++) {
    if (lseek(file, 0, SEEK_CUR) != 0) {
      return 1;
    }
  }
  return 0;
}
