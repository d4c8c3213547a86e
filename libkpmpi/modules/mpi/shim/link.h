/* All that the roll call and the tree ask of MPI, so that a simulation can stand in for it. */
#ifndef KP_LINK_H
#define KP_LINK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { KP_MAX_TRANSFERS = 8 };

/* This rank's clock, in seconds. */
typedef struct {
  double (*now)(void);
  /* Keeps the application's unfinished messages moving meanwhile. */
  void (*pause)(double seconds);
} kp_waiting;

/* The launcher's name service, which sends no MPI message. Neither function waits. */
typedef struct {
  bool (*publish)(const char *name);
  bool (*is_published)(const char *name);
} kp_name_service;

typedef struct {
  uint32_t peer;
  void *data;
  size_t size;
} kp_transfer;

/* Messages on a communicator of the tool's own. Each waits until it is done; both sides give the
 * same size. */
typedef struct {
  bool (*send)(uint32_t peer, const void *data, size_t size);
  /* Up to KP_MAX_TRANSFERS at once. False if any failed. */
  bool (*receive)(const kp_transfer *transfers, uint32_t count);
} kp_link;

#endif
