/* A library that is sampled while it is loaded and unloaded again and again. */
void plugin_work(void);

void plugin_work(void) {
  for (volatile int turn = 0; turn < 100000; turn++) {
  }
}
