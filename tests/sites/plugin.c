/* A library that is loaded, launches one kernel and is unloaded. Built twice, with two names. */
typedef void launcher(const char *label);

__attribute__((noinline)) int FUNCTION(launcher *launch, const char *label) {
  launch(label);
  return label[0];
}

int (*const entry)(launcher *, const char *) = FUNCTION;
