/* The host's file in Prometheus's text format, for node_exporter's textfile collector. */
#ifndef KP_PROMETHEUS_TEXT_FILE_H
#define KP_PROMETHEUS_TEXT_FILE_H

#include "libkpmpi/modules/prometheus/figures.h"

/* Resolves the folder against the current one, and makes it. False with errno set. */
bool kp_text_file_prepare(const char *folder);

/* Replaces the file with one of these figures. False with errno set. One thread at a time. */
bool kp_text_file_write(const kp_host_figures *host);

/* Removes the file. Async-signal-safe. */
void kp_text_file_remove(void);

/* Removes the files that killed jobs have left on this host. */
void kp_text_file_remove_stale(void);

#endif
