/* A stand-in for the two calls of libcuda through which Views are read. */
#ifndef KP_MOCK_DRIVER_H
#define KP_MOCK_DRIVER_H

#include <stdint.h>

/* A device address is a host address with this bit, so the host cannot read it. */
#define MOCK_DEVICE_BIT (UINT64_C(1) << 54)

#endif
