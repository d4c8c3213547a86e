// Wrappers through which a program makes all its Views. It is included after Kokkos.
#ifndef KP_TEST_MAKE_VIEW_H
#define KP_TEST_MAKE_VIEW_H

template <class T> __attribute__((noinline)) void make_view(const char *label) {
  const Kokkos::View<T> view(label);
}

// An overload that is used only once.
inline void make_view(const char *label, int) { const Kokkos::View<char> view(label); }

#endif
