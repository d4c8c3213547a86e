/* Makes kpmpi the Kokkos tool of a program that links it, with no environment variable:
 *
 *   kpmpi::register_with_kokkos();
 *   Kokkos::initialize(argc, argv);
 *
 * For Kokkos 3.4 and later. A tool that the environment names takes the place of this one. */
#ifndef KPMPI_KOKKOS_HPP
#define KPMPI_KOKKOS_HPP

#include <Kokkos_Core.hpp>

#include "kpmpi.h"

namespace kpmpi {
namespace detail {

template <class Callback> void set(Callback &callback, const char *hook) {
  callback = reinterpret_cast<Callback>(kpmpi_hook(hook));
}

/* Hooks that only later versions of Kokkos have. */
template <class Events>
auto set_single(Events &events, int /*preferred*/) -> decltype(void(events.begin_single)) {
  set(events.begin_single, "begin_single");
  set(events.end_single, "end_single");
}
template <class Events> void set_single(Events & /*events*/, long /*fallback*/) {}

} // namespace detail

/* Call it before Kokkos::initialize. */
inline void register_with_kokkos() {
  using detail::set;
  auto events = Kokkos::Tools::Experimental::get_callbacks();
  set(events.init, "init_library");
  set(events.finalize, "finalize_library");
  set(events.request_tool_settings, "request_tool_settings");
  set(events.provide_tool_programming_interface, "provide_tool_programming_interface");
  set(events.parse_args, "parse_args");
  set(events.print_help, "print_help");
  set(events.declare_metadata, "declare_metadata");
  set(events.begin_parallel_for, "begin_parallel_for");
  set(events.end_parallel_for, "end_parallel_for");
  set(events.begin_parallel_reduce, "begin_parallel_reduce");
  set(events.end_parallel_reduce, "end_parallel_reduce");
  set(events.begin_parallel_scan, "begin_parallel_scan");
  set(events.end_parallel_scan, "end_parallel_scan");
  set(events.begin_fence, "begin_fence");
  set(events.end_fence, "end_fence");
  set(events.push_region, "push_profile_region");
  set(events.pop_region, "pop_profile_region");
  set(events.begin_deep_copy, "begin_deep_copy");
  set(events.end_deep_copy, "end_deep_copy");
  set(events.profile_event, "profile_event");
  set(events.allocate_data, "allocate_data");
  set(events.deallocate_data, "deallocate_data");
  set(events.create_profile_section, "create_profile_section");
  set(events.start_profile_section, "start_profile_section");
  set(events.stop_profile_section, "stop_profile_section");
  set(events.destroy_profile_section, "destroy_profile_section");
  detail::set_single(events, 0);
  Kokkos::Tools::Experimental::set_callbacks(events);
#if KOKKOS_VERSION < 30500
  /* This Kokkos initialises only a tool that it loads itself. */
  events.init(0, KOKKOSP_INTERFACE_VERSION, 0, nullptr);
#endif
}

} // namespace kpmpi

#endif
