/* Unsigned integers of 128 bits, which hold sums of squares exactly. */
#ifndef KP_U128_H
#define KP_U128_H

typedef unsigned __int128 kp_u128;
#define KP_U128_MAX (~(kp_u128)0)

#endif
